package view

import "time"

// A StoredProject is a project that has something on the bus.
type StoredProject struct {
	ID string `json:"id"`
	// Name is empty for a project that has only notes.
	Name string `json:"name"`
	// Folder is where the project last said that it is, on whichever machine that was.
	Folder string `json:"folder"`
	// Attached is set if Folder is on this machine and still has the project's id.
	Attached bool `json:"attached"`
	// Current is set for the project of the folder in which the command ran.
	Current  bool      `json:"current"`
	Threads  int       `json:"threads"`
	Plans    int       `json:"plans,omitempty"`
	Sessions int       `json:"sessions"`
	Notes    int       `json:"notes"`
	Updated  time.Time `json:"updated,omitzero"`
	// Latest is the subject or the tag that changed last.
	Latest string `json:"latest"`
}

// Empty reports whether the project has no thread, plan, session or note.
func (p StoredProject) Empty() bool { return p.Threads+p.Plans+p.Sessions+p.Notes == 0 }
