// Package agents puts runners to work in threads. A [Worker] takes the turns that the coordinator grants,
// shows each runner what it has not seen, keeps its session, and submits the reply.
//
// # Running agents
//
//  1. Write a [Roster], which supplies an [Agent] for each attempt at a turn. [Runners] is the simplest:
//     a map from a member's name to its runner. A roster that is also a [Checker] runs the checks.
//  2. Make a worker with [NewWorker], and close it when it has finished.
//  3. To run one thread to its end, put [Worker.ID] in the [threads.Spec], create the thread, and call
//     [Worker.Hold]. To work for all of a project's threads, call [Worker.Serve].
//
// The package's example is a whole program.
//
// # Sessions
//
// Each member of a thread has a session: the transcript of its prompts, tool calls and replies. A reply
// is stored there before it becomes a turn, so a crash in between does not pay for the turn twice.
// [Sessions] lists, reads, imports and deletes them. [Progress] is what a runner is doing right now.
//
// # Where the code is
//
// worker.go starts a job for each grant, turn.go and answer.go run it, and session.go stores its steps.
// briefing.go and prompt.go have what an agent is told.
package agents
