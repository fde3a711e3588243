package evidence

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
)

// A Run is a check's result with the files that it is about.
type Run struct {
	checks.Result
	// Started is the files before the check, and Ended those that it left.
	Started, Ended *snapshot.Snapshot
}

// mostRuns bounds how often a check is run while the files change under it.
const mostRuns = 3

// ErrFilesKeptChanging means that no run of a check had the files to itself.
var ErrFilesKeptChanging = errors.New("other files changed during each of its runs: stop whatever writes in the folder, or list those files in a .gitignore")

// Check runs a command on the files of a snapshot that has just been taken.
//
// A check may write files of its own, and someone may save one while it runs. To tell them apart, a
// check that passes amid changes runs again. That pass counts if it changed only what the run before it did.
func (w Workdir) Check(ctx context.Context, command checks.Command, started *snapshot.Snapshot) (Run, error) {
	run := Run{Started: started, Ended: started}
	var earlier []snapshot.Change
	for range mostRuns {
		before := run.Ended
		var err error
		if run.Result, err = command.Run(ctx); err != nil {
			return run, err
		}
		if run.Ended, err = w.Take(ctx); err != nil {
			return run, err
		}
		changes := snapshot.Compare(before, run.Ended)
		if run.ExitCode != 0 || repeats(changes, earlier) {
			return run, nil
		}
		earlier = changes
	}
	return run, ErrFilesKeptChanging
}

// repeats reports whether a run changed only files that the one before it did. A check that
// added files then may add others now, as one does that dates its reports.
func repeats(changes, earlier []snapshot.Change) bool {
	changed := map[string]bool{}
	added := false
	for _, change := range earlier {
		changed[change.Path] = true
		added = added || change.Before == nil
	}
	return !slices.ContainsFunc(changes, func(c snapshot.Change) bool {
		return !changed[c.Path] && (c.Before != nil || !added)
	})
}

// CheckEarlierTests runs a command in a copy of the folder that has today's code and the earlier tests.
func (d *Diff) CheckEarlierTests(ctx context.Context, command checks.Command) (checks.Result, error) {
	scratch, err := d.now.Copy(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	defer scratch.Remove()
	// A new test goes too, since it may lean on a changed one, or repeat one that was moved.
	for _, change := range d.others {
		if change.Before != nil || !checks.IsTest(change.Path) || d.workdir.Protection.Names(change.Path) {
			continue
		}
		if err := scratch.Put(change.Path, nil, nil); err != nil {
			return checks.Result{}, err
		}
	}
	for _, change := range d.tests {
		content, err := d.workdir.Store.Content(d.base, change.Path)
		if change.Before != nil && errors.Is(err, snapshot.ErrNotKept) {
			return checks.Result{ExitCode: 1, Output: fmt.Sprintf("rota has no copy of the earlier %q to run the check with.", change.Path)}, nil
		}
		if err := scratch.Put(change.Path, change.Before, content); err != nil {
			return checks.Result{}, err
		}
	}
	return command.In(scratch.Root).Run(ctx)
}
