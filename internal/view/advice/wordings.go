package advice

import "github.com/rota-agents/rota/internal/domain/nextstep"

// A wording has one template for each front. A front without a template shows the error's own
// message, since its callers can do nothing about it.
//
// In a template, {problem} is that message. {thread}, {name}, {detail} and {limits} are the fields of
// the bus.Advice, and {one-round} is how to add a round, if the rounds are used up.
type wording struct {
	commandLine string
	http        string
	tool        string
}

var wordings = map[nextstep.Kind]wording{
	nextstep.Resume: {
		commandLine: "{problem}: `rota thread resume {thread}{one-round}` continues it",
		http:        "{problem}: POST /api/threads/{thread}/resume{one-round} continues it",
		tool:        "{problem}: ask the user to resume it",
	},
	nextstep.Reopen: {
		commandLine: "{problem}: `rota thread reopen {thread}{one-round}` continues it",
		http:        "{problem}: POST /api/threads/{thread}/resume{one-round} continues it",
		tool:        "{problem}: start another with thread_new, or ask the user to reopen it",
	},
	nextstep.ResumeToVerify: {
		commandLine: "{problem}: `rota run --resume {thread}` goes on, and the user can close it with --as user",
		http:        "{problem}: POST /api/threads/{thread}/resume goes on",
		tool:        "{problem}: ask the user to resume or close it",
	},
	nextstep.RaiseLimits: {
		commandLine: "{problem}: add {limits}",
		http:        "{problem}: add {limits} to the request",
		tool:        "{problem}: ask the user to raise its limits",
	},
	nextstep.AnswerFirst: {
		commandLine: "{problem}: first say something with `rota post {thread} --as user TEXT`",
		http:        `{problem}: first say something, as "text" in the request`,
		tool:        "{problem}: the user must say something first",
	},
	nextstep.PauseOtherRun: {
		commandLine: "another `rota run` is serving thread {thread}: let it finish, or take it back with `rota thread pause {thread}`",
		http:        "{problem}: let it finish, or take it back with POST /api/threads/{thread}/pause",
		tool:        "{problem}: let it finish",
	},
	nextstep.WaitForTurn: {
		commandLine: "{problem}; `rota wait {thread} --as {name}` blocks until it is",
		http:        "{problem}; GET /api/events tells when it is",
		tool:        "{problem}; thread_wait with thread={thread} returns when it is",
	},
	nextstep.SpeakAsMember: {
		commandLine: "{problem}: pass --as NAME for a member, or --as user",
		tool:        "{problem}: only its members can post there, so start another with thread_new",
	},
	nextstep.SpeakAsUser: {
		commandLine: "{problem}: pass --as user to speak now",
		tool:        "{problem}: wait for it with thread_wait",
	},
	nextstep.SpeakAsSelf: {
		commandLine: "{problem}: leave out --as",
	},
	nextstep.ChooseOneScope: {
		commandLine: "give only one of --session, --suggested and --pattern with a glob; --always goes with the last two",
		http:        "give only one of \"session\", \"suggested\" and \"pattern\" with a glob; \"always\" goes with the last two",
	},
	nextstep.ApproveOnce: {
		commandLine: "{problem}: leave out --session, --pattern, --suggested and --always",
		http:        "{problem}: leave out \"session\", \"pattern\", \"suggested\" and \"always\"",
	},
	nextstep.ApproveSession: {
		commandLine: "{problem}: use --session",
		http:        "{problem}: use \"session\"",
	},
	nextstep.ResumeOrForce: {
		commandLine: "{problem}: `rota run --resume {thread} --rounds 1` goes on, and --force merges anyway",
		http:        "{problem}: POST /api/threads/{thread}/resume goes on, and \"force\" merges anyway",
	},
	nextstep.MendOrForce: {
		commandLine: "{problem}: mend that, or merge anyway with --force",
		http:        "{problem}: mend that, or merge anyway with \"force\"",
	},
	nextstep.MarkConflicts: {
		commandLine: "{problem}\n`rota thread merge {thread} {name} --mark-conflicts` puts both versions into your files, for you to settle",
		http:        `{problem}: "mark_conflicts" in the request puts both versions into the files`,
	},
	nextstep.NameWork: {
		commandLine: "{problem}, as in `rota thread merge {thread} {name}`:\n{detail}",
		http:        "{problem}, as \"agent\" in the request:\n{detail}",
	},
	nextstep.PauseFirst: {
		commandLine: "{problem}: let it finish, or `rota thread pause {thread}`",
		http:        "{problem}: let it finish, or POST /api/threads/{thread}/pause",
	},
	nextstep.FixOption: {
		commandLine: "--{name}: {problem}",
		http:        `"{name}": {problem}`,
	},
	nextstep.ChooseVerdict: {
		commandLine: "give either --verdict or --no-verdict",
		http:        `give either "verdict" or "no_verdict"`,
	},
	nextstep.AddAgents: {
		commandLine: "{problem}: add them with -a",
		http:        `{problem}: list them in "agents"`,
		tool:        "{problem}: list them in agents",
	},
	nextstep.AddAgentsOrDropRounds: {
		commandLine: "{problem}: add them with -a, or leave out --rounds",
		http:        `{problem}: list them in "agents", or leave out "rounds"`,
		tool:        "{problem}: list them in agents, or leave out rounds",
	},
	nextstep.AddVoter: {
		commandLine: "{problem}: name a --judge, or add a read-only member such as -a reviewer=claude",
		http:        `{problem}: name a "judge", or add a read-only member such as "reviewer=claude" to "agents"`,
		tool:        "{problem}: add a read-only member such as reviewer=claude to agents",
	},
	nextstep.NameMembersApart: {
		commandLine: "{problem}: name them apart, as in -a one={name} -a two={name}",
		http:        `{problem}: name them apart, as in "agents": ["one={name}", "two={name}"]`,
		tool:        "{problem}: name them apart, as in one={name} and two={name}",
	},
	nextstep.IsolateOneProject: {
		commandLine: "--isolate works within one project: leave it out, or the agents of other projects",
		http:        `{problem}: leave out "isolate", or the agents of other projects`,
		tool:        "{problem}: leave out the agents of other projects",
	},
	nextstep.IsolateWriters: {
		commandLine: "--isolate is for agents that may write, and this thread has none",
		http:        `{problem}: leave out "isolate"`,
	},
	nextstep.DropSharedLimits: {
		commandLine: "{problem}: leave out --max-tokens, --max-cost and --timeout",
		http:        `{problem}: leave out "max_tokens", "max_cost_usd" and "timeout"`,
	},
	nextstep.UseOwningProject: {
		commandLine: "{problem}: run the command in its folder, or pass --root",
		http:        "{problem}: ask that project's server",
		tool:        "{problem}: thread_list shows those of this project",
	},
	nextstep.ThreadPruned: {
		commandLine: "thread {thread} was removed by `rota prune`",
		tool:        "{problem}: thread_list shows those that are left",
	},
	nextstep.StartPlan: {
		commandLine: "{problem}: start one with `rota plan run FILE`",
	},
	nextstep.SeePlan: {
		commandLine: "{problem}: see `rota plan show {thread}`",
		http:        "{problem}: GET /api/plans/{thread} has it",
	},
	nextstep.ResumePlan: {
		commandLine: "{problem}: `rota plan run --resume {thread}` continues the plan",
		http:        "{problem}: POST /api/plans/{thread}/resume continues the plan",
		tool:        "{problem}: ask the user to resume the plan",
	},
	nextstep.PausePlan: {
		commandLine: "{problem}: let it finish, or `rota plan pause {thread}`",
		http:        "{problem}: let it finish, or POST /api/plans/{thread}/pause",
		tool:        "{problem}: let it finish",
	},
	nextstep.SeeTask: {
		commandLine: "{problem}: `rota task show {name} --plan {thread}` says what comes next",
		http:        "{problem}: GET /api/plans/{thread}/tasks/{name} says how far it has got",
	},
	nextstep.RetryTask: {
		commandLine: "{problem}: `rota task retry {name} --plan {thread} TEXT` gives the task another try, with your words",
		http:        "{problem}: POST /api/plans/{thread}/tasks/{name}/retry gives the task another try, with your \"text\"",
		tool:        "{problem}: ask the user to retry the task",
	},
	nextstep.SkipTask: {
		commandLine: "{problem}: `rota task skip {name} --plan {thread}` takes it out of the plan",
		http:        "{problem}: POST /api/plans/{thread}/tasks/{name}/skip takes it out of the plan",
	},
	nextstep.SeeSessions: {
		commandLine: "{problem}: see `rota sessions`",
		http:        "{problem}: see GET /api/sessions/{thread}",
		tool:        "{problem}: thread_list shows the threads",
	},
	nextstep.LinkProject: {
		commandLine: "{name} is not a linked project (`rota link` adds one); {detail}",
		http:        "{problem} (GET /api/projects lists the links)",
		tool:        "{problem} (only the user can add a link)",
	},
	nextstep.GiveProjectID: {
		commandLine: "{problem}: give the id ({detail}; `rota status` shows them), or set another `name` in one's settings",
		http:        "{problem}: give the id ({detail})",
		tool:        "{problem}: give the id ({detail})",
	},
	nextstep.ListNotes: {
		commandLine: "{problem}: `rota keeper list` shows the notes",
		http:        "{problem}: GET /api/keeper lists the notes",
		tool:        "{problem}: keeper_search finds notes",
	},
	nextstep.ShowNoteHistory: {
		commandLine: "{problem}: `rota keeper log {name}` shows the revisions",
		http:        "{problem}: GET /api/history/{name} shows the revisions",
	},
	nextstep.ListProjects: {
		commandLine: "{problem}: `rota project list` shows them all",
		http:        "{problem}",
		tool:        "{problem}",
	},
	nextstep.FreeDisk: {
		commandLine: "{problem}: free at least 1 MiB there, or remove old threads with `rota prune`",
		http:        "{problem}: free at least 1 MiB there, or have old threads pruned",
		tool:        "{problem}: ask the user to make room",
	},
	nextstep.OverwriteOrKeep: {
		commandLine: "{problem}\nNothing was changed: --yes overwrites them, and keeps a copy. --keep PATH leaves one as it is",
		http:        `{problem}. Nothing was changed: "overwrite" overwrites them, and keeps a copy`,
	},
	nextstep.BringBackOrForget: {
		commandLine: "{problem}\nNothing was changed, and the step is kept: undo it when they are back. --yes counts it as undone",
		http:        `{problem}. Nothing was changed, and the step is kept: undo it when they are back. "overwrite" counts it as undone`,
	},
	nextstep.RestartHub: {
		commandLine: "{problem}. The hub is older than this rota: end it with `rota hub stop`, or upgrade it where it runs",
		http:        "{problem}. The hub is older than this server: have it restarted or upgraded",
		tool:        "{problem}. The hub is older than this rota: ask the user to restart it",
	},
	nextstep.StartCoordinator: {
		commandLine: "{problem}: start one with `rota hub run`",
		http:        "{problem}: have a hub started, and try again",
		tool:        "{problem}: ask the user to start a hub",
	},
	nextstep.CheckCoordinator: {
		commandLine: "no coordinator answers on the bus: start one with `rota hub run`; {detail}",
		tool:        "{problem}: tell the user",
	},
	nextstep.MakeRoom: {
		commandLine: "{problem}: raise the limit on the NATS server, or make room with `rota prune`",
		http:        "{problem}: have the limit on the NATS server raised, or old threads pruned",
		tool:        "{problem}: ask the user to make room",
	},
	nextstep.RestoreOrAcceptLoss: {
		commandLine: "{problem}\nGo back to a backup with `rota restore --replace FILE`, or keep what is left with `rota verify --accept-loss`.",
		http:        "{problem}\nWhoever runs the hub must restore a backup, or accept the loss.",
		tool:        "{problem}\nStop, and tell the user.",
	},
	nextstep.FinishRestore: {
		commandLine: "{problem}: wait for it, or run `rota restore FILE` again",
		http:        "{problem}: try again when it has finished",
		tool:        "{problem}: tell the user",
	},
	nextstep.RestoreStream: {
		commandLine: "{problem}: bring it back, or run `rota restore` on an empty store",
		http:        "{problem}: whoever runs the bus must bring it back, or restore a backup",
		tool:        "{problem}: stop, and tell the user",
	},
	nextstep.UseBackupFile: {
		commandLine: "{problem}: `rota backup FILE` writes one, which must stay compressed",
	},
}
