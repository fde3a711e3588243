// Package native is rota's own agent: a loop that calls a model through a [Driver] and runs the
// tools that it asks for. Each step is journalled before it has effects, so an interrupted turn
// carries on without repeating a tool call.
//
// To set one up:
//
//  1. Create a [Driver] with package anthropic or openai, which are below this one.
//  2. Put the driver and a model's name in [Options]. Set ContextTokens too, so that the context is
//     compacted before it overflows. A [Strategy] chooses how.
//  3. Call [New], and give the [Runner] to package agents, or call [Runner.Run] yourself.
//
// To support another model API, implement [Driver], which turns one [Request] into one [Response].
// A failure of kind [runners.FailOutage] or [runners.FailRateLimit] has the call retried, and an [Overflow]
// has the context compacted.
package native

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native/internal/memory"
)

const (
	defaultMaxSteps = 100
	// defaultIdleTimeout is long because many servers send nothing while a model reads, reasons or writes a tool call.
	// The drivers notice a lost connection much sooner.
	defaultIdleTimeout = time.Hour
)

// Options configure a [Runner]. Driver and Model are required.
type Options struct {
	Driver Driver
	Model  string
	// Effort is how hard the model should reason, in the provider's words. Empty leaves it to the model.
	Effort string
	// MaxSteps bounds the model calls of a turn, not counting retries. The default is 100.
	MaxSteps int
	// MaxToolCalls bounds the tool calls of a turn. Zero is no bound.
	MaxToolCalls int
	// IdleTimeout is how long a model call may go without a sign of life. The default is an hour.
	IdleTimeout time.Duration
	// MaxOutputTokens bounds each answer, including its reasoning. The default is the model's own limit.
	MaxOutputTokens int

	// ContextTokens is the model's context window. If it is zero, nothing is compacted until the
	// provider refuses a request as too long.
	ContextTokens int
	// ContextAssumed says that ContextTokens is a guess, which any window that a [WindowReporter]
	// reports replaces. Otherwise the smaller of the two holds.
	ContextAssumed bool
	// TokenRatio is how many of the model's tokens there are to four bytes of text. If it is zero,
	// it is learnt from the usage that the provider reports.
	TokenRatio float64
	// Compress is how the context is made smaller. The default is [CompressLanes].
	Compress Strategy
	// SummaryWindow is how many rounds [CompressLLM] summarises at a time. A round is a model call
	// with its tool results. By default it takes enough of them to free half the room.
	SummaryWindow int
	// Summarizer and SummarizerModel write summaries. They default to Driver and Model.
	Summarizer      Driver
	SummarizerModel string
	// SummarizerContextTokens is the summariser's context window. The default is the agent's.
	SummarizerContextTokens int
}

// A Strategy is a way to make the context smaller. None of them shortens the journal.
type Strategy string

const (
	// CompressLanes summarises the user, the assistant and the tools apart, in the background.
	CompressLanes Strategy = "lanes"
	// CompressLLM waits for one summary of the oldest rounds.
	CompressLLM Strategy = "llm"
	// CompressAlgorithmic lists the oldest calls without their results, and calls no model.
	CompressAlgorithmic Strategy = "algorithmic"
	// CompressNone only drops the oldest rounds, when it must.
	CompressNone Strategy = "none"
)

// A Runner takes turns by calling a model. It keeps nothing between them but the journal.
type Runner struct {
	options Options
}

// New returns a runner.
func New(options Options) *Runner {
	options.MaxSteps = cmp.Or(max(options.MaxSteps, 0), defaultMaxSteps)
	options.IdleTimeout = cmp.Or(max(options.IdleTimeout, 0), defaultIdleTimeout)
	options.MaxOutputTokens = max(options.MaxOutputTokens, 0)
	options.Compress = cmp.Or(options.Compress, CompressLanes)
	options.SummarizerModel = cmp.Or(options.SummarizerModel, options.Model)
	if options.Summarizer == nil {
		options.Summarizer = options.Driver
	}
	return &Runner{options}
}

// Memory is [runners.JournalMemory].
func (*Runner) Memory() runners.Memory { return runners.JournalMemory }

// TakesSteering is true. The model is shown a message after the results of its tool calls.
func (*Runner) TakesSteering() bool { return true }

// Run takes a turn, or finishes an interrupted one if the prompt is empty.
func (r *Runner) Run(ctx context.Context, turn runners.Turn) (string, error) {
	if err := r.options.check(); err != nil {
		return "", err
	}
	l := loop{Options: r.options, turn: turn}
	if err := l.prepare(ctx); err != nil {
		return "", err
	}
	if l.memory.Last().Role == runners.RoleAssistant {
		return l.lastSaid(), nil
	}
	reply, err := l.run(ctx)
	if err := l.endSummary(ctx, err); err != nil {
		return "", err
	}
	return reply, nil
}

func (o Options) check() error {
	switch {
	case o.Driver == nil || o.Model == "":
		return runners.Failf(runners.FailInvalid, "a native agent needs a provider and a model: set both")
	case o.ContextTokens < 0 || o.SummarizerContextTokens < 0 || o.SummaryWindow < 0:
		return runners.Failf(runners.FailInvalid, "a context window or summary window is negative: give a positive number, or none")
	case o.TokenRatio != 0 && !(o.TokenRatio >= 0.1 && o.TokenRatio <= 10):
		return runners.Failf(runners.FailInvalid, "the token ratio is %v: give a number from 0.1 to 10, or none", o.TokenRatio)
	}
	switch o.Compress {
	case CompressLanes, CompressLLM, CompressAlgorithmic, CompressNone:
		return nil
	}
	return runners.Failf(runners.FailInvalid, "compress is %q: use lanes, llm, algorithmic or none", o.Compress)
}

// A loop is the state of one turn.
type loop struct {
	Options
	turn    runners.Turn
	memory  *memory.Memory
	tools   []runners.ToolSpec
	callIDs map[string]bool
	// pending is the summary being written in the background, if any.
	pending *background
	// windowSettled is true once the server has answered the question about its window, or cannot be asked.
	windowSettled bool
}

// prepare leaves the history with every call answered, and the prompt after that.
func (l *loop) prepare(ctx context.Context) error {
	history, err := l.turn.Journal.History(ctx)
	if err != nil {
		return err
	}
	l.memory = memory.New(memory.Options{Model: l.Model, Window: l.ContextTokens, Ratio: l.TokenRatio}, history)
	l.callIDs = callIDs(history)

	prompt := l.turn.Prompt
	if resumes := prompt == "" && len(l.memory.History()) > 0; !resumes && isBlank(prompt) {
		return runners.Failf(runners.FailInvalid, "the prompt is empty: say what the agent should do")
	}
	if err := l.recall(ctx); err != nil {
		return err
	}
	if prompt == "" {
		return nil
	}
	return l.record(ctx, runners.Message{Role: runners.RoleUser, Text: prompt})
}

func (l *loop) run(ctx context.Context) (reply string, err error) {
	for l.steps() < l.MaxSteps {
		if err := l.listTools(ctx); err != nil {
			return "", err
		}
		message, err := l.step(ctx)
		if err != nil {
			return "", err
		}
		final := len(message.Calls) == 0
		if final && isBlank(message.Text) && l.lastSaid() == "" {
			return "", l.checkSilence()
		}
		message.Role = runners.RoleAssistant
		message.Calls = identify(message.Calls, l.callIDs)
		if err := l.record(ctx, message); err != nil {
			return "", err
		}
		if final {
			return l.lastSaid(), nil
		}
		if err := cmp.Or(l.runCalls(ctx, message.Calls), l.checkArguments()); err != nil {
			return "", err
		}
	}
	return "", runners.Failf(runners.FailLimit, "the turn reached its limit of %d model calls without a reply: resume with a higher `max_turns`", l.MaxSteps)
}

// takeSteering journals the messages that the user has sent since the last model call. Every call must have its result.
func (l *loop) takeSteering(ctx context.Context) error {
	for {
		select {
		case steer, open := <-l.turn.Steering:
			if !open {
				return nil
			}
			if err := l.record(ctx, runners.Message{Role: runners.RoleUser, Text: steer.Text, Steer: steer.ID}); err != nil {
				return err
			}
			steer.Delivered()
		default:
			return nil
		}
	}
}

// lastSaid is the model's latest text since the user last spoke. That is the reply even if an empty message follows,
// since a model may give its answer before a last tool call.
func (l *loop) lastSaid() string {
	for _, m := range slices.Backward(l.thisTurn()) {
		if m.Role == runners.RoleUser {
			break
		}
		if m.Role == runners.RoleAssistant && !isBlank(m.Text) {
			return m.Text
		}
	}
	return ""
}

// checkSilence judges a turn that ends without a word. If it has called a tool, that may have been all there was to do.
// The empty message is not journalled, so a host that needs a reply can have the model asked again.
func (l *loop) checkSilence() error {
	if l.steps() > 0 {
		return nil
	}
	return runners.Failf(runners.FailCrash, "model %s finished without a reply: try again, or use another model", l.Model)
}

func (l *loop) record(ctx context.Context, message runners.Message) error {
	if err := l.turn.Journal.Append(ctx, message); err != nil {
		return err
	}
	l.memory.Add(message)
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
