package planfile

import (
	"fmt"
	"slices"
	"strconv"
)

var (
	// sureID is a word that is an id wherever it starts a task: T1, T012a, T1.2 or 1.2.
	sureID = lazyPattern(`^(?:[Tt]-?\d+(?:[.-]\d+)*|\d+(?:\.\d+)+)[a-z]?$`)
	// likelyID is one that may also be a word of the title: A1 or AUTH-12, but also S3, UTF-8 or 404.
	likelyID = lazyPattern(`^([A-Za-z]*[-_]?)\d+(?:[.-]\d+)*[a-z]?$`)
	ordinal  = lazyPattern(`^\d+(?:\.\d+)*[a-z]?$`)
)

// A series is the first words of a list that differ only in their numbers.
type series struct {
	distinct        int
	repeats, needed bool
}

// setIDs gives a task the id that its item starts with. Where the word alone does not tell, it is an id if a task
// depends on it, or if the list numbers its tasks that way.
func (d *document) setIDs(tasks []Task) {
	needed := map[string]bool{}
	for _, it := range d.items {
		for _, name := range slices.Concat(it.needs.names, it.extraNeeds.names) {
			needed[fold(name)] = true
		}
	}
	all, everyTask := d.series(needed)
	for i, it := range d.items {
		word := fold(it.word)
		sure := d.headed || sureID().MatchString(word) || it.isNumbered() || (word != "" && needed[word])
		guessed := false
		if match := likelyID().FindStringSubmatch(word); match != nil {
			s := all[match[1]]
			sure = sure || s.needed
			guessed = (s.distinct > 1 && everyTask) || (!s.repeats && (s.distinct > 1 || everyTask))
		}
		if sure || guessed {
			tasks[i].ID = it.word
		}
		// A guess leaves the title whole, since the list may be "IPv4 support" and "IPv6 support".
		if sure || (guessed && it.stressed) {
			tasks[i].Title = it.rest
		}
	}
	nameByPlace(tasks)
}

// series returns the list's series by their prefixes, and whether each of its several tasks is in one.
func (d *document) series(needed map[string]bool) (all map[string]series, everyTask bool) {
	all = map[string]series{}
	seen := map[string]bool{}
	members := 0
	for _, it := range d.items {
		word := fold(it.word)
		match := likelyID().FindStringSubmatch(word)
		if match == nil {
			continue
		}
		s := all[match[1]]
		if seen[word] {
			s.repeats = true
		} else {
			s.distinct++
		}
		s.needed = s.needed || needed[word]
		all[match[1]] = s
		seen[word] = true
		members++
	}
	return all, members > 1 && members == len(d.items)
}

// isNumbered reports whether the label starts with a number that is no word of its title, as in "2." or "2.1".
func (l label) isNumbered() bool {
	return ordinal().MatchString(l.word) && (l.stressed || sureID().MatchString(l.word))
}

// nameByPlace gives each task without an id its place in the list, with a suffix if that is taken.
func nameByPlace(tasks []Task) {
	taken := map[string]bool{}
	for _, task := range tasks {
		taken[fold(task.ID)] = true
	}
	for i := range tasks {
		if tasks[i].ID != "" {
			continue
		}
		id := strconv.Itoa(i + 1)
		for n := 2; taken[id]; n++ {
			id = fmt.Sprintf("%d-%d", i+1, n)
		}
		tasks[i].ID = id
	}
}
