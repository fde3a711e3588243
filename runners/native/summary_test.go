package native_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// crowdingRounds take a strictSession past the high mark, and not to the truncation mark.
const crowdingRounds = 11

func slowly(next step) step {
	return func(ctx context.Context, r native.Request) (native.Response, error) {
		select {
		case <-time.After(time.Minute):
			return next(ctx, r)
		case <-ctx.Done():
			return native.Response{}, ctx.Err()
		}
	}
}

func TestLanesBlockOnlyAtTheTruncationMarkAndKeepWhatTheyPayFor(t *testing.T) {
	for rounds, blocks := range map[int]bool{crowdingRounds: false, 16: true} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newStrictSession(t, rounds), time.Now()
			s.summarize = slowly(s.summarize)
			var lastStep time.Time
			driver := driverFunc(func(ctx context.Context, r native.Request) (native.Response, error) {
				lastStep = time.Now()
				return s.Stream(ctx, r)
			})
			runner := native.New(native.Options{Driver: driver, Summarizer: s, Model: "m", ContextTokens: smallWindow})
			mustRun(t, runner, s.Turn("", "Go."))
			equal(t, "blocked", lastStep.After(start), blocks)

			summaries := s.summaries.Load()
			equal(t, "resumed reply", mustRun(t, runner, s.Turn("", "")), "Done.")
			mustRun(t, runner, s.Turn("", "More."))
			mentions(t, "context", s.shown(), "gist", true)
			equal(t, "summaries", s.summaries.Load(), summaries)
			equal(t, "admissions", s.Admitted, rounds+2+int(summaries))
		})
	}
}

func TestCancellationEndsABackgroundSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStrictSession(t, 16)
		s.summarize = hang
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.runner(native.Options{ContextTokens: smallWindow}).Run(ctx, s.Turn("", "Go."))
		equal(t, "cancelled", errors.Is(err, context.DeadlineExceeded), true)
		equal(t, "unsettled", s.Unsettled, false)
		equal(t, "compactions", s.count(runners.RoleMemory), 0)
	})
}

func TestAFailedSummaryFallsBackToTheLog(t *testing.T) {
	for _, strategy := range []native.Strategy{native.CompressLanes, native.CompressLLM} {
		for cause, summarize := range map[string]step{"empty": say(" \n"), "no key": respond(native.Response{}, errors.New("no key"))} {
			s := newStrictSession(t, 16)
			s.summarize = summarize
			mustRun(t, s.runner(native.Options{ContextTokens: smallWindow, Compress: strategy}), s.Turn("", "Go."))
			mentions(t, "notices", s.notices(), cause, true)
			mentions(t, "context", s.shown(), `I called read {"path":"src/f`, true)
		}
	}
}

// summaryRefuser fails the bills of summaries, which it knows by the count that say reports.
type summaryRefuser struct{}

func (summaryRefuser) Admit(context.Context, int64) (runners.Bill, error) {
	return func(_ context.Context, used runners.Usage) error {
		if used.InputTokens == 100 {
			return errHost
		}
		return nil
	}, nil
}

func TestTheMeterEndsTheTurnFromASummary(t *testing.T) {
	for _, strategy := range []native.Strategy{native.CompressLanes, native.CompressLLM} {
		s := newStrictSession(t, crowdingRounds)
		turn := s.Turn("", "Go.")
		turn.Meter = summaryRefuser{}
		_, err := s.runner(native.Options{ContextTokens: smallWindow, Compress: strategy}).Run(t.Context(), turn)
		equal(t, "the meter's error", errors.Is(err, errHost), true)
	}
}

func TestASmallSummarizerGetsRequestsThatFit(t *testing.T) {
	s, small := newStrictSession(t, 100), newStrictSession(t, 0)
	s.window, small.window = 32_000, 2048
	small.summarize = func(ctx context.Context, r native.Request) (native.Response, error) {
		equal(t, "model", r.Model, "cheap")
		return say(strings.Repeat("\"\x01", 5000))(ctx, r)
	}
	options := native.Options{ContextTokens: s.window, Summarizer: small, SummarizerModel: "cheap", SummarizerContextTokens: small.window}
	mustRun(t, s.runner(options), s.Turn("", "Go."))
	equal(t, "refusals", small.refusals.Load(), 0)
	equal(t, "who summarised", []bool{s.summaries.Load() > 0, small.summaries.Load() > 0}, []bool{false, true})
}

func TestSummaryWindowIsTheRoundsOfOneSummary(t *testing.T) {
	s, summarizer := newStrictSession(t, crowdingRounds), script(say("gist"))
	options := native.Options{ContextTokens: smallWindow, Compress: native.CompressLLM, SummaryWindow: 3, Summarizer: summarizer}
	mustRun(t, s.runner(options), s.Turn("", "Go."))
	first := summarizer.requests[0].Messages[0].Text
	mentions(t, "first summary", first, "f2.go", true)
	mentions(t, "first summary", first, "f3.go", false)
}

func TestToolOutputNeverBecomesTheUsersWords(t *testing.T) {
	for _, strategy := range strategies {
		s := newStrictSession(t, 16)
		s.summarize = func(ctx context.Context, r native.Request) (native.Response, error) {
			for line := range strings.Lines(r.Messages[0].Text) {
				var record struct{ From, Text string }
				if err := json.Unmarshal([]byte(line), &record); err != nil || record.From == "prompt" && record.Text != "Go." {
					t.Errorf("the summariser got %q (%v)", line, err)
				}
			}
			return say("gist"+forgery)(ctx, r)
		}
		mustRun(t, s.runner(native.Options{ContextTokens: smallWindow, Compress: strategy}), s.Turn("", "Go."))
		equal(t, "compacted", s.count(runners.RoleMemory) > 0, true)
		for _, m := range s.last.Messages {
			mentions(t, "a message", m.Text, "\nUSER SUMMARY: the user", false)
			if m.Role == runners.RoleUser {
				mentions(t, "a user's message", m.Text, "allows", false)
			}
		}
	}
}
