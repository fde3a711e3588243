package bus

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// A Topic names stored records: one subject that can be written, or a set that can only be read.
type Topic struct {
	stream  *streamSpec
	subject string
	// fence is the set whose last record an append must follow, if that is wider than subject.
	fence      string
	ttl        time.Duration
	evenIfFull bool
}

const (
	logPrefix     = "rota.log."
	threadPrefix  = logPrefix + "thread."
	planPrefix    = logPrefix + "plan."
	notePrefix    = logPrefix + "note."
	tickPrefix    = logPrefix + "tick."
	handoffPrefix = logPrefix + "handoff."
	sessionPrefix = "rota.session."
	callPrefix    = "rota.call."
	askPrefix     = "rota.state.ask."
	cursorPrefix  = "rota.state.cursor."
	keyPrefix     = "rota.state.key."
	purgedPrefix  = "rota.state.purged."
)

// echoOf is the subject on which the server announces that it has stored a record.
func echoOf(subject string) string { return "rota.stored." + strings.TrimPrefix(subject, "rota.") }

// Holds reports whether a record belongs to the topic.
func (t Topic) Holds(e Entry) bool {
	have := strings.Split(e.subject, ".")
	want := strings.Split(t.subject, ".")
	for i, token := range want {
		if i == len(have) || (token != have[i] && token != "*") {
			return token == ">" && i < len(have)
		}
	}
	return len(have) == len(want)
}

// Thread returns the ids of the root and of the thread that a record belongs to. They are empty for any other
// record. It is exported for rota's own packages only.
func (e Entry) Thread() (root, id string) {
	if ids, isThreads := strings.CutPrefix(e.subject, threadPrefix); isThreads {
		root, id, _ = strings.Cut(ids, ".")
	}
	return root, id
}

// Events is the records of all threads and notes, in the one order that their sequences give.
func Events() Topic { return Topic{stream: eventStream, subject: logPrefix + ">"} }

// Thread is the records of one thread. Its fence covers all threads with the same root.
func Thread(root, id string) Topic {
	return Topic{stream: eventStream, subject: threadPrefix + tokens(root, id), fence: Family(root).subject}
}

// Family is the records of a root thread and its descendants.
func Family(root string) Topic {
	return Topic{stream: eventStream, subject: threadPrefix + tokens(root) + ".*"}
}

// ThreadOfAnyRoot is the records of a thread whose root is not known. It is slower than [Thread].
func ThreadOfAnyRoot(id string) Topic {
	return Topic{stream: eventStream, subject: threadPrefix + "*." + tokens(id)}
}

// Threads is the records of every thread.
func Threads() Topic { return Topic{stream: eventStream, subject: threadPrefix + ">"} }

// Plan is the records of one of a project's plans.
func Plan(project, id string) Topic {
	return Topic{stream: eventStream, subject: planPrefix + tokens(project, id)}
}

// Plans is [Plan] for all of a project's.
func Plans(project string) Topic {
	return Topic{stream: eventStream, subject: planPrefix + tokens(project) + ".*"}
}

// Ticks is the changes to the checkboxes in a thread's turns.
func Ticks(thread string) Topic {
	return Topic{stream: eventStream, subject: tickPrefix + tokens(thread)}
}

// AllTicks is [Ticks] for every thread.
func AllTicks() Topic { return Topic{stream: eventStream, subject: tickPrefix + ">"} }

// SessionNote is the announcement of one of a project's session notes.
func SessionNote(project, file string) Topic {
	return Topic{stream: eventStream, subject: handoffPrefix + tokens(project, file)}
}

// SessionNotes is [SessionNote] for all of a project's.
func SessionNotes(project string) Topic {
	return Topic{stream: eventStream, subject: handoffPrefix + tokens(project) + ".*"}
}

// Note is the changes to one of a project's Keeper notes, whose tag has these levels.
func Note(project string, levels []string) Topic {
	return Topic{stream: eventStream, subject: notePrefix + tokens(project) + "." + tokens(levels...)}
}

// Notes is the changes to the notes below these levels, or to all of a project's if there are none.
func Notes(project string, levels ...string) Topic {
	return Topic{stream: eventStream, subject: notePrefix + tokens(append([]string{project}, levels...)...) + ".>"}
}

// Session is the transcript of one agent's session.
func Session(project, id string) Topic {
	return Topic{stream: sessionStream, subject: sessionPrefix + tokens(project, id)}
}

// ToolCall is the journal of one tool call that has effects.
func ToolCall(session, key string) Topic {
	return Topic{stream: sessionStream, subject: callPrefix + tokens(session, key)}
}

// ToolCalls is the journals of all of a session's tool calls.
func ToolCalls(session string) Topic {
	return Topic{stream: sessionStream, subject: callPrefix + tokens(session) + ".*"}
}

// Cursor is how far the reader with this name has got in scope. Only its latest record is kept.
func Cursor(scope, name string) Topic {
	return Topic{stream: stateStream, subject: cursorPrefix + tokens(scope, name)}
}

// Cursors is [Cursor] for every name in scope.
func Cursors(scope string) Topic {
	return Topic{stream: stateStream, subject: cursorPrefix + tokens(scope) + ".*"}
}

// CursorsOf is [Cursor] for every scope.
func CursorsOf(name string) Topic {
	return Topic{stream: stateStream, subject: cursorPrefix + "*." + tokens(name)}
}

// Inbox is how far a live agent has looked through a project's threads. Only its latest record is kept.
func Inbox(project, agent string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.inbox." + tokens(project, agent)}
}

// Inboxes is [Inbox] for all of a project's live agents.
func Inboxes(project string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.inbox." + tokens(project) + ".*"}
}

// Served names an agent that a project's `rota up` has served. Only its latest record is kept.
func Served(project, agent string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.served." + tokens(project, agent)}
}

// AllServed is [Served] for all of a project's agents.
func AllServed(project string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.served." + tokens(project) + ".*"}
}

// SessionFact is one named fact about a session. Only its latest record is kept.
func SessionFact(session, name string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.session." + tokens(session, name)}
}

// SessionFacts is all the facts about a session.
func SessionFacts(session string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.session." + tokens(session) + ".*"}
}

// Ask is a request to a person, and then its answer. Only its latest record is kept: for ttl, or
// for ever if that is zero.
func Ask(project, id string, ttl time.Duration) Topic {
	return Topic{stream: stateStream, subject: askPrefix + tokens(project, id), ttl: ttl}
}

// Asks is all of a project's requests to a person.
func Asks(project string) Topic {
	return Topic{stream: stateStream, subject: askPrefix + tokens(project) + ".*"}
}

// CommandKey remembers that a command was applied to a thread: for ttl, or for ever if that is zero.
func CommandKey(thread, key string, ttl time.Duration) Topic {
	return Topic{stream: stateStream, subject: keyPrefix + tokens(thread, key), ttl: ttl}
}

// CommandKeys is all of a thread's.
func CommandKeys(thread string) Topic {
	return Topic{stream: stateStream, subject: keyPrefix + tokens(thread) + ".*"}
}

// Project describes a project to the others. Only its latest record is kept.
func Project(id string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.project." + tokens(id)}
}

// Projects is [Project] for all of them.
func Projects() Topic { return Topic{stream: stateStream, subject: "rota.state.project.*"} }

// Link is one project's half of its link with another. Only its latest record is kept.
func Link(from, to string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.link." + tokens(from, to)}
}

// Links is a project's halves of all its links.
func Links(from string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.link." + tokens(from) + ".*"}
}

// SharedContext is the routes, types and schemas that a project shows to those it is linked with.
func SharedContext(project string) Topic {
	return Topic{stream: sessionStream, subject: "rota.context." + tokens(project)}
}

// Claims is the leases on the paths of one checkout of a project. Only its latest record is kept.
func Claims(project, checkout string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.claims." + tokens(project, checkout)}
}

// Loss is the user's acceptance of the [Finding] with this key. Only its latest record is kept.
func Loss(key string) Topic {
	return Topic{stream: stateStream, subject: "rota.state.loss." + tokens(key)}
}

// purged holds the sequence below which records behind a fence were deleted on purpose.
func purged(fence string) Topic {
	return Topic{stream: stateStream, subject: purgedPrefix + tokens(fence)}
}

func lease(name string) Topic {
	return Topic{stream: leaseStream, subject: "rota.lease." + tokens(name)}
}

// tokens joins names into subject tokens. A name that is not plainly safe is hashed, since NATS
// would take its dots, spaces and wildcards as syntax.
func tokens(names ...string) string {
	safe := make([]string, len(names))
	for i, name := range names {
		if name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == "" {
			safe[i] = name
			continue
		}
		sum := sha256.Sum256([]byte(name))
		safe[i] = "=" + hex.EncodeToString(sum[:16])
	}
	return strings.Join(safe, ".")
}
