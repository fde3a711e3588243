// Package nextstep names what a caller can do about an error. The low layers attach a [Kind] to
// their errors, in a bus.Advice, and package advice words it for each front.
//
// The values cross the bus, so they must not change.
package nextstep

// A Kind is one sort of advice. Each comment says when it applies, and which fields of the
// bus.Advice are set.
type Kind string

// The kinds of advice.
const (
	// Resume is for when Thread is paused.
	Resume Kind = "resume"
	// Reopen is for when Thread is resolved or stopped.
	Reopen Kind = "reopen"
	// ResumeToVerify is for when Thread must run again to reach its goals, unless the user closes it.
	ResumeToVerify Kind = "resume_to_verify"
	// RaiseLimits is for when Limits leave no room.
	RaiseLimits Kind = "raise_limits"
	// AnswerFirst is for when Thread waits for a message from the user.
	AnswerFirst Kind = "answer_first"
	// PauseOtherRun is for when another run holds Thread.
	PauseOtherRun Kind = "pause_other_run"
	// WaitForTurn is for when the member Name does not hold the floor in Thread.
	WaitForTurn Kind = "wait_for_turn"
	// SpeakAsMember is for when the sender gave no name, and the thread takes turns.
	SpeakAsMember Kind = "speak_as_member"
	// SpeakAsUser is for when a worker is taking the turn of the member that the sender named.
	SpeakAsUser Kind = "speak_as_user"
	// SpeakAsSelf is for when an agent tried to speak as the user.
	SpeakAsSelf Kind = "speak_as_self"
	// ChooseOneScope is for when an approval names both the session and a pattern, or an empty pattern.
	ChooseOneScope Kind = "choose_one_scope"
	// ApproveOnce is for when a request needs a person every time.
	ApproveOnce Kind = "approve_once"
	// ApproveSession is for when a call has nothing for a pattern to match.
	ApproveSession Kind = "approve_session"
	// ResumeOrForce is for when a block keeps the work of Thread from being merged.
	ResumeOrForce Kind = "resume_or_force"
	// MendOrForce is for when the check speaks against a merge.
	MendOrForce Kind = "mend_or_force"
	// MarkConflicts is for when the work of the agent Name in Thread conflicts with the user's files.
	MarkConflicts Kind = "mark_conflicts"
	// NameWork is for when Thread has the work of several agents, which Detail lists. Name is one of them.
	NameWork Kind = "name_work"
	// PauseFirst is for when Thread is open, and must not be.
	PauseFirst Kind = "pause_first"
	// FixOption is for when the request's option Name has a bad value.
	FixOption Kind = "fix_option"
	// ChooseVerdict is for when a request both asks for a verdict and turns it off.
	ChooseVerdict Kind = "choose_verdict"
	// AddAgents is for when the new thread needs members.
	AddAgents Kind = "add_agents"
	// AddAgentsOrDropRounds is for when a thread without members has no rounds.
	AddAgentsOrDropRounds Kind = "add_agents_or_drop_rounds"
	// AddVoter is for when a verdict needs a judge or a read-only member.
	AddVoter Kind = "add_voter"
	// NameMembersApart is for when two members have one name. Name is their runner.
	NameMembersApart Kind = "name_members_apart"
	// IsolateOneProject is for when work trees were asked for in a thread of several projects.
	IsolateOneProject Kind = "isolate_one_project"
	// IsolateWriters is for when work trees were asked for, and no member may write.
	IsolateWriters Kind = "isolate_writers"
	// DropSharedLimits is for when a child thread cannot have limits on what it shares with its root.
	DropSharedLimits Kind = "drop_shared_limits"
	// UseOwningProject is for when the thread belongs to another project.
	UseOwningProject Kind = "use_owning_project"
	// ThreadPruned is for when Thread was deleted for good.
	ThreadPruned Kind = "thread_pruned"
	// SeeSessions is for when Thread is the id of one agent's session.
	SeeSessions Kind = "see_sessions"
	// StartPlan is for when the project has no plan.
	StartPlan Kind = "start_plan"
	// SeePlan is for when Thread is the id of a plan.
	SeePlan Kind = "see_plan"
	// ResumePlan is for when the plan Thread must run again.
	ResumePlan Kind = "resume_plan"
	// PausePlan is for when the plan Thread is running, and must not be.
	PausePlan Kind = "pause_plan"
	// SeeTask is for when what to do depends on how far the task Name of the plan Thread has got.
	SeeTask Kind = "see_task"
	// RetryTask is for when the task Name of the plan Thread needs another try.
	RetryTask Kind = "retry_task"
	// SkipTask is for when the plan Thread is still working on its task Name, and must not be.
	SkipTask Kind = "skip_task"
	// LinkProject is for when no linked project is called Name, which is in quotes. Detail suggests one that is.
	LinkProject Kind = "link_project"
	// GiveProjectID is for when several projects have one name. Detail has their ids.
	GiveProjectID Kind = "give_project_id"
	// ListNotes is for when no note has the tag.
	ListNotes Kind = "list_notes"
	// ShowNoteHistory is for when the history of the tag Name has the revisions to choose from.
	ShowNoteHistory Kind = "show_note_history"
	// ListProjects is for when a name or an id does not pick one of the projects on the bus.
	ListProjects Kind = "list_projects"
	// OverwriteOrKeep is for an undo that would take back what may be the user's changes.
	OverwriteOrKeep Kind = "overwrite_or_keep"
	// BringBackOrForget is for an undo of changes that are not in the files.
	BringBackOrForget Kind = "bring_back_or_forget"
	// FreeDisk is for when the disk of the hub's store is full.
	FreeDisk Kind = "free_disk"
	// RestartHub is for when the coordinator lacks something that the client knows.
	RestartHub Kind = "restart_hub"
	// StartCoordinator is for when nobody serves commands.
	StartCoordinator Kind = "start_coordinator"
	// CheckCoordinator is for when commands get no answer in time. Detail says what to check.
	CheckCoordinator Kind = "check_coordinator"
	// MakeRoom is for when the bus has reached a storage limit.
	MakeRoom Kind = "make_room"
	// RestoreOrAcceptLoss is for when the store is damaged.
	RestoreOrAcceptLoss Kind = "restore_or_accept_loss"
	// FinishRestore is for when a restore has not come to its end.
	FinishRestore Kind = "finish_restore"
	// RestoreStream is for when a whole stream is gone.
	RestoreStream Kind = "restore_stream"
	// UseBackupFile is for when the file to restore is not a backup.
	UseBackupFile Kind = "use_backup_file"
)

// A Limit is one of the limits of a thread.
type Limit string

// The limits.
const (
	Rounds Limit = "rounds"
	Tokens Limit = "tokens"
	Cost   Limit = "cost"
	Time   Limit = "time"
)
