// Package plans schedules a backlog of tasks, and decides when each one lands on a branch.
//
// A plan is a pure state machine beside that of threads. The coordinator runs it: a command gives one
// [Record] or a refusal. A record holds only what has changed, and a [State] is the sum of a plan's records.
// The plan's budget, status and holder are those of a root thread with the plan's id.
//
// The machine reads no files. The worker that holds a plan does what the state asks for, and reports back:
//
//   - For each task that is [Running], it runs the task's thread, and reports with [Holder.Ended].
//   - When [State.Landable] has tasks, it asks for a [Batch], and takes that through its steps.
//   - When the state is [State.Idle], it ends the plan's run with [State.Ending].
//
// Users and agents go through a [Client]. [Coordinate] serves the commands.
package plans
