// Package urls checks the addresses that people type.
package urls

import (
	"net/url"
	"slices"
)

// Is reports whether text is an address with a host, and with one of these schemes.
func Is(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && slices.Contains(schemes, u.Scheme)
}
