package proc

import "time"

// An Entry describes a living process.
type Entry struct {
	PID, Parent, Group int
	// Name is the program's name, which the system cuts to about 15 bytes.
	Name string
	// Started counts from a moment that the system chooses, so it only compares with that of other entries.
	Started time.Duration
}

// Table returns the living processes that this one can see, and nothing if the system does not tell.
func Table() []Entry {
	var entries []Entry
	for _, p := range processTable() {
		if p.zombie {
			continue
		}
		entries = append(entries, Entry{
			PID:     p.pid,
			Parent:  p.parent,
			Group:   p.group,
			Name:    p.name,
			Started: time.Duration(p.started) * startUnit,
		})
	}
	return entries
}
