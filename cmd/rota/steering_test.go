package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/internal/view"
)

// nativeSubject is a subject for rota's own agent.
func nativeSubject(t *testing.T) *subject {
	shell := func(_ fakemodel.Request, command string) fakemodel.Call {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		return fakemodel.Call{Name: "run_shell", Arguments: string(arguments)}
	}
	s := &subject{world: newWorld(t, nil), vendor: testenv.Vendor{Name: "native", Model: "claude-x", Shell: shell}}
	s.serve(s.answer)
	return s
}

// forEachRunner runs a test for the native agent, and for each of the real CLIs that are chosen.
func forEachRunner(t *testing.T, chosen func(vendors.Vendor) bool, test func(*subject)) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { test(nativeSubject(t)) })
	for _, vendor := range testenv.Vendors {
		if chosen(vendors.Named(vendor.Name)) {
			t.Run(vendor.Name, func(t *testing.T) { test(newSubject(t, vendor, nil)) })
		}
	}
}

func (s *subject) stream(approval string, args ...string) *process {
	flags := []string{"run", "--output-format", "stream-json", "-a", "cli=" + specOf(s.vendor), "--approval", "cli=" + approval, "--rounds", "1"}
	return s.start(append(flags, args...)...)
}

// tell posts as the user, checks what the command promises, and waits until the run has the message.
func (s *subject) tell(run *process, promise string, args ...string) {
	s.Helper()
	post := s.start(append([]string{"post", "--as", "user", s.latest().ID}, args...)...)
	post.exits(0)
	s.mustHave(post.err.String(), `Posted turn \d as user\. It `+promise+`\.`)
	s.untilShown(&run.out, args[len(args)-1])
}

// holding makes a step that waits to be let go. It closes reached when the model is asked for it.
func holding(then step) (held step, reached, letGo chan struct{}) {
	reached, letGo = make(chan struct{}), make(chan struct{})
	return func(r fakemodel.Request) fakemodel.Reply {
		close(reached)
		select {
		case <-letGo:
		case <-r.Done:
		}
		return then(r)
	}, reached, letGo
}

func (s *subject) await(reached <-chan struct{}) {
	s.Helper()
	s.until("the model is asked", func() bool {
		select {
		case <-reached:
			return true
		default:
			return false
		}
	})
}

func (s *subject) waitsForAFile() step {
	return s.shell(fmt.Sprintf("cd %s; echo $$ > started; until test -e go; do sleep 0.05; done", s.root))
}

func TestAMessageReachesAnAgentBeforeItsNextModelCall(t *testing.T) {
	forEachRunner(t, func(v vendors.Vendor) bool { return v.Steerable }, func(s *subject) {
		last, reached, letGo := holding(says("Done with tabs."))
		s.play(s.waitsForAFile(), last, says("Done with tabs and a test."))
		run := s.stream("full_auto", "task")
		s.pid("shop/started")
		s.tell(run, "reaches cli before its next model call", "Use tabs")
		testenv.WriteFile(s.T, filepath.Join(s.root, "go"), "")
		s.await(reached)
		s.tell(run, "reaches cli before its next model call", "Add a test")
		close(letGo)
		out := run.exits(0)

		asked := s.requests()
		if len(asked) != 3 || !strings.Contains(string(asked[1].Body), "Use tabs") {
			s.Fatalf("the model was asked %d times, the second time with:\n%s", len(asked), asked[1].Text())
		}
		for n, text := range map[int]string{2: "Use tabs", 3: "Add a test"} {
			if shown := strings.Count(string(asked[2].Body), text); shown != 1 {
				s.Errorf("the model is shown %q %d times", text, shown)
			}
			s.mustHave(out, fmt.Sprintf(`"notice".*your message, turn %d, has reached cli`, n))
		}
		if reply := s.latest().Turns[3]; reply.Text != "Done with tabs and a test." || reply.Missed != 0 {
			s.Errorf("the reply is %+v", reply)
		}
	})
}

func TestACrashNeitherLosesNorRepeatsAMessage(t *testing.T) {
	for name, journalled := range map[string]bool{"before the model has it": false, "after that": true} {
		t.Run(name, func(t *testing.T) {
			s := nativeSubject(t)
			next, reached, _ := holding(says("Lost."))
			s.play(s.waitsForAFile(), next)
			run := s.stream("full_auto", "task")
			s.pid("shop/started")
			s.tell(run, "reaches cli before its next model call", "Use tabs")
			if journalled {
				testenv.WriteFile(t, filepath.Join(s.root, "go"), "")
				s.await(reached)
			}
			s.check(run.Process.Signal(os.Kill))
			run.exits(-1)
			s.play(says("Done."))
			thread := s.thread(s.rota("run", "--json", "--resume", s.latest().ID))
			if shown := strings.Count(s.lastShown(), "Use tabs"); shown != 1 || thread.Turns[2].Missed != 0 {
				t.Errorf("the model is shown the message %d times, and the reply is %+v", shown, thread.Turns[2])
			}
		})
	}
}

func TestAnInterruptionEndsTheTurnAndKeepsItsSessionAndWork(t *testing.T) {
	forEachRunner(t, func(vendors.Vendor) bool { return true }, func(s *subject) {
		s.play(s.shell(fmt.Sprintf("cd %s; echo $$ > started; exec tail -f /dev/null", s.root)))
		run := s.stream("full_auto", "task")
		s.pid("shop/started")
		s.play(says("Stopped."))
		s.tell(run, "interrupts cli", "--interrupt", "Wrong file")
		s.mustHave(run.exits(0), `your message, turn 2, has reached cli`)
		s.expectNoStrays()

		last := s.requests()[len(s.requests())-1]
		s.mustHave(last.Text(), `(?s)The user interrupted your last attempt.*Wrong file`)
		s.mustHave(string(last.Body), `tail -f /dev/null`)
		thread := s.latest()
		if reply := thread.Turns[2]; reply.Text != "Stopped." || reply.Missed != 0 || fmt.Sprint(reply.Files) != "[started]" {
			s.Errorf("the reply is %+v", reply)
		}
	})
}

func TestAnInterruptionWithdrawsARequestForApproval(t *testing.T) {
	forEachRunner(t, func(v vendors.Vendor) bool { return v.Steerable }, func(s *subject) {
		s.play(s.shell("echo ran > ran.txt"))
		run := s.stream("ask", "--wait-approval", "task")
		s.until("it asks", func() bool { return strings.Contains(s.rota("approvals", "--json"), "ran.txt") })
		if activity := s.latest().Activity; activity.State != view.PhaseNeedsApproval || activity.Agent != "cli" {
			s.Errorf("its activity is %+v", activity)
		}
		next, reached, letGo := holding(says("Left alone."))
		s.play(next)
		s.tell(run, "interrupts cli", "--interrupt", "Do not run that")
		s.await(reached)
		if pending := s.rota("approvals", "--json"); pending != "[]" {
			s.Errorf("still pending: %s", pending)
		}
		close(letGo)
		run.exits(0)
		if s.read("shop/ran.txt") != "" || s.latest().Turns[2].Text != "Left alone." {
			s.Errorf("it left %s", s.changedFiles())
		}
	})
}
