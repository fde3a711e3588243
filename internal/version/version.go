// Package version says which build of rota this is.
package version

import "runtime/debug"

// String returns the module's version, as the Go tools recorded it.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
