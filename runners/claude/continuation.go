package claude

import "strings"

// A continuation keeps the earlier parts of a reply. When a message hits the output limit or its
// stream breaks, Claude Code tells the model to go on from there, and its result has only the rest.
type continuation struct {
	earlier string
	// text is the text of the message with this id, and finished is true if the model ended the message itself.
	id, text string
	finished bool
	// beforeCall is the whole of what was last said before a tool call.
	beforeCall string
}

func (c *continuation) said(m message, text string) {
	if m.ID != c.id {
		c.id = m.ID
		c.text = ""
		c.finished = false
	}
	c.text += text
	c.stopped(m.StopReason)
}

func (c *continuation) stopped(reason string) {
	if reason != "" {
		c.finished = reason != "max_tokens"
	}
}

// expectNewReply notes that Claude Code has written to the model. After a finished message, as a hook can
// make it do, that asks for a new reply.
func (c *continuation) expectNewReply() {
	next := continuation{beforeCall: c.beforeCall}
	if !c.finished {
		next.earlier = c.earlier + c.text
	}
	*c = next
}

func (c *continuation) called() { *c = continuation{beforeCall: c.whole(c.text)} }

// whole returns the reply that ends with last.
func (c *continuation) whole(last string) string {
	if text := c.earlier + last; strings.TrimSpace(text) != "" {
		return text
	}
	return c.beforeCall
}
