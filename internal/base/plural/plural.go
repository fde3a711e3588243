// Package plural words a count.
package plural

import "fmt"

// Count is "1 turn" or "2 turns".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
