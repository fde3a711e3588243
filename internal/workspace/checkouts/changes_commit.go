package checkouts

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
	"github.com/rota-agents/rota/threads"
)

var errNoCommit = errors.New("the commit is not in this repository")

// mostReadOfCommit bounds the bytes of a commit's files that are in memory at once.
const mostReadOfCommit = 64 << 20

// listCommit lists what a task's commit changes in the project's folder.
func (s *Service) listCommit(ctx context.Context, thread *threads.State, commit string) (listing, error) {
	// The commit is a stored text, so only git's own spelling of it becomes an argument.
	kind, err := s.catFile(ctx, "--batch-check=%(objectname) %(objecttype)", []string{commit})
	id, isCommit := strings.CutSuffix(kind, " commit\n")
	if err != nil || !isCommit || id != commit {
		return listing{}, errNoCommit
	}
	raw, err := gitcmd.Output(ctx, s.Settings.Root, "diff-tree", "-r", "--root", "--relative", "--no-commit-id", "--no-renames", "--raw", "-z", id)
	if err != nil {
		return listing{}, err
	}
	changes, modes := changesInRaw(raw)
	blobs, err := s.readBlobs(ctx, changes)
	if err != nil {
		return listing{}, err
	}
	versions := map[string][2][]byte{}
	for _, change := range changes {
		versions[change.Path] = [2][]byte{blobs.of(change.Before, modes[change.Path][0]), blobs.of(change.After, modes[change.Path][1])}
	}
	workdir := s.Workdir(thread, s.Settings.Root)
	protection := workdir.Protection.WithScripts(func(path string) []byte {
		// A file that the commit's parent lacks names no script.
		text, _ := gitcmd.Output(ctx, s.Settings.Root, "cat-file", "blob", id+"^:./"+path)
		return []byte(text)
	})
	c := comparison{modes: modes, isHidden: workdir.Hidden}
	c.contents = func(path string) (before, after []byte) { return versions[path][0], versions[path][1] }
	for _, change := range changes {
		both := versions[change.Path]
		if protection.CoversChange(change.Path, change.Before != nil, func() []byte { return both[0] }, func() []byte { return both[1] }) {
			c.tests = append(c.tests, change)
		} else {
			c.others = append(c.others, change)
		}
	}
	note := fmt.Sprintf("This work has landed on the plan’s branch as the commit %.12s.", id)
	if thread.Gated() {
		note += " The evidence is about the task’s work tree, from which that was made."
	}
	return listing{FolderDiff: view.FolderDiff{Source: view.FromCommit, Commit: id, Notes: []string{note}}, entries: s.entriesOf(c)}, nil
}

// changesInRaw reads git's raw listing. The files have their objects' ids as hashes, and no sizes yet.
func changesInRaw(raw string) (changes []snapshot.Change, modes map[string][2]string) {
	modes = map[string][2]string{}
	fields := strings.Split(raw, "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		var oldMode, newMode, oldID, newID string
		_, _ = fmt.Sscanf(fields[i], ":%s %s %s %s", &oldMode, &newMode, &oldID, &newID)
		change := snapshot.Change{Path: fields[i+1]}
		var both [2]string
		if oldMode != "000000" {
			change.Before = &snapshot.File{Hash: oldID}
			both[0] = oldMode
		}
		if newMode != "000000" {
			change.After = &snapshot.File{Hash: newID}
			both[1] = newMode
		}
		changes = append(changes, change)
		modes[change.Path] = both
	}
	return changes, modes
}

// blobs has contents by their objects' ids.
type blobs map[string][]byte

func (b blobs) of(file *snapshot.File, mode string) []byte {
	switch {
	case file == nil:
		return nil
	case mode == view.ModeSubmodule:
		return []byte("commit " + file.Hash + "\n")
	}
	return b[file.Hash]
}

// readBlobs sets the size of each file, and returns the contents of those that are small enough to compare.
func (s *Service) readBlobs(ctx context.Context, changes []snapshot.Change) (blobs, error) {
	var files []*snapshot.File
	var ids []string
	for _, change := range changes {
		for _, file := range []*snapshot.File{change.Before, change.After} {
			if file != nil {
				files = append(files, file)
				ids = append(ids, file.Hash)
			}
		}
	}
	sizes, err := s.catFile(ctx, "--batch-check=%(objectsize)", ids)
	if err != nil {
		return nil, err
	}
	var wanted []string
	var total int64
	for _, file := range files {
		var line string
		line, sizes, _ = strings.Cut(sizes, "\n")
		// A submodule's commit is missing from this repository, and has no size.
		file.Size, _ = strconv.ParseInt(line, 10, 64)
		if file.Size > 0 && file.Size <= snapshot.LargestDiffed && total < mostReadOfCommit {
			wanted = append(wanted, file.Hash)
			total += file.Size
		}
	}
	batch, err := s.catFile(ctx, "--batch=%(objectsize)", wanted)
	read := blobs{}
	for _, id := range wanted {
		header, rest, _ := strings.Cut(batch, "\n")
		size, sizeErr := strconv.Atoi(header)
		if sizeErr != nil || size >= len(rest) {
			break
		}
		read[id] = []byte(rest[:size])
		batch = rest[size+1:]
	}
	return read, err
}

// catFile asks git about some objects in one of its batch modes.
func (s *Service) catFile(ctx context.Context, mode string, ids []string) (string, error) {
	if len(ids) == 0 {
		return "", nil
	}
	git := gitcmd.Quiet(ctx, s.Settings.Root, "cat-file", mode)
	git.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	return git.Text(ctx)
}
