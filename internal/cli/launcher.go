package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/daemon"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/threads"
)

// launchVerb is the hidden command that does what a launcher has ordered.
const launchVerb = "launch-order"

// An order is what a launcher wants of a detached run. It goes by stdin, since it may hold secrets.
type order struct {
	// Either Start or Continue is set.
	Start    *ops.StartPlanRequest
	Continue *ops.Continuation
	// Options are those of a new plan, and Settings is the digest of the settings that it must find.
	Options  runs.Options
	Settings [sha256.Size]byte
}

// A launcher starts detached runs with this process's environment. It is an [ops.Launcher].
type launcher struct {
	*cli
	// rights are what a new plan gets.
	rights runs.Options
}

// newLauncher notes the files of MCP servers as they are now, so that no plan starts what an agent has added since.
// A pipe can be read only once, so the options then have its text.
func (c *cli) newLauncher(options *worker.Options) (l launcher, err error) {
	l = launcher{cli: c, rights: runs.Options{Allow: options.Allow, NoMCP: options.NoMCP, MaxTurns: options.MaxTurns, MaxToolCalls: options.MaxToolCalls}}
	for i, argument := range options.MCPConfigs {
		servers := runs.ReadMCPConfig(argument)
		l.rights.MCPConfigs = append(l.rights.MCPConfigs, servers)
		options.MCPConfigs[i] = cmp.Or(servers.Text, argument)
	}
	err = l.rights.SetConfig(c.configFile, c.app.Root)
	return l, err
}

func (l launcher) StartPlan(ctx context.Context, r ops.StartPlanRequest) error {
	for _, servers := range l.rights.MCPConfigs {
		if _, err := servers.Argument(); err != nil && !l.rights.NoMCP {
			return bus.ErrInvalid.With("the MCP servers are in %s, which %v: look at it, and restart rota up", servers.File, err)
		}
	}
	if err := l.rights.CheckConfig(); err != nil && l.rights.Config != "" {
		return bus.ErrInvalid.With("the settings came from %s, which %v: look at it, and restart rota up", l.rights.Config, err)
	}
	digest, err := settingsDigest(l.app.Config, r.Thread.Agents)
	if err != nil {
		return err
	}
	return l.send(ctx, order{Start: &r, Options: l.rights, Settings: digest})
}

func (l launcher) Continue(ctx context.Context, c ops.Continuation) error {
	// A run from another machine has stored nothing here, and only these settings may name its bus.
	if l.configFile != "" && !l.conn.Runs.Has(c.ID) {
		return l.send(ctx, order{Continue: &c}, "--config", l.configFile)
	}
	return l.send(ctx, order{Continue: &c})
}

// settingsDigest covers the settings, and what they make of these agents.
func settingsDigest(settings *config.Config, agents []threads.Agent) (digest [sha256.Size]byte, _ error) {
	parts := []any{settings}
	for _, stored := range agents {
		agent, err := settings.Resolve(stored.Name, stored.Runner, stored.Model)
		if err != nil {
			return digest, err
		}
		parts = append(parts, agent)
	}
	text, err := json.Marshal(parts)
	return sha256.Sum256(text), err
}

// send has a process of its own detach the run. This one may be starting agents, which could inherit the run's socket.
func (l launcher) send(ctx context.Context, o order, flags ...string) error {
	var in, answer, said bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(o); err != nil {
		return err
	}
	command, err := daemon.Command(append([]string{launchVerb, "--root", l.app.Root}, flags...)...)
	if err != nil {
		return err
	}
	command.Stdin = &in
	command.Stdout = &answer
	command.Stderr = &said
	exited, err := daemon.Start(command)
	if err != nil {
		return fmt.Errorf("no run can be started: %w", err)
	}
	var code int
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case code = <-exited:
	}
	var refusal bus.Error
	switch {
	case code == 0:
		return nil
	case json.Unmarshal(answer.Bytes(), &refusal) == nil && refusal.Message != "":
		return &refusal
	}
	return errors.New(strings.TrimSpace("the run has not started\n" + said.String()))
}

func (c *cli) launchOrderCommand() *cobra.Command {
	r := &runCommand{cli: c, format: func() string { return formatText }}
	r.detach = true
	r.isGiven = func(flag string) bool { return flag == "config" && c.configFile != "" }
	return &cobra.Command{
		Use: launchVerb, Hidden: true, Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := onlyForPeople("detach a run, which would outlive its turn"); err != nil {
				return err
			}
			if r.handover == nil {
				// The order is for the detached process, which gets this one's stdin.
				return r.launch(cmd.Context(), nil)
			}
			err := r.obey(cmd.Context())
			if _, isReported := errors.AsType[exit](err); err != nil && !isReported && !r.isHandedOver {
				_ = r.printJSON(r.refusalOf(err))
			}
			return err
		},
	}
}

func (r *runCommand) obey(ctx context.Context) error {
	var o order
	if err := gob.NewDecoder(r.stdin).Decode(&o); err != nil || (o.Start == nil) == (o.Continue == nil) {
		return bus.ErrInvalid.With("%s is not for use by hand", launchVerb)
	}
	r.runFailure = &runFailure{}
	if o.Start != nil {
		r.ofPlans = true
		r.granted = o.Options
		return r.live(ctx, nil, func(ctx context.Context, _ []string) error { return r.startOrdered(ctx, o) })
	}
	c := o.Continue
	r.resume = true
	r.reopen = c.Reopen
	r.ofPlans = c.IsPlan
	r.parallel = c.Parallel
	r.flags.Limits = c.Add
	r.flags.AllowTestChanges = c.AllowTestChanges
	if c.IsPlan {
		return r.live(ctx, []string{c.ID}, r.workOnPlan)
	}
	message := task{words: c.Message, message: ops.Message{Text: c.Message, Context: c.Context}}
	return r.live(ctx, []string{c.ID}, func(ctx context.Context, args []string) error {
		return r.carryOnWith(ctx, args, func(string) (task, error) { return message, nil })
	})
}

func (r *runCommand) startOrdered(ctx context.Context, o order) error {
	a, err := r.open()
	if err != nil {
		return err
	}
	if digest, err := settingsDigest(a.Config, o.Start.Thread.Agents); err != nil || digest != o.Settings {
		return bus.ErrInvalid.With("the settings have changed since rota up read them, so the plan would not be the one that is shown: restart rota up")
	}
	members, err := a.Planner.TeamOfAgents(o.Start.Thread.Agents)
	if err != nil {
		return err
	}
	return r.openNewPlan(ctx, members, *o.Start, r.servePlan)
}

// refusalOf keeps an error's kind and advice, so that the launcher's front can word it in its own way.
func (r *runCommand) refusalOf(err error) bus.Error {
	refusal := bus.Error{Code: "failed", Message: r.redact(err.Error())}
	if coded, isCoded := errors.AsType[*bus.Error](err); isCoded {
		refusal.Code = coded.Code
		refusal.Advice = coded.Advice
	} else if ops.IsUsage(err) {
		refusal.Code = bus.ErrInvalid.Code
	}
	return refusal
}
