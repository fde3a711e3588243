package pipeline

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/base/proc"
)

func TestWhatTheHoldersOfAPipeMean(t *testing.T) {
	const now = time.Hour
	shell := proc.Process{PID: 10, Parent: 1, Name: "bash", Started: now - time.Second}
	self := proc.Process{PID: 30, Parent: shell.PID, Name: "rota", Started: now}
	subshell := proc.Process{PID: 20, Parent: shell.PID, Name: "bash", Started: now - headStart}
	git := proc.Process{PID: 40, Parent: subshell.PID, Name: "git", Started: now + time.Second}
	daemon := proc.Process{PID: 5, Parent: 1, Name: "daemon", Started: now - headStart - time.Second}
	daemonsChild := proc.Process{PID: 50, Parent: daemon.PID, Name: "sleep", Started: now}
	for _, test := range []struct {
		name    string
		holders []proc.Process
		want    Writer
	}{
		{name: "nobody in sight", want: Writer{Kind: Unseen}},
		{name: "a stage", holders: []proc.Process{subshell}, want: Writer{Kind: SameCommand, Program: "bash"}},
		{name: "a stage and its child", holders: []proc.Process{git, subshell}, want: Writer{Kind: SameCommand, Program: "git"}},
		{name: "a stage and a daemon", holders: []proc.Process{daemon, git}, want: Writer{Kind: SameCommand, Program: "git"}},
		{name: "a stage and an ancestor", holders: []proc.Process{git, shell}, want: Writer{Kind: LeftOpen}},
		{name: "the process itself", holders: []proc.Process{self}, want: Writer{Kind: LeftOpen}},
		{name: "a daemon", holders: []proc.Process{daemon}, want: Writer{Kind: LeftOpen}},
		{name: "a daemon and its new child", holders: []proc.Process{daemon, daemonsChild}, want: Writer{Kind: LeftOpen}},
	} {
		got := judgeHolders(lineage{self, shell}, test.holders)
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
	}
}
