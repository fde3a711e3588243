package teamtools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/threads"
)

// Signals holds what an agent says through thread_signal during one attempt at a turn.
// The signal becomes closing lines of the reply, so every reader of the thread sees it.
type Signals struct {
	Thread *threads.State

	mu     sync.Mutex
	latest signalArgs
}

type signalArgs struct {
	Verdict string   `json:"verdict,omitempty" jsonschema:"approve or block"`
	Next    []string `json:"next,omitempty" jsonschema:"Who is to speak next."`
	Done    bool     `json:"done,omitempty" jsonschema:"The task is finished."`
	Stuck   string   `json:"stuck,omitempty" jsonschema:"Why the task cannot be done."`
}

// Tool returns thread_signal.
func (s *Signals) Tool() tool.Tool {
	// It counts as reading because it has no effect before the reply, and may be repeated after a crash.
	return define("thread_signal", "Give your verdict, a hand-off, DONE or STUCK. It takes effect with your reply.", tool.Reads, s.give)
}

func (s *Signals) give(_ context.Context, args signalArgs) (string, error) {
	if args.Verdict != "" {
		switch directive.ReadVerdict("VERDICT: " + args.Verdict) {
		case directive.Approve:
			args.Verdict = string(threads.Approve)
		case directive.Block:
			args.Verdict = string(threads.Block)
		default:
			return "", errors.New("the verdict is approve or block")
		}
	}
	if err := s.checkNames(args.Next); err != nil {
		return "", err
	}
	args.Stuck = strings.Join(strings.Fields(args.Stuck), " ")
	switch {
	case args.Done && (args.Stuck != "" || len(args.Next) > 0):
		return "", errors.New("done cannot go together with stuck or next")
	case args.lines() == "":
		return "", errors.New("give a verdict, next, done or stuck")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = args
	return "Noted. Now finish your reply.", nil
}

func (s *Signals) checkNames(given []string) error {
	known := []string{names.User}
	for _, m := range s.Thread.Members {
		if !m.Judge {
			known = append(known, strings.ToLower(s.Thread.Label(m.Speaker)))
		}
	}
	for _, name := range given {
		if !slices.Contains(known, strings.ToLower(strings.TrimPrefix(name, "@"))) {
			return fmt.Errorf("%.80q is not a member; %s", name, names.Hint(name, known))
		}
	}
	return nil
}

func (args signalArgs) lines() string {
	var lines []string
	if args.Stuck != "" {
		lines = append(lines, "STUCK: "+args.Stuck)
	}
	if args.Verdict != "" {
		lines = append(lines, "VERDICT: "+args.Verdict)
	}
	if len(args.Next) > 0 {
		lines = append(lines, "NEXT: "+strings.Join(args.Next, ", "))
	}
	if args.Done {
		lines = append(lines, "DONE")
	}
	return strings.Join(lines, "\n")
}

// Take returns the closing lines for a reply, and forgets the signal. An approval is left out if the
// reply, which came after it, blocks or has doubts.
func (s *Signals) Take(reply string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	given := s.latest
	s.latest = signalArgs{}
	if given.Verdict == string(threads.Approve) && directive.ReadVerdict(reply) != directive.NoVerdict {
		given.Verdict = ""
	}
	return given.lines()
}
