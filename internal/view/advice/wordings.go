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
	console     string
}

var wordings = map[nextstep.Kind]wording{
	nextstep.Resume: {
		commandLine: "{problem}: `rota thread resume {thread}{one-round}` continues it",
		http:        "{problem}: POST /api/threads/{thread}/resume{one-round} continues it",
		tool:        "{problem}: ask the user to resume it",
		console:     "{problem}: resume it first",
	},
	nextstep.Reopen: {
		commandLine: "{problem}: `rota thread reopen {thread}{one-round}` continues it",
		http:        "{problem}: POST /api/threads/{thread}/resume{one-round} continues it",
		tool:        "{problem}: start another with thread_new, or ask the user to reopen it",
		console:     "{problem}: reopen it first",
	},
	nextstep.ResumeToVerify: {
		commandLine: "{problem}: `rota run --resume {thread}` goes on, and the user can close it with --as user",
		http:        "{problem}: POST /api/threads/{thread}/resume goes on",
		tool:        "{problem}: ask the user to resume or close it",
		console:     "{problem}: resume it to go on",
	},
	nextstep.RaiseLimits: {
		commandLine: "{problem}: add {limits}",
		http:        "{problem}: add {limits} to the request",
		tool:        "{problem}: ask the user to raise its limits",
		console:     "{problem}: give it more {limits}",
	},
	nextstep.AnswerFirst: {
		commandLine: "{problem}: first say something with `rota post {thread} --as user TEXT`",
		http:        `{problem}: first say something, as "text" in the request`,
		tool:        "{problem}: the user must say something first",
		console:     "{problem}: write it a message first",
	},
	nextstep.PauseOtherRun: {
		commandLine: "another `rota run` is serving thread {thread}: let it finish, or take it back with `rota thread pause {thread}`",
		http:        "{problem}: let it finish, or take it back with POST /api/threads/{thread}/pause",
		tool:        "{problem}: let it finish",
		console:     "{problem}: let that finish, or pause the thread",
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
		console:     "choose only one: the suggested pattern, a pattern of your own, or every such call",
	},
	nextstep.ApproveOnce: {
		commandLine: "{problem}: leave out --session, --pattern, --suggested and --always",
		http:        "{problem}: leave out \"session\", \"pattern\", \"suggested\" and \"always\"",
		console:     "{problem}: approve just this call",
	},
	nextstep.ApproveSession: {
		commandLine: "{problem}: use --session",
		http:        "{problem}: use \"session\"",
		console:     "{problem}: allow every such call in the session instead",
	},
	nextstep.ResumeOrForce: {
		commandLine: "{problem}: `rota run --resume {thread} --rounds 1` goes on, and --force merges anyway",
		http:        "{problem}: POST /api/threads/{thread}/resume goes on, and \"force\" merges anyway",
		console:     "{problem}: resume the thread so that the block is dealt with, or merge anyway from its changes",
	},
	nextstep.MendOrForce: {
		commandLine: "{problem}: mend that, or merge anyway with --force",
		http:        "{problem}: mend that, or merge anyway with \"force\"",
		console:     "{problem}: mend that, or merge anyway from the thread's changes",
	},
	nextstep.MarkConflicts: {
		commandLine: "{problem}\n`rota thread merge {thread} {name} --mark-conflicts` puts both versions into your files, for you to settle",
		http:        `{problem}: "mark_conflicts" in the request puts both versions into the files`,
		console:     "{problem}\nFrom the thread's changes, you can merge with both versions left in your files",
	},
	nextstep.NameWork: {
		commandLine: "{problem}, as in `rota thread merge {thread} {name}`:\n{detail}",
		http:        "{problem}, as \"agent\" in the request:\n{detail}",
		console:     "{problem}:\n{detail}",
	},
	nextstep.PauseFirst: {
		commandLine: "{problem}: let it finish, or `rota thread pause {thread}`",
		http:        "{problem}: let it finish, or POST /api/threads/{thread}/pause",
		console:     "{problem}: let it finish, or pause it",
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
		console:     "{problem}: choose at least one",
	},
	nextstep.AddAgentsOrDropRounds: {
		commandLine: "{problem}: add them with -a, or leave out --rounds",
		http:        `{problem}: list them in "agents", or leave out "rounds"`,
		tool:        "{problem}: list them in agents, or leave out rounds",
		console:     "{problem}: choose some, or leave the rounds empty",
	},
	nextstep.AddVoter: {
		commandLine: "{problem}: name a --judge, or add a read-only member such as -a reviewer=claude",
		http:        `{problem}: name a "judge", or add a read-only member such as "reviewer=claude" to "agents"`,
		tool:        "{problem}: add a read-only member such as reviewer=claude to agents",
		console:     "{problem}: choose a judge, or an agent that only reviews",
	},
	nextstep.NameMembersApart: {
		commandLine: "{problem}: name them apart, as in -a one={name} -a two={name}",
		http:        `{problem}: name them apart, as in "agents": ["one={name}", "two={name}"]`,
		tool:        "{problem}: name them apart, as in one={name} and two={name}",
		console:     "{problem}: name them apart, as in one={name} and two={name}",
	},
	nextstep.IsolateOneProject: {
		commandLine: "--isolate works within one project: leave it out, or the agents of other projects",
		http:        `{problem}: leave out "isolate", or the agents of other projects`,
		tool:        "{problem}: leave out the agents of other projects",
		console:     "{problem}: go without work trees, or without the agents of other projects",
	},
	nextstep.IsolateWriters: {
		commandLine: "--isolate is for agents that may write, and this thread has none",
		http:        `{problem}: leave out "isolate"`,
		console:     "{problem}: go without work trees",
	},
	nextstep.DropSharedLimits: {
		commandLine: "{problem}: leave out --max-tokens, --max-cost and --timeout",
		http:        `{problem}: leave out "max_tokens", "max_cost_usd" and "timeout"`,
		console:     "{problem}: raise the limits there",
	},
	nextstep.UseOwningProject: {
		commandLine: "{problem}: run the command in its folder, or pass --root",
		http:        "{problem}: ask that project's server",
		tool:        "{problem}: thread_list shows those of this project",
		console:     "{problem}: open that project's console",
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
		console:     "{problem}: it is under Plans",
	},
	nextstep.ResumePlan: {
		commandLine: "{problem}: `rota plan run --resume {thread}` continues the plan",
		http:        "{problem}: POST /api/plans/{thread}/resume continues the plan",
		tool:        "{problem}: ask the user to resume the plan",
		console:     "{problem}: resume the plan",
	},
	nextstep.GiveFileAgain: {
		commandLine: "{problem}: look at it and give it again with --{name}, or add --forget {name}",
		http:        "{problem}: put it back as it was, or resume the run in a terminal",
		console:     "{problem}: put it back as it was, or resume the run in a terminal",
	},
	nextstep.PausePlan: {
		commandLine: "{problem}: let it finish, or `rota plan pause {thread}`",
		http:        "{problem}: let it finish, or POST /api/plans/{thread}/pause",
		tool:        "{problem}: let it finish",
		console:     "{problem}: let it finish, or pause the plan",
	},
	nextstep.SeeTask: {
		commandLine: "{problem}: `rota task show {name} --plan {thread}` says what comes next",
		http:        "{problem}: GET /api/plans/{thread}/tasks/{name} says how far it has got",
		console:     "{problem}: the plan's page says how far it has got",
	},
	nextstep.RetryTask: {
		commandLine: "{problem}: `rota task retry {name} --plan {thread} TEXT` gives the task another try, with your words",
		http:        "{problem}: POST /api/plans/{thread}/tasks/{name}/retry gives the task another try, with your \"text\"",
		tool:        "{problem}: ask the user to retry the task",
		console:     "{problem}: retry the task",
	},
	nextstep.SkipTask: {
		commandLine: "{problem}: `rota task skip {name} --plan {thread}` takes it out of the plan",
		http:        "{problem}: POST /api/plans/{thread}/tasks/{name}/skip takes it out of the plan",
		console:     "{problem}: skip the task first",
	},
	nextstep.SeeSessions: {
		commandLine: "{problem}: see `rota sessions`",
		http:        "{problem}: see GET /api/sessions/{thread}",
		tool:        "{problem}: thread_list shows the threads",
		console:     "{problem}: it is under Sessions",
	},
	nextstep.LinkProject: {
		commandLine: "{name} is not a linked project (`rota link` adds one); {detail}",
		http:        "{problem} (GET /api/projects lists the links)",
		tool:        "{problem} (only the user can add a link)",
		console:     "{problem} (Projects lists the links)",
	},
	nextstep.GiveProjectID: {
		commandLine: "{problem}: give the id ({detail}; `rota status` shows them), or set another `name` in one's settings",
		http:        "{problem}: give the id ({detail})",
		tool:        "{problem}: give the id ({detail})",
		console:     "{problem}: give the id ({detail})",
	},
	nextstep.ListNotes: {
		commandLine: "{problem}: `rota keeper list` shows the notes",
		http:        "{problem}: GET /api/keeper lists the notes",
		tool:        "{problem}: keeper_search finds notes",
		console:     "{problem}: Memory lists the notes",
	},
	nextstep.ShowNoteHistory: {
		commandLine: "{problem}: `rota keeper log {name}` shows the revisions",
		http:        "{problem}: GET /api/history/{name} shows the revisions",
		console:     "{problem}: the note's history has the revisions",
	},
	nextstep.ListProjects: {
		commandLine: "{problem}: `rota project list` shows them all",
		http:        "{problem}",
		tool:        "{problem}",
	},
	nextstep.ReplyToQuestion: {
		commandLine: "{problem}: reply with `rota answer {name} TEXT`",
		http:        `{problem}: send "decision": "reply" with a "text"`,
	},
	nextstep.ApproveOrDeny: {
		commandLine: "{problem}: use `rota approve {name}` or `rota deny {name}`",
		http:        `{problem}: send "decision": "approve" or "deny"`,
	},
	nextstep.AnswerOrDecline: {
		commandLine: "{problem}: write one, or decline (`rota deny {name}`)",
		http:        `{problem}: give a "text", or decline with "decision": "deny"`,
		console:     "{problem}: write one, or decline",
	},
	nextstep.RenameOrForce: {
		commandLine: "{problem}: choose another name, or add --force to replace it",
	},
	nextstep.ReplaceStore: {
		commandLine: "{problem}: add --replace to put that store aside, or set another ROTA_HOME",
	},
	nextstep.EmptySharedBus: {
		commandLine: "--replace is for the embedded hub, and {problem}: {detail}",
	},
	nextstep.UpgradeOrStopHub: {
		commandLine: "{problem}: upgrade this one, or end that with its `rota hub stop`",
		http:        "{problem}: have this server upgraded",
		console:     "{problem}: upgrade the rota behind this console, and start it again",
	},
	nextstep.StopHub: {
		commandLine: "{problem}: `rota hub stop` ends it",
	},
	nextstep.GiveHubAddress: {
		commandLine: "to share the hub, give --listen a host and a port, such as 0.0.0.0:4222",
	},
	nextstep.ChooseEncryption: {
		commandLine: "give either --tls-cert and --tls-key, or --allow-unencrypted",
	},
	nextstep.AddTLS: {
		commandLine: "{problem}: add --tls-cert and --tls-key, or --allow-unencrypted on a network that is encrypted already",
	},
	nextstep.FixCertificate: {
		commandLine: "--tls-cert and --tls-key must name a certificate and its key, in PEM: {detail}",
	},
	nextstep.ServeGuestAs: {
		commandLine: "{problem}: in {detail}, run `rota up -a {name} --expose`",
		http:        "{problem}: have {detail} serve it as {name}",
		tool:        "{problem}: tell the user",
		console:     "{problem}: have {detail} serve it as {name} again",
	},
	nextstep.ServeGuest: {
		commandLine: "{problem}: in {detail}, run `rota up -a {name} --expose`, or `rota status` to see its agents' names",
		http:        "{problem}: have {detail} serve and expose it",
		tool:        "{problem}: only the user can start it, in {detail}",
		console:     "{problem}: in {detail}, set agents.{name}.expose to true, and start `rota up`",
	},
	nextstep.LinkBoth: {
		commandLine: "{problem}: run `rota link` in both",
		http:        "{problem}: have the link made in both",
		tool:        "{problem} (only the user can add a link)",
		console:     "{problem}: run `rota link` in both",
	},
	nextstep.ExposeAgent: {
		commandLine: "{problem}: there, set agents.{name}.expose to true, or run `rota up -a {name} --expose`",
		http:        "{problem}: there, set agents.{name}.expose to true",
		tool:        "{problem}: only the user can change that",
		console:     "{problem}: there, set agents.{name}.expose to true",
	},
	nextstep.DetachCopy: {
		commandLine: "{problem}: run `rota project detach` in it to make it another",
	},
	nextstep.ServeAgent: {
		commandLine: "{problem}: start `rota up -a {name}`",
		http:        "{problem}: GET /api/offering lists those that are",
		console:     "{problem}: choose one that is, or restart rota with {name} among its agents",
	},
	nextstep.PruneAgain: {
		commandLine: "{problem}: run `rota prune` again{detail}",
	},
	nextstep.StartSession: {
		commandLine: "{problem}: start one with `rota PROMPT`",
	},
	nextstep.ContinueThread: {
		commandLine: "{problem}: continue it with `rota run --resume {thread}`",
	},
	nextstep.PostInstead: {
		commandLine: "{problem}: `rota post` adds to it",
	},
	nextstep.StartThread: {
		commandLine: "{problem}: start one with `rota run TASK`, or see `rota thread list`",
	},
	nextstep.DropProvider: {
		commandLine: "--provider and --base-url are for native agents, and {detail}: leave them out, or leave out -a",
	},
	nextstep.TryDemo: {
		commandLine: "{problem}\nTo see rota at work without any of them, run `rota demo`",
	},
	nextstep.NameRolesAgent: {
		commandLine: "--role {detail} names no agent: write --role NAME=TEXT",
	},
	nextstep.RunGuestInThread: {
		commandLine: "{problem}: use rota run -a {name}",
	},
	nextstep.AddTeam: {
		commandLine: "--team: {problem}; add one, as in `rota config set --workspace teams.review.agents '[coder, reviewer]'`",
		http:        `"team": {problem}`,
		console:     "{problem}: add one there, under `teams`",
	},
	nextstep.ChooseAgent: {
		commandLine: "{problem}: choose another with -a",
	},
	nextstep.NameAgentsAnew: {
		commandLine: "{problem} with -a",
	},
	nextstep.TakeOverFiles: {
		commandLine: "{problem}: use one bus for a checkout, or run `rota sync --take-over` to have them follow this one",
		console:     "{problem}: use one bus for a checkout",
	},
	nextstep.FreeDisk: {
		commandLine: "{problem}: free at least 1 MiB there, or remove old threads with `rota prune`",
		http:        "{problem}: free at least 1 MiB there, or have old threads pruned",
		tool:        "{problem}: ask the user to make room",
		console:     "{problem}: free at least 1 MiB there, or remove old threads with `rota prune`",
	},
	nextstep.OverwriteOrKeep: {
		commandLine: "{problem}\nNothing was changed: --yes overwrites them, and keeps a copy. --keep PATH leaves one as it is",
		http:        `{problem}. Nothing was changed: "overwrite" overwrites them, and keeps a copy`,
		console:     "{problem}. Nothing was changed",
	},
	nextstep.BringBackOrForget: {
		commandLine: "{problem}\nNothing was changed, and the step is kept: undo it when they are back. --yes counts it as undone",
		http:        `{problem}. Nothing was changed, and the step is kept: undo it when they are back. "overwrite" counts it as undone`,
		console:     "{problem}. Nothing was changed, and the step is kept: undo it when they are back",
	},
	nextstep.RestartHub: {
		commandLine: "{problem}. The hub is older than this rota: end it with `rota hub stop`, or upgrade it where it runs",
		http:        "{problem}. The hub is older than this server: have it restarted or upgraded",
		tool:        "{problem}. The hub is older than this rota: ask the user to restart it",
		console:     "{problem}. The hub is older than this rota: end it with `rota hub stop`, and start rota again",
	},
	nextstep.StartCoordinator: {
		commandLine: "{problem}: start one with `rota hub run`",
		http:        "{problem}: have a hub started, and try again",
		tool:        "{problem}: ask the user to start a hub",
		console:     "{problem}: start one with `rota hub run`, and try again",
	},
	nextstep.CheckCoordinator: {
		commandLine: "no coordinator answers on the bus: start one with `rota hub run`; {detail}",
		tool:        "{problem}: tell the user",
	},
	nextstep.MakeRoom: {
		commandLine: "{problem}: raise the limit on the NATS server, or make room with `rota prune`",
		http:        "{problem}: have the limit on the NATS server raised, or old threads pruned",
		tool:        "{problem}: ask the user to make room",
		console:     "{problem}: raise the limit on the NATS server, or make room with `rota prune`",
	},
	nextstep.RestoreOrAcceptLoss: {
		commandLine: "{problem}\nGo back to a backup with `rota restore --replace FILE`, or keep what is left with `rota verify --accept-loss`.",
		http:        "{problem}\nWhoever runs the hub must restore a backup, or accept the loss.",
		tool:        "{problem}\nStop, and tell the user.",
		console:     "{problem}\nIn a terminal, `rota verify` says what can be done.",
	},
	nextstep.FinishRestore: {
		commandLine: "{problem}: wait for it, or run `rota restore FILE` again",
		http:        "{problem}: try again when it has finished",
		tool:        "{problem}: tell the user",
		console:     "{problem}: try again when it has finished",
	},
	nextstep.RestoreStream: {
		commandLine: "{problem}: bring it back, or run `rota restore` on an empty store",
		http:        "{problem}: whoever runs the bus must bring it back, or restore a backup",
		tool:        "{problem}: stop, and tell the user",
		console:     "{problem}: bring it back, or restore a backup",
	},
	nextstep.UseBackupFile: {
		commandLine: "{problem}: `rota backup FILE` writes one, which must stay compressed",
	},
}
