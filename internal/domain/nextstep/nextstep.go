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
	// GiveFileAgain is for when a run has stored a file as its option Name, and that file is no longer what the user gave.
	GiveFileAgain Kind = "give_file_again"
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
	// ReplyToQuestion is for when the request Name is a question, and was approved.
	ReplyToQuestion Kind = "reply_to_question"
	// ApproveOrDeny is for when the request Name asks for approval, and was given a reply.
	ApproveOrDeny Kind = "approve_or_deny"
	// AnswerOrDecline is for when the answer to the question Name is empty.
	AnswerOrDecline Kind = "answer_or_decline"
	// RenameOrForce is for when a backup would replace a file.
	RenameOrForce Kind = "rename_or_force"
	// ReplaceStore is for when a restore finds records in the hub.
	ReplaceStore Kind = "replace_store"
	// EmptySharedBus is for when a restore was to replace what a shared bus has. Detail says how to empty that.
	EmptySharedBus Kind = "empty_shared_bus"
	// UpgradeOrStopHub is for when the hub is newer than the client.
	UpgradeOrStopHub Kind = "upgrade_or_stop_hub"
	// StopHub is for when a hub is in the way of another.
	StopHub Kind = "stop_hub"
	// GiveHubAddress is for when a shared hub has no address to listen on.
	GiveHubAddress Kind = "give_hub_address"
	// ChooseEncryption is for when a shared hub was both to use TLS and to go without.
	ChooseEncryption Kind = "choose_encryption"
	// AddTLS is for when a shared hub has no certificate.
	AddTLS Kind = "add_tls"
	// FixCertificate is for when a shared hub's certificate cannot be read. Detail says why.
	FixCertificate Kind = "fix_certificate"
	// ServeGuestAs is for when the project Detail must serve an agent as Name, which has the form NAME=RUNNER.
	ServeGuestAs Kind = "serve_guest_as"
	// ServeGuest is for when the project Detail does not serve its agent Name.
	ServeGuest Kind = "serve_guest"
	// LinkBoth is for when only one of two projects has agreed to their link.
	LinkBoth Kind = "link_both"
	// ExposeAgent is for when another project keeps its agent Name to itself.
	ExposeAgent Kind = "expose_agent"
	// DetachCopy is for when a folder is a copy of a project's.
	DetachCopy Kind = "detach_copy"
	// ServeAgent is for when a console does not serve an agent. Name has the form NAME=RUNNER.
	ServeAgent Kind = "serve_agent"
	// PruneAgain is for when a prune has left something. Detail, if set, says when to repeat it or what for.
	PruneAgain Kind = "prune_again"
	// StartSession is for when the project has no session.
	StartSession Kind = "start_session"
	// ContinueThread is for when a session goes on only with its Thread.
	ContinueThread Kind = "continue_thread"
	// PostInstead is for when a thread has no agents.
	PostInstead Kind = "post_instead"
	// StartThread is for when the project has no thread with work left.
	StartThread Kind = "start_thread"
	// DropProvider is for when a provider was chosen for an agent that is not native.
	DropProvider Kind = "drop_provider"
	// TryDemo is for when there is no agent to run.
	TryDemo Kind = "try_demo"
	// NameRolesAgent is for when the role Detail is for nobody.
	NameRolesAgent Kind = "name_roles_agent"
	// RunGuestInThread is for when the agent Name of another project was to work by itself.
	RunGuestInThread Kind = "run_guest_in_thread"
	// AddTeam is for when a team was named, and the settings have none.
	AddTeam Kind = "add_team"
	// ChooseAgent is for when the agent that was named cannot do the work.
	ChooseAgent Kind = "choose_agent"
	// NameAgentsAnew is for when a fork was to change members that it has not named.
	NameAgentsAnew Kind = "name_agents_anew"
	// TakeOverFiles is for when a checkout's files follow another bus.
	TakeOverFiles Kind = "take_over_files"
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
