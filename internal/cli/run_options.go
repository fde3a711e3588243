package cli

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// A storedFlag is a flag that a run keeps, so that whoever resumes it need not give it again.
type storedFlag struct {
	name string
	// field returns a pointer to the flag's place among the options.
	field func(*runs.Options) any
	// take adds what was given to the options, or replaces what they have.
	take func(r *runCommand, o *runs.Options) error
}

func replacing[T any](name string, field func(*runs.Options) *T, given func(*runCommand) T) storedFlag {
	return storedFlag{name: name, field: func(o *runs.Options) any { return field(o) }, take: func(r *runCommand, o *runs.Options) error {
		*field(o) = given(r)
		return nil
	}}
}

func storedFlags() []storedFlag {
	return []storedFlag{
		{name: "allow", field: func(o *runs.Options) any { return &o.Allow }, take: (*runCommand).takeAllow},
		{name: "mcp-config", field: func(o *runs.Options) any { return &o.MCPConfigs }, take: (*runCommand).takeMCPConfigs},
		replacing("no-mcp", func(o *runs.Options) *bool { return &o.NoMCP }, func(r *runCommand) bool { return r.options.NoMCP }),
		replacing("max-turns", func(o *runs.Options) *int { return &o.MaxTurns }, func(r *runCommand) int { return r.options.MaxTurns }),
		replacing("max-tool-calls", func(o *runs.Options) *int { return &o.MaxToolCalls }, func(r *runCommand) int { return r.options.MaxToolCalls }),
		replacing("wait-approval", func(o *runs.Options) **bool { return &o.WaitApproval }, func(r *runCommand) *bool { return new(r.options.CanPrompt) }),
		replacing("web", func(o *runs.Options) *bool { return &o.Web }, func(r *runCommand) bool { return r.web }),
		{name: "notify", field: func(o *runs.Options) any { return &o.Notify }, take: (*runCommand).takeNotify},
		{name: "config", field: func(o *runs.Options) any { return &o.Config }, take: (*runCommand).takeConfig},
	}
}

func (f storedFlag) value(o *runs.Options) reflect.Value { return reflect.ValueOf(f.field(o)).Elem() }

func (r *runCommand) takeAllow(o *runs.Options) error {
	for _, pattern := range r.options.Allow {
		if !slices.Contains(o.Allow, pattern) {
			o.Allow = append(o.Allow, pattern)
		}
	}
	return nil
}

func (r *runCommand) takeMCPConfigs(o *runs.Options) error {
	for _, argument := range r.options.MCPConfigs {
		given := runs.ReadMCPConfig(argument)
		o.MCPConfigs = slices.DeleteFunc(o.MCPConfigs, func(c runs.MCPConfig) bool { return c.File == given.File && c.Text == given.Text })
		o.MCPConfigs = append(o.MCPConfigs, given)
	}
	return nil
}

func (r *runCommand) takeNotify(o *runs.Options) error {
	dir, err := os.Getwd()
	o.Notify = &runs.Command{Line: strings.TrimSpace(r.notifyLine), Dir: dir}
	return err
}

func (r *runCommand) takeConfig(o *runs.Options) error {
	root, err := settings.FindRoot(r.root)
	if err != nil {
		return err
	}
	return o.SetConfig(r.configFile, root)
}

const forgetAll = "all"

func (r *runCommand) addForgetFlag(cmd *cobra.Command) {
	cmd.Flags().Func("forget", "with --resume, drop this stored `flag`, such as allow or notify, or all (repeatable)", func(list string) error {
		known := []string{forgetAll}
		for _, flag := range storedFlags() {
			known = append(known, flag.name)
		}
		for name := range strings.SplitSeq(list, ",") {
			name = strings.TrimPrefix(hyphenated(strings.TrimSpace(name)), "--")
			if !slices.Contains(known, name) {
				return errors.New(names.Hint(name, known))
			}
			r.forget = append(r.forget, name)
		}
		return nil
	})
}

// settleOptions joins the flags to what a resumed run has stored, and puts the result into effect.
// It returns the arguments with the run named, so that the options cannot go to another.
func (r *runCommand) settleOptions(ctx context.Context, args []string) (_ []string, err error) {
	root, err := settings.FindRoot(r.root)
	if err != nil {
		return nil, err
	}
	r.stored = r.granted
	if r.resume {
		if args, err = r.recall(ctx, root, args); err != nil {
			return nil, err
		}
	}
	var recalled []string
	for _, flag := range storedFlags() {
		if slices.Contains(r.forget, flag.name) {
			flag.value(&r.stored).SetZero()
		}
		if !flag.value(&r.stored).IsZero() {
			recalled = append(recalled, "--"+flag.name)
		}
		if !r.isGiven(flag.name) {
			continue
		}
		if err := flag.take(r, &r.stored); err != nil {
			return nil, err
		}
	}
	if len(recalled) > 0 {
		r.screen.Notef("The run has stored %s. To drop one, add --forget NAME.", strings.Join(recalled, ", "))
	}
	return args, r.applyOptions()
}

// recall reads the options of the run that is to be resumed. If there is none, resuming says so.
func (r *runCommand) recall(ctx context.Context, root string, args []string) ([]string, error) {
	store, err := runsOf(root)
	if err != nil {
		return nil, err
	}
	// With a whole id nothing need be opened yet, so the stored settings can name the bus.
	id := append(args, "")[0]
	if !store.Has(id) {
		var name string
		id, name, err = r.identifyRun(ctx, id)
		if id == "" {
			return args, err
		}
		if len(args) == 0 {
			args = []string{name}
		}
	}
	if slices.Contains(r.forget, forgetAll) {
		return args, nil
	}
	r.stored, err = store.Options(id)
	if inTurn() {
		// The sandbox hides the file, and what the user has allowed does not pass to an agent anyway.
		r.stored = r.stored.Restrictions()
		return args, nil
	}
	if err != nil {
		return nil, bus.ErrInvalid.With("the run's options cannot be read (%v): add --forget all, and give them again", err)
	}
	if store.Process(id).Detached && !r.detach && !r.screen.IsTerminal() && r.stored.WaitApproval == nil && !r.isGiven("wait-approval") {
		r.screen.Notef("The run was detached. Here nobody can be asked, so requests are denied: to have them wait, add --detach or --wait-approval.")
	}
	return args, nil
}

func runsOf(root string) (runs.Store, error) {
	home, err := config.Home()
	if err != nil {
		return runs.Store{}, err
	}
	project, err := projects.ID(root)
	return runs.In(home, project), err
}

// identifyRun returns the id of the run that a name means, and that of the thread or plan itself. Both are empty if it means none.
func (r *runCommand) identifyRun(ctx context.Context, name string) (run, own string, _ error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return "", "", err
	}
	if r.ofPlans {
		// Its agents may be in the stored settings, so an error about them does not count yet.
		plan, _ := conn.Plans.FindResumable(ctx, name)
		return plan.ID, plan.ID, nil
	}
	head, _ := conn.Threads.FindResumable(ctx, name)
	return ops.RunID(&head.State), head.State.ID, nil
}

func (r *runCommand) applyOptions() error {
	o := &r.stored
	r.web = o.Web && !r.detach
	r.options.Allow = o.Allow
	r.options.NoMCP = o.NoMCP
	r.options.MaxTurns = o.MaxTurns
	r.options.MaxToolCalls = o.MaxToolCalls
	r.options.CanPrompt = r.detach
	if o.WaitApproval != nil {
		r.options.CanPrompt = *o.WaitApproval
	}
	r.options.CanPrompt = r.options.CanPrompt || r.web
	r.options.MCPConfigs = nil
	for _, servers := range o.MCPConfigs {
		argument, err := servers.Argument()
		if err != nil && !o.NoMCP {
			return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.GiveFileAgain, Name: "mcp-config"}, "the run's MCP servers are in %s, which %v", servers.File, err)
		}
		r.options.MCPConfigs = append(r.options.MCPConfigs, argument)
	}
	if o.Config == "" || r.isGiven("config") || (r.app != nil && r.app.ConfigFile == o.Config) {
		return nil
	}
	if err := o.CheckConfig(); err != nil {
		return bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.GiveFileAgain, Name: "config"}, "the run's settings came from %s, which %v", o.Config, err)
	}
	if r.app != nil {
		r.app.Close()
		r.app = nil
	}
	r.configFile = o.Config
	return nil
}

// keepOptions stores the options under the id of a thread or a plan. An agent's are not kept, since the user would inherit them.
func (r *runCommand) keepOptions(id string) error {
	if inTurn() {
		return nil
	}
	return r.conn.Runs.Save(id, r.stored)
}

// create stores the options of a thread or a plan before open makes it, so that no crash can leave it without them.
func (r *runCommand) create(id string, open func() (exists bool, err error)) error {
	if err := r.keepOptions(id); err != nil {
		return err
	}
	exists, err := open()
	// A request that got no answer may have taken effect.
	if !exists && !errors.Is(err, bus.ErrUnavailable) {
		_ = r.conn.Runs.Remove(id)
	}
	return err
}
