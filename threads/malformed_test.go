package threads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

const soloID = "solosolo"

// wellFormed has a command for every endpoint, with as many of its parts as can go together.
func wellFormed() map[string]command {
	user, solo, turn := from("user"), envelope{Thread: soloID, By: Speaker{projectID, "user"}}, ticket{rootID + ".2", "w"}
	agent := Agent{Speaker: Speaker{Name: "b"}, Runner: "script", Approval: approval.ReadOnly}
	create := creation("childchild", "a", Spec{Until: "true", Isolate: true, Limits: Limits{Rounds: 2}, Filed: &Filed{Under: 1}}, "x", "y")
	create.Under, create.From, create.Agents[0].Fallback = turn.Grant, &branchPoint{Fork: Fork{Thread: rootID, Turn: 1}, Seq: 1}, &agent
	seen := []Observation{{Of: Speaker{Project: projectID}, Snapshot: "s1"}}
	return map[string]command{
		verbBase: baseCommand{turn, seen}, verbVoid: voidCommand{user, "undone", "turn 2"}, verbDispose: disposeCommand{envelope: user, Agent: "a", Merged: true}, verbShown: shownCommand{user},
		verbCreate: create, verbPost: postCommand{user, "text", "context", 1, nil, false}, verbSeen: seenCommand{user, 1},
		verbResolve: resolveCommand{user, "done"}, verbPause: pauseCommand{user, "problem"}, verbStop: stopCommand{user},
		verbResume: resumeCommand{envelope: user, Add: Limits{1, 1, 1, 1, 1, 1, 1}, Text: "text", Worker: "w", Priced: []string{"a"}},
		verbPrompt: promptCommand{envelope: solo, Prompt: Prompt{Worker: "w", Text: "text", Agent: &agent, Limits: &Limits{MaxTokens: 5}}},
		verbErase:  eraseCommand{envelope: solo}, verbClaim: claimCommand{turn},
		verbReply:   replyCommand{turn, Reply{Text: "text", Saw: 1, Session: "s", Before: seen, Effects: Effects{Files: []string{"f"}, Breaches: []Breach{{Path: "f"}}, After: seen}}},
		verbChecked: checkedCommand{ticket{rootID + ".3", "w"}, CheckResult{Command: "true", Snapshot: "s2", Earlier: &EarlierTests{Changed: []string{"f"}, ExitCode: 1}}}, verbFail: failCommand{turn, FailedAttempt{"crash", "why", AwaitProvider, []Breach{{Path: "f"}}, time.Unix(1, 0), time.Second}},
		verbAdmit: admitCommand{turn, 2, 10, 1}, verbSpend: spendCommand{ticket: turn, Step: 2, Used: Usage{InputTokens: 1, CostUSD: new(1.0)}, Replaces: 1},
		verbPartial:  partialCommand{turn, Speaker{projectID, "a"}, "s", 0, []string{"f"}},
		verbDenied:   deniedCommand{turn, Speaker{projectID, "a"}, "call", Refusal{true, "why"}},
		verbEndPlan:  endPlanCommand{Thread: rootID, Worker: "w", Ending: Ending{Status: Paused, Reason: ReasonNeedsUser, Detail: "why"}},
		verbChecking: checkingCommand{Thread: rootID, Worker: "w", On: true},
		verbSuspend:  suspendCommand{turn, 1, true, "", &Exchange{For: ObstacleQuestion, Asked: "a", Answer: "b"}}, verbLeave: leaveCommand{Thread: rootID, Worker: "w", Lost: true}, verbPrune: pruneCommand{user, 2},
	}
}

var oddValues = []any{nil, true, -1, 0, int64(1<<63 - 1), 1e300, "", ">", "a.b *", rootID, soloID, strings.Repeat("x", 20_000), []any{nil}, map[string]any{}}

// variants yields JSON with each of its parts in turn replaced by each odd value.
func variants(value any, yield func(any)) {
	for _, odd := range oddValues {
		yield(odd)
	}
	switch whole := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(whole)) {
			variants(whole[key], func(part any) {
				changed := maps.Clone(whole)
				changed[key] = part
				yield(changed)
			})
		}
	case []any:
		for i := range whole {
			variants(whole[i], func(part any) { yield(slices.Replace(slices.Clone(whole), i, i+1, part)) })
		}
	}
}

func eachVariant(cmd command, use func(body []byte)) {
	var tree any
	body, _ := json.Marshal(cmd)
	_ = json.Unmarshal(body, &tree)
	variants(tree, func(v any) {
		body, _ := json.Marshal(v)
		use(body)
	})
}

// survive applies a command to threads in several states. If it is accepted, the thread must go on working.
func survive(t *testing.T, like command, body []byte) {
	decoded := reflect.New(reflect.TypeOf(like))
	if json.Unmarshal(body, decoded.Interface()) != nil {
		return
	}
	cmd, all := decoded.Elem().Interface().(command), wellFormed()
	for _, before := range [][]command{{all[verbAdmit]}, {all[verbReply]}, {all[verbStop]}} {
		tb := seat(t, Spec{Worker: "w", Until: "true"}, "a")
		if cmd.thread() == soloID {
			tb.family = family{}
			tb.do(creation(soloID, "user", Spec{Solo: true, Worker: "w"}, "a"))
		} else {
			tb.checks(1)
			tb.do(before[0])
		}
		if tb.try(cmd) != nil {
			continue
		}
		for range 3 {
			if stored, err := json.Marshal(tb.family.latest); err != nil || tb.family.latest.Budget.Tokens < 0 {
				t.Fatalf("%.300s leaves the record %.2000s (%v)", body, stored, err)
			}
			for _, g := range tb.family.heads[cmd.thread()].State.Grants {
				_ = tb.try(claimCommand{ticket{g.ID, "w"}})
				_ = tb.try(replyCommand{ticket{g.ID, "w"}, Reply{Text: "on"}})
				_ = tb.try(checkedCommand{ticket{g.ID, "w"}, CheckResult{ExitCode: 1}})
			}
			_ = tb.try(deadlineCommand{cmd.thread()})
		}
	}
}

func TestNoPartOfACommandCanBreakAThread(t *testing.T) {
	for _, cmd := range wellFormed() {
		eachVariant(cmd, func(body []byte) { survive(t, cmd, body) })
	}
}

func FuzzCommands(f *testing.F) {
	all := wellFormed()
	for verb, cmd := range all {
		body, _ := json.Marshal(cmd)
		f.Add(verb, body)
	}
	f.Fuzz(func(t *testing.T, verb string, body []byte) {
		if like := all[verb]; like != nil {
			survive(t, like, body)
		}
	})
}

func TestEveryEndpointRefusesWhatIsNoCommand(t *testing.T) {
	server := bustest.Start(t)
	conn, done := server.Connect(), make(chan error)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	go func() { done <- Coordinate(ctx, conn, CoordinatorOptions{Lease: time.Hour}) }()
	defer func() {
		if cancel(); !errors.Is(<-done, context.Canceled) {
			t.Error("the coordinator ended by itself")
		}
	}()
	client := NewClient(conn, Project{ID: projectID})
	head, err := client.send(ctx, verbCreate, creation(rootID, "user", Spec{Worker: "w"}, "a"))
	nc := server.JetStream().Conn()
	ask := func(subject, body string, header nats.Header) *nats.Msg {
		reply, err := bustest.OnceServed(func() (*nats.Msg, error) {
			return nc.RequestMsgWithContext(ctx, &nats.Msg{Subject: subject, Data: []byte(body), Header: header})
		})
		if err != nil {
			t.Fatalf("%s %.100q: %v", subject, body, err)
		}
		return reply
	}
	var service micro.Info
	if err := errors.Join(err, json.Unmarshal(ask("$SRV.INFO.rota-coordinator", "", nil).Data, &service)); err != nil || len(service.Endpoints) != len(wellFormed())+1 {
		t.Fatalf("apart from ping, each of %v needs a well-formed command here: %v", service.Endpoints, err)
	}

	for verb := range wellFormed() {
		subject := "rota.cmd." + verb
		for _, body := range []string{
			"", "{", "null", "7", "[]", "{}", "\xff\x00", strings.Repeat("[", 100_000), `{"thread": ">", "grant": "*.*"}`,
			fmt.Sprintf(`{"thread": %q, "grant": "%[1]s.1", "worker": 7, "by": []}`, rootID),
		} {
			_ = nc.Publish(subject, []byte(body))
			if code := ask(subject, body, nil).Header.Get(micro.ErrorCodeHeader); code != "invalid" && code != "not_found" {
				t.Errorf("%s %.40q: answered %q", verb, body, code)
			}
		}
		for _, object := range []string{"missing", "> *", strings.Repeat("x", 5000)} {
			if code := ask(subject, "{}", nats.Header{"Rota-Object": {object}}).Header.Get(micro.ErrorCodeHeader); code != "invalid" {
				t.Errorf("%s with the object %.40q: answered %q", verb, object, code)
			}
		}
	}
	if after, _, err := client.Post(ctx, rootID, "user", Post{Text: "still there"}); err != nil || after.Seq != head.Seq+1 {
		t.Errorf("the next record is %d, after %d: %v", after.Seq, head.Seq, err)
	}
}
