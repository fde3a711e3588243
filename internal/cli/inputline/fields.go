package inputline

import (
	"context"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/textbox"
)

// A field is one use of the line.
type field struct {
	kind kind
	// box is nil in a field that takes no text.
	box *textbox.Model
	// label is shown above the box.
	label string
	// open is false of a question that waits for a pause in the typing.
	open bool
	// ready is signalled when the field has ended with text and err, or when a message was entered.
	ready chan struct{}
	text  string
	err   error
}

type kind int

const (
	prompting kind = iota
	steering
	questioning
)

func (f *field) signal() {
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

// await returns the outcome of a field, and ends it with ctx.
func (l *Line) await(ctx context.Context, f *field) (string, error) {
	select {
	case <-f.ready:
	case <-ctx.Done():
		l.change(func() { l.end(f, context.Cause(ctx)) })
	}
	// The change that ended the field holds the lock until it has given the terminal back.
	l.mu.Lock()
	defer l.mu.Unlock()
	return f.text, f.err
}

// end takes a field off the line, unless it has ended before. What was written there stays on the screen.
func (l *Line) end(f *field, err error) {
	switch f {
	case nil:
		return
	case l.question:
		l.question = nil
	case l.standing:
		l.standing = nil
	default:
		return
	}
	f.err = err
	if f.kind != steering && f.open {
		if err == nil {
			f.text = f.box.Value()
		}
		l.screen.EndInput(l.inOneLine(f))
		f.box.Reset()
	}
	f.signal()
}

func (l *Line) inOneLine(f *field) string {
	if f.label == "" {
		return f.box.Shown()
	}
	return l.screen.Paint(terminal.Bold, f.label) + " " + strings.TrimPrefix(f.box.Shown(), f.box.Prompt)
}

// useDraft readies the box for prompts and messages, which keeps its text from one use to the next.
func (l *Line) useDraft(prompt string) *textbox.Model {
	if l.draft == nil {
		l.draft = textbox.New(prompt)
	}
	l.yieldsUntil = time.Time{}
	l.draft.Prompt = prompt
	l.draft.SetHistory(l.history.recall())
	return l.draft
}

// Read returns the next prompt, whose lines are joined by "\n". Tab completes the given words at its start.
// The error is [ErrInterrupt] after Ctrl-C, io.EOF after Ctrl-D or when the terminal is gone, and the
// cause of ctx once that is done.
func (l *Line) Read(ctx context.Context, prompt string, complete []string) (string, error) {
	f := &field{kind: prompting, open: true, ready: make(chan struct{}, 1)}
	l.change(func() {
		l.useDraft(prompt).Complete = complete
		f.box = l.draft
		l.standing = f
		if len(l.entered) > 0 {
			f.box = textbox.New(prompt)
			f.box.SetValue(l.entered[0].Text)
			l.entered = l.entered[1:]
			l.end(f, nil)
		}
	})
	text, err := l.await(ctx, f)
	l.record(ctx, text)
	return text, err
}

// Steer keeps the line open until ctx ends, and calls send for each message in turn. If that fails, the message goes
// back into the line. What is left at the end stays for the next call, or for [Line.TakeUnsent].
func (l *Line) Steer(ctx context.Context, prompt string, send func(Message) error) {
	f := &field{kind: steering, open: true, ready: make(chan struct{}, 1)}
	l.change(func() {
		first := l.draft == nil
		f.box = l.useDraft(prompt)
		l.standing = f
		if first {
			// What was typed before there was a line may be meant for the shell, so it is not sent unseen.
			l.catchUp()
			l.draft.SetValue(l.takeUnsent())
		}
	})
	defer l.change(func() {
		l.catchUp()
		l.end(f, nil)
	})
	for ctx.Err() == nil {
		message, found := l.nextMessage()
		if !found {
			select {
			case <-f.ready:
			case <-ctx.Done():
			}
			continue
		}
		err := send(message)
		l.record(ctx, message.Text)
		if err != nil {
			l.PutBack(message.Text)
		}
	}
}

func (l *Line) nextMessage() (Message, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entered) == 0 {
		return Message{}, false
	}
	message := l.entered[0]
	l.entered = l.entered[1:]
	return message, true
}

// Mute shows only the hint until ctx ends, and keeps keys from being echoed over the status.
func (l *Line) Mute(ctx context.Context) {
	f := &field{kind: steering, open: true, ready: make(chan struct{}, 1)}
	l.change(func() { l.standing = f })
	<-ctx.Done()
	l.change(func() { l.end(f, nil) })
}

// A Question is what [Line.Ask] shows.
type Question struct {
	// Preface, if set, is printed first. It is clean, may have styles, and may be of any length.
	Preface string
	Text    string
}

// typingPause is how long the keys must have rested before a question takes the place of a message.
const typingPause = time.Second

// Ask returns the answer to a question, trimmed, or io.EOF after Ctrl-D. Only keys that come after the question is shown can
// answer it. A message that is being written is put aside once the typing pauses, and comes back afterwards.
func (l *Line) Ask(ctx context.Context, q Question) (string, error) {
	select {
	case l.asking <- struct{}{}:
		defer func() { <-l.asking }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	f := &field{kind: questioning, box: textbox.New("> "), label: terminal.Clean(q.Text), ready: make(chan struct{}, 1)}
	l.change(func() {
		if q.Preface != "" {
			l.screen.Println(q.Preface)
		}
		l.question = f
		l.yieldsUntil = time.Time{}
		l.catchUp()
		// Somebody who has stopped in mid-sentence may be about to go on, and needs time to notice.
		if l.standing != nil && l.draft != nil && !l.draft.Empty() {
			l.typedAt = time.Now()
		}
	})
	for wait := l.openWhenQuiet(f); wait > 0 && pause.For(ctx, wait) == nil; {
		wait = l.openWhenQuiet(f)
	}
	answer, err := l.await(ctx, f)
	if err != nil && ctx.Err() != nil {
		// An answer to this question may be on its way, and must not go to the next.
		l.change(func() { l.typedAt = time.Now() })
	}
	return strings.TrimSpace(answer), err
}

// openWhenQuiet gives the keys to a question, or returns how long to wait before the next try.
func (l *Line) openWhenQuiet(f *field) (wait time.Duration) {
	l.change(func() {
		l.catchUp()
		if l.question != f {
			return
		}
		wait = typingPause - time.Since(l.typedAt)
		if l.decoder.paste != nil {
			wait = typingPause
		}
		f.open = wait <= 0
	})
	return wait
}
