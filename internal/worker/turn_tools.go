package worker

import (
	"context"
	"os"
	"slices"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/teamtools"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// openTools lets the turn's calls through the gate, until the turn ends.
func (t *turn) openTools(ctx context.Context) error {
	access := accessOf(t.member)
	if access == noGate {
		return nil
	}
	inPlan, err := t.Ops.Plans.TakesProposals(ctx, t.thread)
	if err != nil {
		return err
	}
	guard := &fileGuard{turn: t, background: proc.NewBackground(ctx)}
	scope := tools.Scope{
		Floor: t.Floor, Session: t.Session, Approval: t.member.Approval, Allow: t.member.Allow,
		Toolset: t.workdir.tools.Toolset, Shared: access == allTools, Check: t.Checkouts.TrustedCheck(t.thread),
		Env:     append(t.settings.KeylessEnvironment(t.workdir.dir, t.member.Env), t.Env...),
		Denied:  func(call string, why threads.Refusal) { t.recordDenial(ctx, call, why) },
		Claimed: guard.checkClaims, Checkpoint: guard.beginStep, Background: guard.background,
	}
	if t.workdir.sandbox.Confines() {
		scope.Env = append(scope.Env, t.turnBus...)
	}
	if !t.settings.Private {
		scope.Own = t.speaker().Tools()
	}
	if inPlan {
		planner := teamtools.Planner{Name: t.Floor.Member.Name, Plan: t.thread.Task.Plan, Plans: t.Ops.Plans.Under(t.Floor.Grant.ID)}
		scope.Own = append(scope.Own, planner.Tools()...)
	}
	if !t.thread.Solo {
		signals := &teamtools.Signals{Thread: t.thread}
		scope.Own = append(scope.Own, signals.Tool())
		t.agent.Signals = signals.Take
	}
	client, shut := t.gate.Open(ctx, scope)
	t.atEnd(guard.close)
	t.atEnd(shut)
	t.agent.Gate = client
	if access == allTools {
		t.agent.Context = markdown.Paragraphs(t.agent.Context, t.workdir.tools.servers.Instructions())
	}
	if access != permitsOnly {
		t.agent.Tools = client
	}
	if access == teamTools && t.member.Tools != config.ToolsFence {
		t.agent.MCP = t.mcpServer(slices.Concat(t.LastingEnv, t.turnBus), tools.Names(scope.Own))
	}
	return nil
}

func (t *turn) speaker() teamtools.Speaker {
	speaker := teamtools.Speaker{
		Name: t.Floor.Member.Name, Threads: t.Ops.Threads.Under(t.Floor.Grant.ID), Notes: t.Ops.Notes,
		Contexts: t.Links.Contexts,
	}
	if !t.thread.Solo {
		speaker.Thread = t.thread.ID
	}
	// A claim made in a session of one agent belongs to no thread, so that its next session can renew it.
	speaker.Claims = ops.ClaimsOn(t.Checkouts.Claims(t.workdir.dir, speaker.Thread))
	return speaker
}

// recordDenial tells the thread of a refused call. The call is refused either way, so trouble is only a notice.
func (t *turn) recordDenial(ctx context.Context, call string, why threads.Refusal) {
	// A model may repeat a refused call without end, but each answer of the user's is news.
	if _, told := t.denied.LoadOrStore(call, true); told && !why.ByUser {
		return
	}
	ctx, cancel := grace.After(ctx)
	defer cancel()
	if err := t.Floor.Denied(ctx, call, why); err != nil {
		t.denied.Delete(call)
		t.Notify("a call that was denied is not recorded in the thread: " + err.Error())
	}
}

// mcpServer is how a vendor CLI starts `rota mcp` for a session, or nil if no other process can reach the bus.
func (w *Worker) mcpServer(lastingEnv, toolNames []string) *runners.MCPServer {
	self, err := os.Executable()
	if err != nil || w.settings.Private {
		return nil
	}
	server := &runners.MCPServer{Command: []string{self, "mcp", "--root", w.settings.Root}, Env: append(lastingEnv, "ROTA_HOME="+string(w.settings.Home)), Tools: toolNames}
	if w.settings.ConfigFile != "" {
		server.Command = append(server.Command, "--config", w.settings.ConfigFile)
	}
	// These decide which settings it reads, and some CLIs pass on nothing else.
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "ROTA_TRUST"} {
		if value, set := os.LookupEnv(name); set {
			server.Env = append(server.Env, name+"="+value)
		}
	}
	return server
}
