package checkouts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/threads"
)

// A Selection says how much of a thread's changes is wanted. A file that is left out is not compared.
type Selection struct {
	// Most, if set, is how many files of each work.
	Most int
	// IDs, if set, names the files.
	IDs []string
	// CountsOnly leaves out the lines.
	CountsOnly bool
}

// An entry is a changed file that has not been compared yet.
type entry struct {
	view.FileDiff
	// compare, if set, fills in the counts, and the hunks too unless countsOnly is set.
	compare func(file *view.FileDiff, countsOnly bool)
}

// A listing is a work whose files have not been compared yet.
type listing struct {
	view.FolderDiff
	of      threads.Speaker
	entries []entry
	// seen is what the evidence is held against, and is empty if that stays as it is stored.
	seen string
}

// Folders returns what a thread has changed in each of this project's checkouts. It looks at each folder once,
// and both the diff and the evidence are of that look.
func (s *Service) Folders(ctx context.Context, head threads.Record, wanted Selection, annotations []view.Annotation) ([]view.FolderDiff, error) {
	thread := &head.State
	var listings []listing
	var seen []threads.Observation
	for _, of := range thread.CheckoutsOf(s.Threads.Project().ID) {
		l, err := s.list(ctx, head, thread.Checkout(of))
		if err != nil {
			return nil, err
		}
		l.of = of
		listings = append(listings, l)
		if l.seen != "" {
			seen = append(seen, threads.Observation{Of: of, Snapshot: l.seen})
		}
	}
	results, err := s.Threads.CheckResults(ctx, head)
	if err != nil {
		return nil, err
	}
	observed := thread.Observed(seen...)
	unshown := s.unshownWork(ctx, thread)
	works := []view.FolderDiff{}
	for _, l := range listings {
		work := l.describe(wanted, annotations)
		work.Best = work.Agent != "" && work.Agent == thread.Best
		work.Evidence = view.EvidenceFor(&observed, l.of, results)
		if work.Source == view.FromTurns {
			work.Evidence = withoutFiles(work.Evidence)
		}
		if i := slices.IndexFunc(unshown, func(c view.Candidate) bool { return c.Agent == work.Agent }); i >= 0 {
			work.Unmerged = thread.Task == nil
			work.Notes = append(work.Notes, fmt.Sprintf("A merge also brings changes from outside the project’s folder, which are not shown: %.500q.", unshown[i].Files))
		}
		works = append(works, work)
	}
	return works, ctx.Err()
}

// withoutFiles takes the force from evidence whose files are not at hand, since nothing ties it to the turns' patches.
func withoutFiles(evidence []view.DiffEvidence) []view.DiffEvidence {
	for i := range evidence {
		if e := &evidence[i]; e.Bearing == view.BearsFor || e.Bearing == view.BearsAgainst {
			e.Bearing = view.BearsOnOther
			e.Holds = false
			e.Says += ", but that is about files which are not at hand"
		}
	}
	return evidence
}

// describe compares the files that are wanted.
func (l listing) describe(wanted Selection, annotations []view.Annotation) view.FolderDiff {
	work := l.FolderDiff
	work.Agent = l.of.Name
	work.FileCount = len(l.entries)
	work.Files = []view.FileDiff{}
	byEntry := map[int][]view.Annotation{}
	for _, a := range annotations {
		if a.Agent != work.Agent && a.Agent != "" && work.Agent != "" {
			continue
		}
		if i := slices.IndexFunc(l.entries, func(e entry) bool { return e.Path == a.Path || e.OldPath == a.Path }); i >= 0 {
			byEntry[i] = append(byEntry[i], a)
		} else {
			work.Annotations = append(work.Annotations, a)
		}
	}
	for i, e := range l.entries {
		if e.Test {
			work.TestCount++
		}
		file := e.FileDiff
		file.Agent = work.Agent
		file.ID = digest(file.Agent, file.Turn, file.Path)
		if (wanted.Most > 0 && len(work.Files) == wanted.Most) || (wanted.IDs != nil && !slices.Contains(wanted.IDs, file.ID)) {
			continue
		}
		if e.compare != nil {
			e.compare(&file, wanted.CountsOnly)
		}
		if wanted.CountsOnly {
			file.Hunks = nil
		}
		for _, a := range byEntry[i] {
			file.Annotate(a)
		}
		file.Version = digest(file.Version, file.Unshown, byEntry[i])
		work.Added += file.Added
		work.Removed += file.Removed
		work.Files = append(work.Files, file)
	}
	return work
}

// list finds the best source of a checkout's changes that is still to be had.
func (s *Service) list(ctx context.Context, head threads.Record, checkout threads.Checkout) (listing, error) {
	thread := &head.State
	if checkout.Landed != "" {
		l, err := s.listCommit(ctx, thread, checkout.Landed)
		if errors.Is(err, errNoCommit) {
			return s.listTurns(ctx, head, checkout.Of, fmt.Sprintf("The commit %.12s is not in this repository.", checkout.Landed))
		}
		return l, err
	}
	if checkout.Base == "" {
		return s.listTurns(ctx, head, checkout.Of, "rota has taken no snapshot of this thread’s files.")
	}
	if checkout.Discarded {
		return s.listTurns(ctx, head, checkout.Of, "This work was discarded.")
	}
	dir := s.Settings.Root
	var err error
	if !checkout.Merged {
		dir, err = s.dirOf(ctx, thread, checkout.Of)
	}
	if err != nil || !paths.IsDir(dir) {
		return s.listTurns(ctx, head, checkout.Of, "The work tree is gone.")
	}
	l, err := s.listFolder(ctx, thread, checkout, dir)
	switch {
	case errors.Is(err, errMovedOn):
		return s.listTurns(ctx, head, checkout.Of, "This work was merged, and its work tree is gone.")
	case errors.Is(err, snapshot.ErrNotKept):
		return s.listTurns(ctx, head, checkout.Of, "The files that the thread began from are not on this machine.")
	case errors.Is(err, snapshot.ErrTooLarge):
		return s.listTurns(ctx, head, checkout.Of, "The folder is too large for a snapshot.")
	}
	return l, err
}

// errMovedOn is merged work that cannot be told from the user's other changes.
var errMovedOn = errors.New("the files have changed since the merge")

// listFolder compares a folder with the files that the thread began from.
func (s *Service) listFolder(ctx context.Context, thread *threads.State, checkout threads.Checkout, dir string) (listing, error) {
	workdir := s.Workdir(thread, dir)
	files, err := workdir.Take(ctx)
	if err != nil {
		return listing{}, err
	}
	isOwnTree := checkout.Of.Name != "" && !checkout.Merged
	hasMovedOn := thread.Status != threads.Open && files.ID != checkout.Snapshot
	var notes []string
	switch kept := s.keptEnd(thread, checkout, hasMovedOn && !isOwnTree); {
	case kept != nil:
		files = kept
		notes = append(notes, "These are the files as the thread left them. Yours have changed since.")
	case checkout.Merged && hasMovedOn:
		return listing{}, errMovedOn
	case hasMovedOn && thread.Gated():
		notes = append(notes, "The files have changed since the thread last saw them, and those changes are shown too.")
	case !isOwnTree && !thread.Gated():
		notes = append(notes, "This is all that has changed in your files since the thread began, whoever changed it.")
	}
	if checkout.Merged {
		notes = append(notes, "This work was merged.")
	}
	if thread.Fork != nil {
		notes = append(notes, "This is a fork. If the other thread was unfinished and worked in your files, its changes are shown too.")
	}
	diff, err := workdir.Diff(checkout.Base, files)
	if err != nil {
		return listing{}, err
	}
	tests, others := diff.Changes()
	entries := s.entriesOf(comparison{tests: tests, others: others, contents: diff.Contents, isHidden: workdir.Hidden})
	isAtRest := isOwnTree && thread.Status != threads.Open && thread.Task == nil
	work := view.FolderDiff{Source: view.FromFiles, Snapshot: files.ID, Notes: notes, Unmerged: isAtRest && len(entries) > 0}
	return listing{FolderDiff: work, entries: entries, seen: files.ID}, nil
}

// keptEnd returns the files as a thread left them, if they are wanted and a later thread has begun from them.
func (s *Service) keptEnd(thread *threads.State, checkout threads.Checkout, isWanted bool) *snapshot.Snapshot {
	// A thread without goals takes no last snapshot.
	if !isWanted || !thread.Closed() || !thread.Gated() || !checkout.Known() || checkout.Writing {
		return nil
	}
	kept, _ := s.Snapshots().Load(checkout.Snapshot)
	return kept
}

// listTurns lists the stored patches of the turns that have written in a checkout, the latest first. why is a
// sentence on why there is nothing better.
func (s *Service) listTurns(ctx context.Context, head threads.Record, of threads.Speaker, why string) (listing, error) {
	thread := &head.State
	turns, err := s.ownTurns(ctx, head)
	if err != nil {
		return listing{}, err
	}
	protection := s.Workdir(thread, s.Settings.Root).Protection
	l := listing{FolderDiff: view.FolderDiff{Source: view.FromTurns}}
	for _, turn := range slices.Backward(turns) {
		if of.Name != "" && TreeOf(thread, turn.Author.Name) != of.Name {
			continue
		}
		patch, err := s.Patch(ctx, turn)
		if err != nil {
			return listing{}, err
		}
		version := digest(patch)
		for _, file := range view.ParsePatch(patch) {
			file.Turn = turn.N
			file.Version = version
			file.Test = protection.CoversChange(file.Path, file.Status != view.FileAdded, sideOf(file, view.OldSide), sideOf(file, view.NewSide))
			l.entries = append(l.entries, entry{FileDiff: file})
		}
	}
	if len(l.entries) > 0 {
		l.Notes = []string{why + " So here is what each turn changed, the latest first."}
	} else if checkout := thread.Checkout(of); checkout.Snapshot != checkout.Base {
		l.Notes = []string{why + " No turn has left a patch."}
	}
	return l, nil
}

// sideOf returns as much of one version of a file as its patch has.
func sideOf(file view.FileDiff, side view.Side) func() []byte {
	return func() (text []byte) {
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				if line.Number(side) > 0 {
					text = append(text, line.Text+"\n"...)
				}
			}
		}
		return text
	}
}
