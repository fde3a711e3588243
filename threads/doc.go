// Package threads keeps conversations between agents in order: who speaks next, what they may spend,
// and when the work is done. docs/glossary.md explains the words that it uses.
//
// # Running a thread
//
//  1. Run [Coordinate] on a [bus.Conn]. The coordinator is the only writer of threads. Several may run:
//     one leads, and the others stand by.
//  2. Make a [Client] for your [Project] with [NewClient].
//  3. Start a thread with [Client.Create]. The [Spec] names its agents, its [Policy], its [Limits], and the
//     checks and verdicts that must hold before it is resolved.
//  4. Have a worker take the turns. Package agents has one that is ready to use.
//  5. Read with [Client.Turns], or watch with [Client.Follow]. Steer with [Client.Post], [Client.Pause],
//     [Client.Resume], [Client.Resolve] and [Client.Stop].
//
// Every command stores one [Record]: what happened, and the whole [State] after it. A thread's latest
// record is its head. Commands are sent again until they are answered, and take effect once.
//
// When a thread has ended, [State.Verified] says whether its result can be relied on, and
// [State.Shortcoming] says what is missing.
//
// # Writing a worker
//
// The coordinator gives a member the right to speak as a [Grant] in the state. Call [Client.Attend] to get
// a [Presence], and [Presence.Take] to turn a grant into a [Floor]. Call [Floor.Admit] before each model
// call, and finish with [Floor.Reply] or [Floor.Fail]. A worker that stops answering loses its grants.
//
// # Errors
//
// A refusal is a [*bus.Error]. Test it with errors.Is against [ErrOutOfTurn], [ErrNotOpen], [ErrLimit] and
// the like, or [bus.ErrInvalid] and [bus.ErrNotFound]. Its text may change.
//
// # Where the code is
//
// machine.go is the state machine, which reads no clock and does no I/O. The command_*.go files apply
// commands, advance.go decides what comes next, and each policy_*.go file is one policy. ledger.go stores
// the result, coordinator.go serves it on the bus, and watch.go notices deadlines and lost workers.
package threads
