package keeper

import (
	"cmp"
	"strings"
)

// terms are the words and the quoted phrases of a search, in lower case.
type terms []string

func termsOf(query string) terms {
	var all terms
	pieces := strings.Split(strings.ToLower(query), `"`)
	for i, piece := range pieces {
		isQuoted := i%2 == 1 && i < len(pieces)-1
		if isQuoted && strings.TrimSpace(piece) != "" {
			all = append(all, piece)
		} else {
			all = append(all, strings.Fields(piece)...)
		}
	}
	return all
}

// find reports whether a note has every term, in its tag or in its text in lower case. The place is a [Match.In].
func (t terms) find(tag, folded string) (place string, found bool) {
	for _, term := range t {
		switch {
		case strings.Contains(tag, cmp.Or(strings.TrimPrefix(term, "#"), term)):
			place = cmp.Or(place, "tag")
		case strings.Contains(folded, term):
			place = "content"
		default:
			return "", false
		}
	}
	return place, true
}
