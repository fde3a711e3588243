package install

import "slices"

// Connected lists the harnesses that are connected in a project.
func Connected(root string) []Setup {
	var found []Setup
	for _, cli := range Harnesses() {
		if s := Find(cli, root); s.Name != "" {
			found = append(found, s)
		}
	}
	return found
}

// IsConnected reports whether a harness is connected in a project under this name.
func IsConnected(root, name string) bool {
	return slices.ContainsFunc(Connected(root), func(s Setup) bool { return s.Name == name })
}
