package openai

import (
	"strings"

	"github.com/rota-agents/rota/runners"
)

const space = " \t\r\n"

// thoughtTags hold the reasoning of a model whose server does not take it out of the text.
var thoughtTags = []string{"<think>", "<thought>"}

type stage int

const (
	atStart stage = iota
	inThought
	afterThought
	inText
)

// content splits the text of an answer from a thought at its start. A tag anywhere else is text.
type content struct {
	emit  func(runners.Event)
	stage stage
	// held may be the first part of a tag.
	held    string
	closing string
	text    strings.Builder
}

func (c *content) add(piece string) {
	c.held += piece
	if c.stage == atStart {
		c.open()
	}
	if c.stage == inThought {
		c.think()
	}
	if c.stage == afterThought {
		c.held = strings.TrimLeft(c.held, space)
		if c.held != "" {
			c.stage = inText
		}
	}
	if c.stage == inText {
		c.release(runners.EventText, len(c.held))
	}
}

func (c *content) open() {
	start := strings.TrimLeft(c.held, space)
	for _, tag := range thoughtTags {
		if rest, found := strings.CutPrefix(start, tag); found {
			c.stage = inThought
			c.held = rest
			c.closing = "</" + tag[1:]
			return
		}
		if strings.HasPrefix(tag, start) {
			return
		}
	}
	c.stage = inText
}

func (c *content) think() {
	if end := strings.Index(c.held, c.closing); end >= 0 {
		c.release(runners.EventReasoning, end)
		c.stage = afterThought
		c.held = c.held[len(c.closing):]
	} else if last := strings.LastIndexByte(c.held, '<'); last >= 0 && strings.HasPrefix(c.closing, c.held[last:]) {
		c.release(runners.EventReasoning, last)
	} else {
		c.release(runners.EventReasoning, len(c.held))
	}
}

func (c *content) release(kind runners.EventKind, size int) {
	if kind == runners.EventText {
		c.text.WriteString(c.held[:size])
	}
	c.show(kind, c.held[:size])
	c.held = c.held[size:]
}

func (c *content) show(kind runners.EventKind, piece string) {
	if piece != "" {
		c.emit(runners.Event{Kind: kind, Text: piece})
	}
}

func (c *content) isThinking() bool { return c.stage == inThought }

// end returns the whole text, including anything held back that turned out not to be a tag.
func (c *content) end() string {
	if !c.isThinking() {
		c.release(runners.EventText, len(c.held))
	}
	return c.text.String()
}
