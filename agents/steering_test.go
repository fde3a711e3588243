package agents_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

type steerable struct{ remembering }

func (steerable) TakesSteering() bool { return true }

// withSession makes a steerable runner that has a vendor's session.
func withSession(run runners.Func) runners.Runner {
	return steerable{remembering{func(ctx context.Context, turn runners.Turn) (string, error) {
		if err := turn.Journal.SaveSession(ctx, runners.Session{ID: "v1"}); err != nil {
			return "", err
		}
		return run(ctx, turn)
	}, runners.VendorMemory}}
}

func (f *fixture) userInterrupts(text string) {
	if _, _, err := f.Client.Post(context.WithoutCancel(f.t.Context()), f.head.State.ID, "user", threads.Post{Text: text, Interrupt: true}); err != nil {
		f.t.Error(err)
	}
}

// settle returns once the worker has taken in every record so far.
func (f *fixture) settle(floor *threads.Floor) {
	if err := floor.Suspend(f.t.Context(), func() error { return nil }); err != nil {
		f.t.Error(err)
		return
	}
	for f.worker.WaitsSeen(floor.Grant.ID) == 0 {
		time.Sleep(time.Millisecond)
	}
}

// notices returns a function that lists the notices which have been announced since.
func (f *fixture) notices() func() []string {
	feed := threadtest.Must(bus.Listen[agents.Progress](f.Conn, bus.Progress(f.head.State.ID)))
	f.t.Cleanup(feed.Close)
	return func() (texts []string) {
		for _, p := range feed.Drain() {
			if p.Kind == runners.EventNotice {
				texts = append(texts, p.Text)
			}
		}
		return texts
	}
}

func TestAMessageThatTheModelWasNotShownIsAnsweredWithinTheTurn(t *testing.T) {
	for name, tc := range map[string]struct {
		delivered [2]bool
		later     []string
		reply     string
	}{
		"both":            {delivered: [2]bool{true, true}, reply: "done"},
		"neither":         {later: []string{"2:user 3:user"}, reply: "done, with tabs"},
		"only the first":  {delivered: [2]bool{true, false}, later: []string{"3:user"}, reply: "done, with tabs"},
		"only the second": {delivered: [2]bool{false, true}, later: []string{"2:user 3:user"}, reply: "done, with tabs"},
	} {
		f := start(t, 1, "a")
		notices := f.notices()
		var got []string
		state := f.hold(t.Context(), agents.Runners{"a": withSession(func(_ context.Context, turn runners.Turn) (string, error) {
			got = append(got, shown(turn.Prompt))
			if len(got) > 1 {
				return "done, with tabs", nil
			}
			for _, delivered := range tc.delivered {
				f.userSays("use tabs")
				steer := <-turn.Steering
				got = append(got, shown(steer.Text))
				if delivered {
					steer.Delivered()
				}
			}
			return "done", nil
		})})
		if diff := cmp.Diff(append([]string{"1:user", "2:user", "3:user"}, tc.later...), got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if reply := f.Turns(state.ID)[3]; reply.Missed != 0 || reply.Text != tc.reply || state.Shortcoming() != nil {
			t.Errorf("%s: the reply is %+v, and the shortcoming %v", name, reply, state.Shortcoming())
		}
		if told := notices(); len(told) != 2 || !strings.Contains(strings.Join(told, ";"), "your message, turn 3, has reached a") {
			t.Errorf("%s: the notices are %q", name, told)
		}
	}
}

func TestAnAgentWithNothingToAddKeepsItsReply(t *testing.T) {
	f := start(t, 1, "a")
	replies := []string{"I have used tabs.", "PASS"}
	state := f.hold(t.Context(), agents.Runners{"a": withSession(func(_ context.Context, turn runners.Turn) (string, error) {
		reply := replies[0]
		if replies = replies[1:]; len(replies) > 0 {
			f.userSays("use tabs")
			<-turn.Steering
		}
		return reply, nil
	})})
	if reply := f.Turns(state.ID)[2]; reply.Text != "I have used tabs." || reply.Missed != 0 {
		t.Errorf("the reply is %+v", reply)
	}
}

// A signaller stands for thread_signal.
type signaller struct {
	agents.Runners
	given string
}

func (s *signaller) Staff(context.Context, agents.Assignment) (agents.Agent, error) {
	take := func(string) (given string) {
		given, s.given = s.given, ""
		return given
	}
	return agents.Agent{Runner: s.Runners["a"], Signals: take}, nil
}

func TestASignalCountsOnlyIfItIsGivenAfterTheMessage(t *testing.T) {
	for _, after := range []bool{false, true} {
		f := start(t, 1, "a")
		roster := &signaller{}
		roster.Runners = agents.Runners{"a": withSession(func(ctx context.Context, turn runners.Turn) (string, error) {
			roster.given = "DONE"
			f.userSays("use tabs")
			steer := <-turn.Steering
			err := turn.Journal.Append(ctx, runners.Message{Role: runners.RoleUser, Text: steer.Text, Steer: steer.ID})
			if after {
				roster.given = "DONE"
			}
			steer.Delivered()
			return "I have looked.", err
		})}
		if state := f.hold(t.Context(), roster); state.Members[0].Done != after {
			t.Errorf("with a signal after the message: %v, the member is done: %v", after, state.Members[0].Done)
		}
	}
}

func TestANewSessionIsShownAMessageThatTheLostOneHad(t *testing.T) {
	f := start(t, 1, "a")
	var got []string
	state := f.hold(t.Context(), agents.Runners{"a": withSession(func(_ context.Context, turn runners.Turn) (string, error) {
		if got = append(got, shown(turn.Prompt)); len(got) > 1 {
			return "done", nil
		}
		f.userSays("use tabs")
		(<-turn.Steering).Delivered()
		return "", runners.Failf(runners.FailUnknownSession, "gone")
	})})
	if diff := cmp.Diff([]string{"1:user", "1:user 2:user"}, got); diff != "" || f.Turns(state.ID)[2].Missed != 0 {
		t.Errorf("%s %+v", diff, f.Turns(state.ID)[2])
	}
}

// A preparer calls before when a turn is being prepared, and after when its reply is stored but not committed.
type preparer struct {
	agents.Runners
	before func(*threads.Floor)
	after  func()
}

func (p preparer) Staff(ctx context.Context, a agents.Assignment) (agents.Agent, error) {
	p.before(a.Floor)
	agent, err := p.Runners.Staff(ctx, a)
	agent.Release = func() threads.Effects {
		p.after()
		return threads.Effects{}
	}
	return agent, err
}

func TestAMessageDuringAQuestionIsAnsweredAndTheVerdictAskedForAgain(t *testing.T) {
	f := start(t, 1, "a")
	reviewers := threadtest.Agents("test", "reviewer")
	reviewers[0].Approval = runners.ReadOnly
	f.head = f.Create(threads.Spec{Agents: reviewers, Verdict: true, Limits: threads.Limits{Rounds: 1}, Worker: f.worker.ID()})
	var steering <-chan runners.Steer
	replies := []string{"Hm.", "VERDICT: approve", "That is missing.", "VERDICT: block"}
	var floor *threads.Floor
	roster := preparer{before: func(taken *threads.Floor) { floor = taken }, after: func() {}}
	roster.Runners = agents.Runners{"reviewer": withSession(func(_ context.Context, turn runners.Turn) (string, error) {
		reply := replies[0]
		replies = replies[1:]
		if reply == "VERDICT: approve" {
			steering = turn.Steering
			f.userSays("it must use tabs")
			f.settle(floor)
		}
		return reply, nil
	})}
	state := f.hold(t.Context(), roster)
	if reply := f.Turns(state.ID)[2]; steering != nil || reply.Verdict != threads.Block || reply.Missed != 0 || strings.Contains(reply.Text, "approve") {
		t.Errorf("the reply is %+v", reply)
	}
}

func TestAPanelHasHeardAMessageThatCameAfterItsFirstAnswer(t *testing.T) {
	f := start(t, 1, "a")
	f.head = f.Create(threads.Spec{Agents: threadtest.Agents("test", "quick", "slow"), Policy: threads.Panel, Worker: f.worker.ID()})
	state := f.hold(t.Context(), agents.Runners{"quick": says("first"), "slow": withSession(func(ctx context.Context, turn runners.Turn) (string, error) {
		for r, err := range f.Client.Follow(ctx, f.head) {
			if err != nil || r.Turn != nil {
				break
			}
		}
		f.userSays("use tabs")
		steer := <-turn.Steering
		steer.Delivered()
		return shown(steer.Text), nil
	})})
	if reply := f.Turns(state.ID)[3]; reply.Text != "3:user" || reply.Missed != 0 || state.Shortcoming() != nil || state.Members[1].Seen != 1 {
		t.Errorf("the reply is %+v, and the shortcoming %v", reply, state.Shortcoming())
	}
}

func TestAMessageWhileATurnWaitsToBeginIsInThePromptOfAnyRunner(t *testing.T) {
	f := start(t, 1, "a")
	notices := f.notices()
	echo := runners.Func(func(_ context.Context, turn runners.Turn) (string, error) { return shown(turn.Prompt), nil })
	state := f.hold(t.Context(), preparer{Runners: agents.Runners{"a": echo}, after: func() {}, before: func(floor *threads.Floor) {
		f.userSays("use tabs")
		f.settle(floor)
	}})
	if reply := f.Turns(state.ID)[2]; reply.Text != "1:user 2:user" || reply.Missed != 0 {
		t.Errorf("the reply is %+v", reply)
	}
	if diff := cmp.Diff([]string{"your message, turn 2, has reached a"}, notices()); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptedTurnGoesOnInItsSession(t *testing.T) {
	f := start(t, 1, "a")
	var second runners.Turn
	var once sync.Once
	state := f.hold(t.Context(), agents.Runners{"a": remembering{func(ctx context.Context, turn runners.Turn) (string, error) {
		if turn.Session.ID != "" {
			second = turn
			return "done", nil
		}
		bill := threadtest.Must(turn.Meter.Admit(ctx, 10))
		err := turn.Journal.SaveSession(ctx, runners.Session{ID: "v1"})
		once.Do(func() { f.userInterrupts("use tabs") })
		<-ctx.Done()
		return "", errors.Join(err, bill(ctx, runners.Usage{InputTokens: 70}), ctx.Err())
	}, runners.VendorMemory}})
	if shown(second.Prompt) != "1:user 2:user" || !strings.Contains(second.Prompt, "The user interrupted") || !strings.Contains(strings.Join(second.Env, " "), "ROTA_ATTEMPT=1") {
		t.Errorf("the second attempt got %q in %q", second.Prompt, second.Env)
	}
	if state.Turns != 3 || state.Usage().InputTokens != 70 || state.Shortcoming() != nil {
		t.Errorf("the thread ends as %+v", state)
	}
}

func TestAnInterruptionJustBeforeTheCommitIsStillAnswered(t *testing.T) {
	f := start(t, 1, "a")
	var once sync.Once
	echo := withSession(func(_ context.Context, turn runners.Turn) (string, error) { return shown(turn.Prompt), nil })
	state := f.hold(t.Context(), preparer{Runners: agents.Runners{"a": echo}, before: func(*threads.Floor) {}, after: func() {
		once.Do(func() { f.userInterrupts("use tabs") })
	}})
	if turns := f.Turns(state.ID); len(turns) != 3 || turns[2].Text != "2:user" || turns[2].Missed != 0 {
		t.Errorf("the turns are %+v", turns)
	}
}
