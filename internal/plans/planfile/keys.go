package planfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// An identity is an item's Task.Key and Task.Anchor.
type identity struct{ key, anchor string }

// identities returns the identity of each item.
//
// An id and a title are no key: "T2 Write tests" under one heading may be deleted once it has landed, and written anew under
// another. Where a choice remains, it is for a key that changes, since work that is done twice is noticed, and work
// that is taken for landed is not.
func (d *document) identities() []identity {
	ids := make([]identity, len(d.items))
	namesakes := map[string]int{}
	copies := map[string]int{}
	for i, it := range d.items {
		word := fold(it.word)
		if d.headed || it.isNumbered() {
			word = ""
		}
		anchor := keyOf(word, it.rest, it.project)
		unticked := strings.ReplaceAll(oneLine(it.body.String()), "- [x]", "- [ ]")
		key := keyOf(anchor, it.context, unticked)
		ids[i] = identity{key: key, anchor: anchor}
		namesakes[anchor]++
		copies[key]++
	}
	seen := map[string]int{}
	for i, id := range ids {
		if namesakes[id.anchor] > 1 {
			ids[i].anchor = ""
		}
		if copies[id.key] > 1 {
			// The count is in the key so that the second copy does not pass for the first once that is deleted.
			seen[id.key]++
			ids[i].key = keyOf(id.key, fmt.Sprintf("%d of %d", seen[id.key], copies[id.key]))
		}
	}
	return ids
}

// keyOf gives the same key however an editor has encoded the accents.
func keyOf(parts ...string) string {
	sum := sha256.Sum256([]byte(norm.NFC.String(strings.Join(parts, "\x00"))))
	return hex.EncodeToString(sum[:8])
}
