package native_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

func TestALongSessionSurvivesCrashesInASmallWindow(t *testing.T) {
	for _, strategy := range strategies {
		t.Run(string(strategy), func(t *testing.T) {
			s, random := newStrictSession(t, 500), rand.New(rand.NewPCG(1, 2))
			options := native.Options{ContextTokens: smallWindow, Compress: strategy}
			crashes := 0
			for prompt := "Go."; ; prompt = "" {
				turn := s.Turn("Be brief.", prompt)
				turn.Journal = failingJournal{turn.Journal, new(1 + random.IntN(80))}
				reply, err := s.runner(options).Run(t.Context(), turn)
				if !errors.Is(err, errHost) {
					equal(t, "outcome", fmt.Sprint(reply, err), "Done.<nil>")
					break
				}
				crashes++
			}
			equal(t, "crashed often", crashes > 20, true)
			equal(t, "steps", s.count(runners.RoleAssistant), 501)
			equal(t, "refusals", s.refusals.Load(), 0)
			equal(t, "summarised", s.summaries.Load() > 0, strategy == native.CompressLanes || strategy == native.CompressLLM)
			equal(t, "unsettled", s.Unsettled, false)
			equal(t, "streamed text", textsOf(runners.EventText, s.Events), nil)
			equal(t, "notices", strings.Count(s.notices(), "compacted the context"), s.count(runners.RoleMemory))
			equal(t, "compactions are rare", s.count(runners.RoleMemory) < 250, true)
			equal(t, "system prompt", s.last.System, "Be brief.")
			mentions(t, "notices", s.notices(), "no summary", false)
			mentions(t, "pinned paths", s.shown(), `"src/f480.go" "src/f481.go"`, true)
			room := s.last.MaxOutput
			equal(t, "room for output", room > smallWindow/10 && room+int(s.tokens(s.last)) <= smallWindow, true)
		})
	}
}

func TestASessionMovesBetweenStrategiesAndWindows(t *testing.T) {
	s, random := newStrictSession(t, 0), rand.New(rand.NewPCG(3, 4))
	for i := range 60 {
		s.window = []int{4096, smallWindow, 32_000}[random.IntN(3)]
		s.rounds = s.count(runners.RoleAssistant) + random.IntN(12)
		runner := s.runner(native.Options{ContextTokens: s.window, Compress: strategies[random.IntN(4)], SummaryWindow: random.IntN(3)})
		mustRun(t, runner, s.Turn("", fmt.Sprint("Task ", i, strings.Repeat(".", random.IntN(2000)))))
	}
	equal(t, "refusals", s.refusals.Load(), 0)
}

// The journal is cut at every index, which also leaves calls unanswered, and then compacted twice.
func TestCompactionAtEveryIndex(t *testing.T) {
	whole := newStrictSession(t, 20)
	whole.window = 1 << 20
	mustRun(t, whole.runner(native.Options{}), whole.Turn("", "Go."))
	equal(t, "compactions without a window", whole.count(runners.RoleMemory), 0)
	for _, strategy := range strategies {
		for n := 1; n <= len(whole.Messages); n++ {
			s := newStrictSession(t, 0)
			s.Messages = append(s.Messages, whole.Messages[:n]...)
			for _, s.window = range []int{smallWindow, 3600} {
				mustRun(t, s.runner(native.Options{ContextTokens: s.window, Compress: strategy}), s.Turn("", "And now?"))
			}
			equal(t, "refusals", s.refusals.Load(), 0)
			equal(t, "stored history", s.Messages[:n], whole.Messages[:n])
		}
	}
}

func TestAResumedSessionIsNotSummarisedAgain(t *testing.T) {
	s := newStrictSession(t, 17)
	mustRun(t, s.runner(native.Options{ContextTokens: smallWindow, Compress: native.CompressLLM}), s.Turn("", "Go."))
	mentions(t, "the huge result", s.shown(), "bytes left out ...]\nxxx", true)
	want, summaries := s.last.Messages, s.summaries.Load()
	for _, strategy := range strategies {
		s.Messages = s.Messages[:len(s.Messages)-1]
		mustRun(t, s.runner(native.Options{ContextTokens: 100_000, Compress: strategy}), s.Turn("", ""))
		equal(t, "context", s.last.Messages, want)
	}
	equal(t, "summaries", s.summaries.Load(), summaries)
}

func TestAnOversizedPromptIsRefusedAndForgiven(t *testing.T) {
	huge := strings.Repeat("word ", 20_000)
	for _, strategy := range strategies {
		s := newStrictSession(t, 0)
		runner := s.runner(native.Options{ContextTokens: smallWindow, Compress: strategy})
		mustFail(t, runner, s.Turn("", huge), runners.FailInvalid, "about 25006 tokens", "5570", "8192", "context_tokens")
		mustFail(t, runner, s.Turn(huge, "Go."), runners.FailInvalid, "system prompt")
		equal(t, "admissions", s.Admitted, 0)
		mustRun(t, runner, s.Turn("", "Go."))

		s = newStrictSession(t, 0)
		runner = s.runner(native.Options{Compress: strategy})
		mustFail(t, runner, s.Turn("", huge), runners.FailInvalid, "too long", "context_tokens")
		mustRun(t, runner, s.Turn("", "Go."))
	}
}

func TestOverflowsTeachTheWindow(t *testing.T) {
	for _, strategy := range strategies {
		for _, options := range []native.Options{{}, {ContextTokens: 200_000}, {ContextTokens: smallWindow, TokenRatio: 0.3}} {
			for _, named := range []bool{true, false} {
				s := newStrictSession(t, 26)
				s.namesWindow, options.Compress, options.SummarizerContextTokens = named, strategy, smallWindow
				mustRun(t, s.runner(options), s.Turn("", "Go."))
				learnt := s.refusals.Load()
				equal(t, "a few refusals", learnt > 0 && learnt < 6, true)
				s.rounds = 40
				mustRun(t, s.runner(options), s.Turn("", "Go on."))
				equal(t, "refusals after a restart", s.refusals.Load(), learnt)
			}
		}
	}
}

func TestEndlessOverflowsEndTheTurn(t *testing.T) {
	s, calls := newStrictSession(t, 0), 0
	driver := driverFunc(func(context.Context, native.Request) (native.Response, error) {
		calls++
		return native.Response{}, &native.Overflow{Err: errors.New("too long"), Window: 100_000 - calls}
	})
	mustFail(t, native.New(native.Options{Driver: driver, Model: "m"}), s.Turn("", "Go."), runners.FailInvalid, "did not help")
	equal(t, "calls", calls, 7)
}

func TestCalibration(t *testing.T) {
	tests := map[string]struct {
		density, ratio float64
		report         func(int64) int64
	}{
		"dense":         {1.9, 0, func(n int64) int64 { return n }},
		"always 100":    {1.1, 0, func(int64) int64 { return 100 }},
		"always absurd": {1.1, 0, func(int64) int64 { return 1 << 40 }},
		"none":          {1.1, 0, func(int64) int64 { return 0 }},
		"truncating":    {1.1, 0, func(n int64) int64 { return min(n, 2048) }},
		"too low":       {1, 0, func(n int64) int64 { return n * 6 / 10 }},
		"manual":        {1.9, 1.9, func(n int64) int64 { return n / 2 }},
	}
	for name, test := range tests {
		s := newStrictSession(t, 0)
		s.density, s.report = test.density, test.report
		for range 3 {
			s.rounds += 20
			mustRun(t, s.runner(native.Options{ContextTokens: smallWindow, TokenRatio: test.ratio}), s.Turn("", "Go."))
		}
		equal(t, name+" refusals", s.refusals.Load(), 0)
	}
}

func TestCalibrationSurvivesARestartOfTheSameModel(t *testing.T) {
	s, prompt := newStrictSession(t, 0), strings.Repeat("語", 3000)
	s.density = 1.8
	mustRun(t, s.runner(native.Options{ContextTokens: smallWindow}), s.Turn("", "Go."))
	mustFail(t, s.runner(native.Options{ContextTokens: smallWindow}), s.Turn("", prompt), runners.FailInvalid, "do not fit")
	mustRun(t, native.New(native.Options{Driver: script(say("Done.")), Model: "other", ContextTokens: smallWindow}), s.Turn("", ""))
}

func TestOnlyReasoningSignedOverThePrefixIsDropped(t *testing.T) {
	for driver, survives := range map[string]bool{"anthropic": false, "openai": true} {
		s := newStrictSession(t, 0)
		model := script(func(_ context.Context, r native.Request) (native.Response, error) {
			m := round(s.count(runners.RoleAssistant))
			if s.count(runners.RoleMemory) > 0 && r.Messages[len(r.Messages)-1].Result.ID == "c14-2" {
				m = runners.Message{Text: "Done."}
			}
			m.Opaque = &runners.Opaque{Driver: driver, Data: fmt.Append(nil, s.count(runners.RoleMemory))}
			return native.Response{Message: m}, nil
		})
		options := native.Options{Driver: model, Model: "m", ContextTokens: smallWindow, Compress: native.CompressAlgorithmic}
		mustRun(t, native.New(options), s.Turn("", "Go."))
		current := map[bool]int{}
		for _, m := range model.requests[len(model.requests)-1].Messages {
			if m.Opaque != nil {
				current[string(m.Opaque.Data) == fmt.Sprint(s.count(runners.RoleMemory))]++
			}
		}
		equal(t, driver+" since the compaction", current[true] > 0, true)
		equal(t, driver+" from before it", current[false] > 0, survives)
	}
}

func TestGuardsCountCompactedSteps(t *testing.T) {
	s := newStrictSession(t, 1000)
	options := native.Options{Driver: s, Model: "m", ContextTokens: smallWindow, MaxSteps: 40}
	mustFail(t, native.New(options), s.Turn("", "Go."), runners.FailLimit, "40 model calls")
	equal(t, "steps", s.count(runners.RoleAssistant), 40)
	options.MaxSteps, options.MaxToolCalls = 100, s.count(runners.RoleTool)
	mustFail(t, native.New(options), s.Turn("", ""), runners.FailLimit, "tool calls")
	equal(t, "results", s.count(runners.RoleTool), options.MaxToolCalls)
}

func TestBadMemoryOptionsAreRefused(t *testing.T) {
	s := newStrictSession(t, 0)
	for phrase, options := range map[string]native.Options{"lanes, llm": {Compress: "zip"}, "ratio": {TokenRatio: -1}, "negative": {ContextTokens: -1}} {
		mustFail(t, s.runner(options), s.Turn("", "Go."), runners.FailInvalid, phrase)
	}
}
