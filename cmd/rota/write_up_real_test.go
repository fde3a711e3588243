package main

import (
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestEachVendorWritesUpItsOwnThread(t *testing.T) {
	testenv.RequireLong(t)
	for _, vendor := range testenv.Vendors {
		t.Run(vendor.Name, func(t *testing.T) {
			s := newSubject(t, vendor, nil)
			id := s.rota("thread", "new", "--as", "user", "-a", "cli="+specOf(vendor), "About apples")
			s.play(says("The write-up"))
			s.rota("keeper", "doc", "fruit", "--thread", id)
			if shown := s.lastShown(); !strings.Contains(shown, "About apples") {
				t.Errorf("the model was shown %.500q", shown)
			}
			if note := s.rota("keeper", "view", "fruit"); note != "The write-up" {
				t.Errorf("the note is %q", note)
			}
			if sessions := s.rota("sessions", "--json"); !strings.Contains(sessions, "Write-up for #fruit") || strings.Contains(sessions, `"input_tokens":0`) {
				t.Errorf("the sessions are %s", sessions)
			}
			s.expectNoStrays()
		})
	}
}
