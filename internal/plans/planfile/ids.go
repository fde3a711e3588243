package planfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// sureID is a word that is an id wherever it starts a task: T1, T012a, T1.2 or 1.2.
	sureID = regexp.MustCompile(`^(?:[Tt]-?\d+(?:[.-]\d+)*|\d+(?:\.\d+)+)[a-z]?$`)
	// likelyID is one that may also be a word of the title: A1 or AUTH-12, but also S3, UTF-8 or 404.
	likelyID = regexp.MustCompile(`^([A-Za-z]*[-_]?)\d+(?:[.-]\d+)*[a-z]?$`)
	ordinal  = regexp.MustCompile(`^\d+(?:\.\d+)*[a-z]?$`)
)

// A series is the first words of a list that differ only in their numbers.
type series struct {
	size            int
	repeats, needed bool
}

// ownIDs reports for each item whether its first word is its id. Where the word alone does not tell, it is one if
// a task depends on it, or if the list numbers its tasks that way.
func (d *document) ownIDs() []bool {
	needed := map[string]bool{}
	for _, it := range d.items {
		for _, name := range it.needs.names {
			needed[fold(name)] = true
		}
	}
	all := map[string]series{}
	seen := map[string]bool{}
	likely := 0
	for _, it := range d.items {
		word := fold(it.word)
		if match := likelyID.FindStringSubmatch(word); match != nil {
			s := all[match[1]]
			all[match[1]] = series{size: s.size + 1, repeats: s.repeats || seen[word], needed: s.needed || needed[word]}
			seen[word] = true
			likely++
		}
	}
	everyTask := likely > 1 && likely == len(d.items)
	own := make([]bool, len(d.items))
	for i, it := range d.items {
		word := fold(it.word)
		own[i] = d.headed || sureID.MatchString(word) || (word != "" && needed[word]) || (it.stressed && ordinal.MatchString(word))
		if match := likelyID.FindStringSubmatch(word); match != nil && !own[i] {
			s := all[match[1]]
			own[i] = s.needed || (!s.repeats && (s.size > 1 || everyTask))
		}
	}
	return own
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

// keys returns the key of each item, and the longer-winded one that it has or would have beside a twin.
//
// A key is made of the id and the title, but a mere number is left out, since it changes when tasks are added.
// Twins are told apart by their numbers, sections and texts, and only if all those agree, by their order.
func (d *document) keys() (keys, asTwin []string) {
	count := map[string]int{}
	for _, it := range d.items {
		word := fold(it.word)
		isNumber := d.headed || (ordinal.MatchString(word) && (it.stressed || sureID.MatchString(word)))
		if isNumber {
			word = ""
		}
		key := keyOf(word, it.rest, it.project)
		keys = append(keys, key)
		count[key]++
	}
	alike := map[string]int{}
	for i, it := range d.items {
		unticked := strings.ReplaceAll(strings.TrimSpace(it.body.String()), "- [x]", "- [ ]")
		detail := keyOf(keys[i], it.word, it.section, unticked)
		alike[detail]++
		asTwin = append(asTwin, keyOf(detail, strconv.Itoa(alike[detail])))
		if count[keys[i]] > 1 {
			keys[i] = asTwin[i]
		}
	}
	return keys, asTwin
}

func keyOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
