package threads

import (
	"cmp"
	"context"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A Client acts for one project. It is safe for concurrent use.
//
// Commands take a thread's full id (see [Client.Find]) and the sender's name, and return the
// record that they made, without its turn's text. They are sent again until answered, and take
// effect once.
type Client struct {
	conn    *bus.Conn
	project Project
	under   string
	redact  func(string) string
	// redactUser, if set, takes the place of redact for the user's own words.
	redactUser func(string) string
}

// NewClient returns a client for a project.
func NewClient(conn *bus.Conn, project Project) *Client {
	return &Client{conn: conn, project: project, redact: func(text string) string { return text }}
}

// Under returns a client for use inside the turn with this grant, which is what ROTA_GRANT holds.
// Threads that it creates share that turn's budget, and it cannot act as the user.
func (c *Client) Under(grant string) *Client {
	inside := *c
	inside.under = grant
	return &inside
}

// Inside returns the id of the thread in whose turn the client is, or "".
func (c *Client) Inside() string { return threadOf(c.under) }

// Redacting returns a client that passes every turn, subject, resolution and failure through
// redact before it is sent.
func (c *Client) Redacting(redact func(string) string) *Client {
	careful := *c
	careful.redact = redact
	return &careful
}

// RedactingUser returns a client that passes what it sends as the user through redact instead.
func (c *Client) RedactingUser(redact func(string) string) *Client {
	lenient := *c
	lenient.redactUser = redact
	return &lenient
}

// For returns a client that acts for another project.
func (c *Client) For(project Project) *Client {
	other := *c
	other.project = project
	return &other
}

// RedactAs returns text as the client would send it under this name.
func (c *Client) RedactAs(as, text string) string {
	if c.redactUser != nil && as == names.User {
		return c.redactUser(text)
	}
	return c.redact(text)
}

// Redact returns text as the client would send it for an agent.
func (c *Client) Redact(text string) string { return c.redact(text) }

// Project is the project that the client acts for.
func (c *Client) Project() Project { return c.project }

func (c *Client) speaker(name string) Speaker { return Speaker{Project: c.project.ID, Name: name} }

func (c *Client) envelope(thread, as string) envelope {
	return envelope{Thread: thread, Key: commandKey{ID: names.NewID(20)}, By: c.speaker(as), Under: c.under}
}

func (c *Client) ask(ctx context.Context, verb string, cmd command) (outcome, error) {
	var out outcome
	err := c.conn.Request(ctx, bus.Command(verb), cmd, &out)
	return out, err
}

func (c *Client) send(ctx context.Context, verb string, cmd command) (Record, error) {
	out, err := c.ask(ctx, verb, cmd)
	return out.Record, err
}

// tell sends a command for a caller that has no use for the record.
func (c *Client) tell(ctx context.Context, verb string, cmd command) error {
	return c.conn.Request(ctx, bus.Command(verb), cmd, nil)
}

// Create starts a thread.
func (c *Client) Create(ctx context.Context, as string, spec Spec) (Record, error) {
	return c.create(ctx, as, spec, nil)
}

func (c *Client) create(ctx context.Context, as string, spec Spec, from *branchPoint) (Record, error) {
	if c.RedactAs(as, spec.Until) != spec.Until {
		return Record{}, bus.ErrInvalid.With("the check holds what looks like a key, and would be stored: put that in a variable")
	}
	spec.Subject = c.RedactAs(as, spec.Subject)
	spec.Text = c.RedactAs(as, spec.Text)
	spec.Context = c.RedactAs(as, spec.Context)
	cmd := createCommand{
		envelope: c.envelope(cmp.Or(spec.ID, names.NewID(8)), as),
		Spec:     spec,
		Projects: []Project{c.project},
		From:     from,
	}
	for _, to := range spec.To {
		if !slices.ContainsFunc(cmd.Projects, func(p Project) bool { return p.ID == to.ID }) {
			cmd.Projects = append(cmd.Projects, to)
		}
	}
	if err := cmd.validate(); err != nil {
		return Record{}, err
	}
	return c.send(ctx, verbCreate, cmd)
}

// A Post is a turn that no worker wrote.
type Post struct {
	Text string
	// Context becomes [Turn.Context].
	Context string
	// Continues and Filed become those of the [Turn].
	Continues int
	Filed     *Filed
	// Key, if set, makes the post happen once for this thread and sender, at any later time too.
	Key string
	// Retry, if set, makes the post happen once as Key does, but is forgotten after a day.
	Retry string
	// Interrupt ends the turns under way and grants them anew, with this one in sight. Only the user may set it.
	Interrupt bool
}

// Post adds a turn. repeat reports that the post's Key had been used, and the record is that of the first use.
func (c *Client) Post(ctx context.Context, thread, as string, post Post) (r Record, repeat bool, err error) {
	if err := checkText(post.Text); err != nil {
		return Record{}, false, err
	}
	cmd := postCommand{
		envelope:  c.envelope(thread, as),
		Text:      c.RedactAs(as, post.Text),
		Context:   c.RedactAs(as, post.Context),
		Continues: post.Continues,
		Filed:     post.Filed,
		Interrupt: post.Interrupt,
	}
	if post.Key != "" {
		cmd.Key = commandKey{ID: post.Key, Lasting: true, Use: cmd.Key.ID}
	} else if post.Retry != "" {
		cmd.Key = commandKey{ID: post.Retry}
	}
	out, err := c.ask(ctx, verbPost, cmd)
	return out.Record, out.Repeat && post.Key != "" && out.Key.Use != cmd.Key.Use, err
}

// Resolve closes a thread as done. From inside one of its turns, that happens when the turn is committed.
func (c *Client) Resolve(ctx context.Context, thread, as, resolution string) (Record, error) {
	return c.send(ctx, verbResolve, resolveCommand{envelope: c.envelope(thread, as), Resolution: c.RedactAs(as, resolution)})
}

// Pause cancels the turns under way, and starts none until the thread is resumed.
func (c *Client) Pause(ctx context.Context, thread, as string) (Record, error) {
	return c.send(ctx, verbPause, pauseCommand{envelope: c.envelope(thread, as)})
}

// Halt pauses a thread with the reason [ReasonNeedsUser], and stores problem as its [State.Detail]. Use it for
// something that the user must put right, and [Client.Pause] when the user asks for a pause.
func (c *Client) Halt(ctx context.Context, thread, as, problem string) (Record, error) {
	return c.send(ctx, verbPause, pauseCommand{envelope: c.envelope(thread, as), Problem: c.redact(problem)})
}

// Stop cancels the turns under way and closes the thread.
func (c *Client) Stop(ctx context.Context, thread, as string) (Record, error) {
	return c.send(ctx, verbStop, stopCommand{c.envelope(thread, as)})
}

// A Resumption says how a thread is to go on.
type Resumption struct {
	// Add is added to the thread's limits.
	Add Limits
	// Text, if set, is posted first, so that the next to speak sees it.
	Text string
	// Context becomes that turn's [Turn.Context].
	Context string
	// Reopen allows the thread to be a resolved one.
	Reopen bool
	// Worker, if set, holds the thread. It is the ID of a [Presence].
	Worker string
	// Priced names those of the project's members for whom [Agent.Unpriced] no longer holds.
	Priced []string
	// AllowTestChanges accepts, from now on, a check that passes only with changed tests.
	AllowTestChanges bool
}

// Resume opens a paused or stopped thread. It returns [ErrLimit] if the thread would end again at once.
func (c *Client) Resume(ctx context.Context, thread, as string, r Resumption) (Record, error) {
	return c.send(ctx, verbResume, resumeCommand{
		envelope: c.envelope(thread, as), Add: r.Add, Text: c.RedactAs(as, r.Text), Context: c.RedactAs(as, r.Context), Reopen: r.Reopen, Worker: r.Worker,
		Priced: r.Priced, AllowTestChanges: r.AllowTestChanges,
	})
}
