package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// An Undoer takes back agents' changes to files. It needs the bus only for a thread's steps.
type Undoer struct {
	Settings *settings.Project
	Threads  func(context.Context) (*Threads, error)
}

// An UndoRequest says what to undo. If it names nothing, that is the latest step in the project.
type UndoRequest struct {
	// Session chooses its latest step.
	Session string
	// Thread chooses its latest turn that has something to undo, unless one of the next three is set.
	Thread string
	// Turn is the number of a turn.
	Turn int
	// Partial is the label of a member, and chooses its turn that was cut off.
	Partial string
	// All chooses all that the thread has done, with the threads that its agents started.
	All bool

	// Keep has the paths, from the project's folder, that are to stay as they are.
	Keep   []string
	DryRun bool
	// Overwrite includes the files that the user may have changed.
	Overwrite bool
	// Confirm, if set, asks a person whether to overwrite those.
	Confirm func(view.Undo) bool
}

// Undo returns what was or would be done, if it got as far as a plan.
func (u Undoer) Undo(ctx context.Context, r UndoRequest) (*view.Undo, error) {
	if worktree.MergeLeftFiles(u.Settings.Root) {
		return nil, u.takeBackMerge(ctx, r.DryRun)
	}
	plan, err := u.planUndo(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.DryRun {
		return new(view.UndoOf(plan, false)), nil
	}
	err = plan.Apply(ctx, r.Overwrite)
	if errors.Is(err, checkpoint.ErrConflict) && r.Confirm != nil && r.Confirm(view.UndoOf(plan, false)) {
		err = plan.Apply(ctx, true)
	}
	done := err == nil || errors.Is(err, checkpoint.ErrIncomplete)
	if done {
		u.recordUndo(ctx, plan.Steps, r.Turn)
	}
	return new(view.UndoOf(plan, done)), withUndoAdvice(err)
}

// takeBackMerge deals with a merge that was cut short. The undo ends there, since the user may mean that merge or the step before it.
func (u Undoer) takeBackMerge(ctx context.Context, dryRun bool) error {
	if !dryRun {
		service := &checkouts.Service{Settings: u.Settings}
		if err := service.RecoverMerge(ctx); err != nil {
			return err
		}
	}
	if worktree.MergeLeftFiles(u.Settings.Root) {
		return errors.New(unfinishedMerge)
	}
	return errors.New("your files are as they were before the merge that was cut short, and no step was undone: undo again to go further back")
}

// unfinishedMerge is true of a merge that is running, and of one whose process has died.
const unfinishedMerge = "a merge into your files has not finished: if it was cut short, the next merge, run or undo takes it back"

// A refusedUndo keeps the identity of a refusal beside its advice.
type refusedUndo struct{ cause, advised error }

func (r refusedUndo) Error() string   { return r.advised.Error() }
func (r refusedUndo) Unwrap() []error { return []error{r.cause, r.advised} }

func withUndoAdvice(err error) error {
	var advice bus.Advice
	switch {
	case errors.Is(err, checkpoint.ErrConflict):
		advice.Kind = nextstep.OverwriteOrKeep
	case errors.Is(err, checkpoint.ErrBack):
		advice.Kind = nextstep.BringBackOrForget
	default:
		return err
	}
	return refusedUndo{cause: err, advised: &bus.Error{Code: "undo_refused", Message: err.Error(), Advice: &advice}}
}

// recordUndo voids the evidence of the threads whose steps were undone, and tells their agents.
// turn is zero unless the user named one.
func (u Undoer) recordUndo(ctx context.Context, steps []checkpoint.Record, turn int) {
	agents := map[string][]string{}
	for _, step := range steps {
		// A session of one agent is its own thread, and has no evidence.
		isSolo := step.Thread == "" || step.Thread == step.Session
		if !isSolo && !u.Settings.Private && !slices.Contains(agents[step.Thread], step.Agent) {
			agents[step.Thread] = append(agents[step.Thread], step.Agent)
		}
	}
	for _, thread := range slices.Sorted(maps.Keys(agents)) {
		u.tellThread(ctx, thread, strings.Join(agents[thread], " and "), turn)
	}
}

// tellThread only warns of trouble, since the files are restored either way.
func (u Undoer) tellThread(ctx context.Context, thread, agents string, turn int) {
	// The text names no file, because a name is an agent's text and this turn is the user's.
	text := fmt.Sprintf("I have undone changes that %s made to the files. Read the files again before you rely on them.", agents)
	what := "changes by " + agents
	if turn > 0 {
		what = fmt.Sprintf("the changes of turn %d, by %s", turn, agents)
	}
	t, err := u.Threads(ctx)
	if err == nil {
		_, err = t.client.Undone(ctx, thread, what, text)
	}
	switch {
	case err == nil:
		t.writeFile(ctx, thread)
	case !errors.Is(err, bus.ErrNotFound):
		u.Settings.Warnf("thread %s has not been told of the undo: %v", thread, err)
	}
}

// planUndo works out an undo, and changes nothing.
func (u Undoer) planUndo(ctx context.Context, r UndoRequest) (*checkpoint.Plan, error) {
	store, err := checkpoint.Open(u.Settings.Root)
	if err != nil {
		return nil, err
	}
	selector := checkpoint.Selector{Session: r.Session}
	if r.Thread != "" {
		if selector, err = u.selectTurn(ctx, store, r); err != nil {
			return nil, err
		}
	}
	plan, err := store.Plan(ctx, selector, u.fromRoot(r.Keep)...)
	if errors.Is(err, checkpoint.ErrUnknown) && r.Turn > 0 {
		err = fmt.Errorf("%w: turn %d changed no file here", checkpoint.ErrNothingToUndo, r.Turn)
	}
	if errors.Is(err, checkpoint.ErrUnknown) && r.Thread != "" {
		err = fmt.Errorf("%w: the thread changed no file here", checkpoint.ErrNothingToUndo)
	}
	if isAny(err, checkpoint.ErrUnknown, checkpoint.ErrAmbiguous, checkpoint.ErrNotInPlan) {
		err = bus.ErrInvalid.With("%v", err)
	}
	return plan, err
}

// fromRoot spells paths as a plan does.
func (u Undoer) fromRoot(given []string) (cleaned []string) {
	for _, path := range given {
		inside, _ := filepath.Rel(u.Settings.Root, paths.From(u.Settings.Root, path))
		cleaned = append(cleaned, inside)
	}
	return cleaned
}

func (u Undoer) selectTurn(ctx context.Context, store *checkpoint.Store, r UndoRequest) (none checkpoint.Selector, err error) {
	t, err := u.Threads(ctx)
	if err != nil {
		return none, err
	}
	head, err := t.Find(ctx, r.Thread)
	if err != nil {
		return none, err
	}
	switch {
	case r.All:
		heads, err := t.client.List(ctx)
		return checkpoint.Selector{Thread: head.State.ID, All: true, Children: descendants(heads, head.State.ID)}, err
	case r.Partial != "":
		return selectPartial(&head.State, r.Partial)
	case r.Turn == 0:
		latest, err := store.Plan(ctx, checkpoint.Selector{Thread: head.State.ID})
		if err != nil {
			return none, err
		}
		return checkpoint.Selector{Session: latest.Steps[0].Session, Nth: &latest.Steps[0].Nth}, nil
	}
	var turns []threads.Turn
	switch turns, err = t.Turns(ctx, head, r.Turn-1); {
	case err != nil:
		return none, err
	case len(turns) == 0:
		return none, bus.ErrInvalid.With("thread %s has no turn %d: its latest is %d", head.State.ID, r.Turn, head.State.Turns)
	case turns[0].Session == "":
		return none, fmt.Errorf("%w: turn %d was posted by %s, and rota ran nothing for it", checkpoint.ErrNothingToUndo, r.Turn, turns[0].Author.Name)
	}
	return checkpoint.Selector{Session: turns[0].Session, Nth: &turns[0].Nth}, nil
}

func selectPartial(thread *threads.State, label string) (checkpoint.Selector, error) {
	for _, m := range thread.Members {
		if m.Partial != nil && thread.Label(m.Speaker) == label {
			return checkpoint.Selector{Session: m.Partial.Session, Nth: &m.Partial.Nth}, nil
		}
	}
	return checkpoint.Selector{}, bus.ErrInvalid.With("%.40q has no partial turn in thread %s", label, thread.ID)
}

// descendants returns the threads that a thread's agents started, and theirs.
func descendants(heads []threads.Record, thread string) (ids []string) {
	for _, head := range heads {
		if head.State.Parent == thread {
			ids = append(ids, head.State.ID)
			ids = append(ids, descendants(heads, head.State.ID)...)
		}
	}
	return ids
}
