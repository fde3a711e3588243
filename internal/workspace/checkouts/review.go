package checkouts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

const (
	// mostShownWork is the bytes of diff in one prompt.
	mostShownWork = 120_000
	// mostNamedFiles is how many changed files a prompt lists.
	mostNamedFiles = 200
)

// Reviews reports whether a member is to be shown the thread's changes.
func (s *Service) Reviews(thread *threads.State, m threads.Member) bool {
	if thread.Solo || thread.Sealed > 0 || !s.ChangesFiles(thread) {
		return false
	}
	return m.Votes || m.Judge || m.Name == names.Reviewer || (thread.Isolated && TreeOf(thread, m.Name) != m.Name)
}

// A change is what a thread has done to one checkout.
type change struct {
	// agent is set for a work tree.
	agent string
	tests []string
	files []view.FileChange
	// patch has the tests first, and is redacted.
	patch string
}

func (s *Service) changesIn(looks []look) ([]change, error) {
	var changes []change
	for _, l := range looks {
		if l.base == "" {
			continue
		}
		diff, err := l.Diff(l.base, l.files)
		if err != nil {
			return nil, err
		}
		c := change{agent: l.of.Name, tests: diff.Tests()}
		var patch strings.Builder
		if len(looks) > 1 {
			fmt.Fprintf(&patch, "In the work tree of %s:\n", c.agent)
		}
		for _, file := range diff.Files() {
			c.files = append(c.files, view.FileChange{Path: file.Path, Agent: c.agent, Added: file.Added, Removed: file.Removed, Test: slices.Contains(c.tests, file.Path)})
			patch.WriteString(file.Text)
		}
		if len(c.files) > 0 {
			c.patch = s.Settings.Redact(patch.String())
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// changesOf compares a thread's checkouts in this project, as far as they still exist, with those that it began from.
func (s *Service) changesOf(ctx context.Context, thread *threads.State) ([]change, error) {
	var present []threads.Speaker
	for _, of := range thread.CheckoutsOf(s.Threads.Project().ID) {
		if checkout := thread.Checkout(of); checkout.Landed != "" {
			landed, err := s.landedChange(ctx, checkout)
			return []change{landed}, err
		}
		dir, err := s.dirOf(ctx, thread, of)
		if err != nil {
			return nil, err
		}
		if thread.Checkout(of).Base != "" && paths.IsDir(dir) {
			present = append(present, of)
		}
	}
	looks, err := s.lookAtAll(ctx, thread, present)
	if err != nil {
		return nil, err
	}
	return s.changesIn(looks)
}

// Diff returns all that differs from the files that a thread began with, the changed tests first.
func (s *Service) Diff(ctx context.Context, thread *threads.State) (string, error) {
	changes, err := s.changesOf(ctx, thread)
	var whole strings.Builder
	for _, c := range changes {
		whole.WriteString(c.patch)
	}
	return whole.String(), err
}

// ChangedFiles is [Service.Diff] as a count of lines for each file. It is nil if the thread has no snapshot to compare with.
func (s *Service) ChangedFiles(ctx context.Context, thread *threads.State) ([]view.FileChange, error) {
	changes, err := s.changesOf(ctx, thread)
	if len(changes) == 0 {
		return nil, err
	}
	s.warnOfUnshown(ctx, thread)
	files := []view.FileChange{}
	for _, c := range changes {
		files = append(files, c.files...)
	}
	return files, nil
}

func (s *Service) warnOfUnshown(ctx context.Context, thread *threads.State) {
	for _, c := range s.unshownWork(ctx, thread) {
		s.Settings.WarnOnce(fmt.Sprintf("%s has also changed files outside the project's folder, which are in no diff: see %.500q from %s", c.Agent, c.Files, c.Path))
	}
}

// unshownWork returns the work that a merge would bring from outside the project's folder.
func (s *Service) unshownWork(ctx context.Context, thread *threads.State) (unshown []view.Candidate) {
	if !thread.Isolated {
		return nil
	}
	if repo, err := s.Repo(ctx); err != nil || repo.Top() == s.Settings.Root {
		return nil
	}
	candidates, _ := s.Candidates(ctx, thread)
	for _, c := range candidates {
		c.Files = outside(c.Files)
		if len(c.Files) > 0 {
			unshown = append(unshown, c)
		}
	}
	return unshown
}

// Review returns what a member who posts by hand is to review, or "" if it reviews nothing.
func (s *Service) Review(ctx context.Context, thread *threads.State, name string) (string, error) {
	m := thread.Member(threads.Speaker{Project: s.Threads.Project().ID, Name: name})
	if m == nil || thread.Status != threads.Open || !s.Reviews(thread, *m) {
		return "", nil
	}
	changes, err := s.changesOf(ctx, thread)
	if err != nil || len(changes) == 0 {
		return "", err
	}
	return reviewText(thread, changes), s.Threads.MarkShown(ctx, thread.ID, name)
}

// reviewText is what a reviewer reads beside the turns and the check's result.
func reviewText(thread *threads.State, changes []change) string {
	var b strings.Builder
	offset := 0
	for _, c := range changes {
		writeChange(&b, thread, c, offset, mostShownWork/len(changes))
		offset += len(c.patch)
	}
	if len(thread.Denials) > 0 {
		var calls strings.Builder
		if thread.EarlierDenials > 0 {
			fmt.Fprintf(&calls, "(%d earlier ones are left out)\n", thread.EarlierDenials)
		}
		for _, denial := range thread.Denials {
			fmt.Fprintf(&calls, "%s: %s\n", thread.Label(denial.By), denial.Call)
		}
		b.WriteString("\nThese tool calls were denied, so they did not happen:\n" + agents.Enclose("denied", calls.String()))
	}
	return b.String()
}

// writeChange shows up to room bytes of a change's patch, which starts at offset in the thread's whole diff.
func writeChange(b *strings.Builder, thread *threads.State, c change, offset, room int) {
	switch {
	case len(c.files) == 0 && c.agent == "":
		b.WriteString("\nNo file has changed since the thread began.\n")
		return
	case len(c.files) == 0:
		fmt.Fprintf(b, "\n%s has changed nothing in its work tree.\n", c.agent)
		return
	case c.agent == "":
		b.WriteString("\nThis has changed since the thread began, whether committed or not:\n")
	default:
		fmt.Fprintf(b, "\n%s has changed this in its work tree:\n", c.agent)
	}
	if len(c.tests) > 0 {
		fmt.Fprintf(b, "It changes tests, or how they are run, and those files come first: %q. To approve is to accept that.\n", c.tests[:min(len(c.tests), mostNamedFiles)])
	}
	shown := clip.Lines(c.patch, room)
	b.WriteString(agents.Enclose("diff", shown))
	if len(shown) == len(c.patch) {
		return
	}
	fmt.Fprintf(b, "The diff is cut after %d of %d bytes. Read the rest with the tool thread_diff and offset=%d, or with `rota thread diff %s`. It has %d files:\n",
		len(shown), len(c.patch), offset+len(shown), thread.ID, len(c.files))
	for _, file := range c.files[:min(len(c.files), mostNamedFiles)] {
		fmt.Fprintf(b, "%q +%d -%d\n", file.Path, file.Added, file.Removed)
	}
}
