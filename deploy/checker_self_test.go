package deploy_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// soundEvidence is of one round between a and b.
func soundEvidence() evidence {
	e := evidence{
		jobs:  map[string]job{"job-1": {policy: "round-robin", members: []string{"a", "b"}, rounds: 1, calls: 2, timeout: time.Minute}},
		posts: []sighting{{Thread: "t", N: 1, Text: "job-1"}},
		said:  []string{"job-1 a 1", "job-1 b 2"}, calls: []string{"job-1", "job-1"},
		effects: []string{"job-1 1"}, reported: []string{"job-1 1"},
	}
	next := [][]grant{{{"t.1", "w", speaker{"a"}}}, {{"t.2", "w", speaker{"b"}}}, nil}
	for i, t := range []turn{{1, speaker{"user"}, "job-1"}, {2, speaker{"a"}, "job-1 a 1"}, {3, speaker{"b"}, "job-1 b 2"}} {
		e.records = append(e.records, record{seq: uint64(t.N), Turn: &t, State: state{ID: "t", Subject: "job-1", Status: "open", Turns: t.N, Grants: next[i]}})
		e.watched = append(e.watched, sighting{"t", t.Text, t.N, uint64(t.N)})
	}
	e.records[2].State.Status, e.records[2].State.Reason = "stopped", "rounds"
	return e
}

func TestTheCheckerFindsEachKindOfFault(t *testing.T) {
	if findings := check(soundEvidence()); findings != nil {
		t.Fatal(findings)
	}
	for want, spoil := range map[string]func(*evidence){
		"lost: record 3 of t is turn 3, after turn 1": func(e *evidence) { e.records = slices.Delete(e.records, 1, 2) },
		`lost: "gone" was acknowledged`:               func(e *evidence) { e.posts = append(e.posts, sighting{Thread: "t", N: 4, Text: "gone"}) },
		"lost: the watcher never got":                 func(e *evidence) { e.watched = e.watched[1:] },
		"lost: a model was told":                      func(e *evidence) { e.effects = nil },
		"doubled: record 3 of t is turn 3 again":      func(e *evidence) { e.records = append(e.records, e.records[2]) },
		"doubled: grant t.1 is back":                  func(e *evidence) { e.records[2].State.Grants = e.records[0].State.Grants },
		"order: a has turn 2 of t without the floor":  func(e *evidence) { e.records[0].State.Grants = nil },
		"order: answer 1 of t is by a":                func(e *evidence) { slices.Reverse(e.jobs["job-1"].members) },
		"order: the watcher":                          func(e *evidence) { slices.Reverse(e.watched) },
		"invented: b never said":                      func(e *evidence) { e.said = e.said[:1] },
		"limit: t made 3 model calls":                 func(e *evidence) { e.calls = append(e.calls, "job-1") },
		"limit: t has 2 answers":                      func(e *evidence) { e.jobs["job-1"] = job{members: []string{"a", "b"}} },
		"limit: grant t.2 starts":                     func(e *evidence) { e.records[1].Budget.Elapsed = time.Hour },
		"repeated:":                                   func(e *evidence) { e.effects = append(e.effects, e.effects...) },
		"orphan: t is left open":                      func(e *evidence) { e.records = e.records[:2] },
		"orphan: the processes":                       func(e *evidence) { e.orphans = []string{"7"} },
	} {
		e := soundEvidence()
		spoil(&e)
		if findings := check(e); !slices.ContainsFunc(findings, func(f string) bool { return strings.HasPrefix(f, want) }) {
			t.Errorf("%q is not among %q", want, findings)
		}
	}
}
