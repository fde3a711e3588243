package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// A plan collects the changes of one call in memory.
type plan struct {
	ws      *firewall.Workspace
	view    *firewall.View
	stamps  tool.Stamps
	targets []firewall.Target
	changes []*firewall.Change
	// unhiding says why the changes to ignore files need a person, or is empty.
	unhiding string
}

// changing makes the action of a tool that writes. Its build fills the plan, and returns what to
// tell the model once that is carried out.
func (t toolbox) changing(caller tool.Caller, build func(*plan) (string, error)) (tool.Action, error) {
	view, err := t.ws.View()
	if err != nil {
		return tool.Action{}, err
	}
	p := &plan{ws: t.ws, view: view, stamps: caller.Stamps}
	report, err := build(p)
	if err == nil {
		p.unhiding, err = view.Unhiding(p.changes)
	}
	if err == nil {
		return p.action(p.preview(), func(ctx context.Context) (string, error) { return p.run(ctx, report) }), nil
	}
	if slices.ContainsFunc(p.targets, func(t firewall.Target) bool { return t.Unreadable }) {
		// Whether an edit applies reveals what a file holds, so even a failure needs the person's approval.
		return p.action("This change cannot be made, and the agent would be told: "+err.Error(),
			func(context.Context) (string, error) { return "", err }), nil
	}
	return tool.Action{}, err
}

// open adds a file to the plan. The change's After is what the file holds so far, for the caller to replace.
func (p *plan) open(ctx context.Context, name string) (*firewall.Change, error) {
	target, err := p.view.ForWriting(name)
	if err != nil {
		return nil, err
	}
	p.targets = append(p.targets, target)
	for _, c := range p.changes {
		if c.Path == target.Path {
			return c, nil
		}
	}
	file, err := p.ws.Load(target.Path)
	if err != nil {
		return nil, err
	}
	if err := p.ws.Writable(target.Path); err != nil {
		return nil, err
	}
	// A file that the agent may not read is exempt, since the agent could never refresh its stamp.
	if !target.Unreadable {
		if err := checkStamp(ctx, p.stamps, target.Path, file); err != nil {
			return nil, err
		}
	}
	c := &firewall.Change{Path: target.Path, Before: file, After: file}
	p.changes = append(p.changes, c)
	return c, nil
}

// openExisting is like open, but fails if the file does not exist.
func (p *plan) openExisting(ctx context.Context, name string) (*firewall.Change, error) {
	c, err := p.open(ctx, name)
	if err == nil && c.After == nil {
		return nil, missing(ctx, p.view, c.Path)
	}
	return c, err
}

// withData returns file, which may be nil, with other contents.
func withData(file *firewall.File, data string) *firewall.File {
	changed := firewall.File{Mode: 0o666}
	if file != nil {
		changed = *file
	}
	changed.Data = data
	return &changed
}

func differs(c *firewall.Change) bool {
	if c.Before == nil || c.After == nil {
		return c.Before != c.After
	}
	return *c.Before != *c.After
}

func (p *plan) action(preview string, run func(context.Context) (string, error)) tool.Action {
	var paths, reasons []string
	if p.unhiding != "" {
		reasons = append(reasons, p.unhiding)
	}
	for _, target := range p.targets {
		if !slices.Contains(paths, target.Path) {
			paths = append(paths, target.Path)
		}
		if why := target.NeedsPerson; why != "" && !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	}
	return tool.Action{Preview: preview, Subjects: paths, Paths: slices.Clone(paths), NeedsPerson: strings.Join(reasons, "; "), Run: run}
}

func (p *plan) run(ctx context.Context, report string) (string, error) {
	if err := p.recheck(); err != nil {
		return "", err
	}
	var changes []firewall.Change
	for _, c := range p.changes {
		if differs(c) {
			changes = append(changes, *c)
		} else if now, err := p.ws.Load(c.Path); err != nil {
			return "", err
		} else if stampOf(now) != stampOf(c.Before) {
			return "", &firewall.StaleError{Path: c.Path}
		}
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("nothing was written: %w", context.Cause(ctx))
	}
	if err := p.ws.Apply(changes); err != nil {
		return "", err
	}
	for _, c := range p.changes {
		if err := p.stamps.SetStamp(ctx, c.Path, stampOf(c.After)); err != nil {
			return report, fmt.Errorf("the change was made but not recorded, so read the file before you change it again: %w", err)
		}
	}
	return report, nil
}

// recheck makes sure that the names still mean what the gate approved.
func (p *plan) recheck() error {
	view, err := p.ws.View()
	if err != nil {
		return err
	}
	for _, approved := range p.targets {
		now, err := view.ForWriting("./" + approved.Name)
		if err != nil {
			return err
		}
		if now != approved {
			return &firewall.StaleError{Path: approved.Name}
		}
	}
	why, err := view.Unhiding(p.changes)
	if why != "" && p.unhiding == "" {
		return fmt.Errorf("nothing was written, because by now %s: call again to ask the user", why)
	}
	return err
}
