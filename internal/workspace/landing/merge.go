package landing

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// A Merge is one commit's change, applied to another commit. Paths are from the repository's top.
type Merge struct {
	// Tree has conflict markers where there are conflicts.
	Tree      string
	Conflicts []string
}

// Merge applies the change that the commit work makes to its parent on top of the commit onto.
func (b *Branch) Merge(ctx context.Context, onto, work string) (Merge, error) {
	// Git would look for a common ancestor, which is the wrong one if the branch has been rewritten. A stand-in
	// with the files of onto and the parent of work leaves it no choice.
	standIn, err := b.git(ctx, "", "-c", "user.name=rota", "-c", "user.email=rota@localhost", "commit-tree", "--no-gpg-sign", "-m", "Stand-in", "-p", work+"^", onto+"^{tree}")
	if err != nil {
		return Merge{}, err
	}
	// A merge driver, such as the usual one called ours, can drop a side unseen. So each gives way to git's own merge of lines.
	var args []string
	for _, driver := range b.drivers {
		args = append(args, "-c", driver+"=git merge-file -L "+standIn+" -L base -L "+work+" %A %O %B || exit 1")
	}
	c := b.command(ctx, "", append(args, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", standIn, work)...)
	out, err := c.Output()
	parts := fields(string(out))
	exit, exited := errors.AsType[*exec.ExitError](err)
	hasConflicts := exited && exit.ExitCode() == 1 && len(parts) > 0
	if err != nil && !hasConflicts {
		return Merge{}, fmt.Errorf("landing needs git 2.38 or later, and it could not merge: %w", c.Explain(ctx, err))
	}
	merge := Merge{Tree: parts[0], Conflicts: parts[1:]}
	if hasConflicts && len(merge.Conflicts) == 0 {
		// A conflict between renamed folders names no file.
		merge.Conflicts = []string{"renamed-folders"}
	}
	return merge, nil
}

// NoteSuffix ends the name of a file that stands for a conflict which no markers can show.
const NoteSuffix = ".rota-conflict"

// markers matches the first and the last line of a conflict that [Branch.Merge] has marked.
const markers = `^(<{7,}|>{7,}) [0-9a-f]{40,64}(:.*)?.?$`

// marked returns the files of a commit or a tree, among those given, that have such markers.
func (b *Branch) marked(ctx context.Context, treeish string, files []string) []string {
	if len(files) == 0 {
		return nil
	}
	// Git fails if nothing matches.
	out, _ := b.git(ctx, "", slices.Concat([]string{"--literal-pathspecs", "grep", "-I", "-l", "-z", "-E", markers, treeish, "--"}, files)...)
	found := fields(out)
	for i, name := range found {
		found[i] = strings.TrimPrefix(name, treeish+":")
	}
	return found
}

// Notes returns a file for each conflict that has no markers, as in a binary file or one that a side has deleted.
// Without it, the side that git has left in place would win unseen.
func (b *Branch) Notes(ctx context.Context, m Merge, onto, work string) map[string]string {
	marked := b.marked(ctx, m.Tree, m.Conflicts)
	notes := map[string]string{}
	for _, name := range m.Conflicts {
		if !slices.Contains(marked, name) {
			notes[name+NoteSuffix] = fmt.Sprintf("The branch and this task conflict in %q, and git cannot mark that in the file.\n"+
				"The branch's side is in commit %s, and this task's is in %s.\n"+
				"Make the files right for both, and then delete this note.\n", name, onto, work)
		}
	}
	return notes
}

// Unresolved returns the files to which a commit adds conflict markers, and those for which it adds a note.
func (b *Branch) Unresolved(ctx context.Context, work string) ([]string, error) {
	out, err := b.git(ctx, "", "diff-tree", "-r", "-z", "--name-only", "--diff-filter=AM", work+"^", work)
	var unresolved []string
	for changed := range slices.Chunk(fields(out), 500) {
		marked := b.marked(ctx, work, changed)
		earlier := b.marked(ctx, work+"^", marked)
		unresolved = append(unresolved, slices.DeleteFunc(marked, func(name string) bool { return slices.Contains(earlier, name) })...)
		for _, name := range changed {
			if file, isNote := strings.CutSuffix(name, NoteSuffix); isNote {
				unresolved = append(unresolved, file)
			}
		}
	}
	return unresolved, errors.Join(err, ctx.Err())
}

// Edit returns a tree in which one regular file is replaced by what edit makes of it. It returns the
// same tree, and false, if there is no such file or edit reports false. Only the folders above the file are read.
func (b *Branch) Edit(ctx context.Context, tree, name string, edit func([]byte) ([]byte, bool)) (edited string, changed bool, err error) {
	listing, err := b.command(ctx, "", "ls-tree", "-z", tree).Text(ctx)
	first, rest, isInFolder := strings.Cut(name, "/")
	entries := fields(listing)
	place := slices.IndexFunc(entries, func(entry string) bool {
		_, entryName, _ := strings.Cut(entry, "\t")
		return entryName == first
	})
	if err != nil || place < 0 {
		return tree, false, err
	}
	facts := strings.Fields(entries[place])
	was := facts[2]
	var now string
	switch {
	case isInFolder && facts[1] == "tree":
		now, changed, err = b.Edit(ctx, was, rest, edit)
	case !isInFolder && strings.HasPrefix(facts[0], "100"):
		now, changed, err = b.editBlob(ctx, was, edit)
	}
	if err != nil || !changed {
		return tree, false, err
	}
	entries[place] = strings.Replace(entries[place], was, now, 1)
	// A partial clone lacks the contents of files that are not checked out.
	edited, err = b.git(ctx, strings.Join(entries, "\x00")+"\x00", "mktree", "-z", "--missing")
	return edited, err == nil, err
}

func (b *Branch) editBlob(ctx context.Context, blob string, edit func([]byte) ([]byte, bool)) (edited string, changed bool, err error) {
	content, err := b.read(ctx, blob)
	if err != nil {
		return "", false, err
	}
	result, changed := edit([]byte(content))
	if !changed {
		return blob, false, nil
	}
	edited, err = b.git(ctx, string(result), "hash-object", "-w", "--stdin")
	return edited, err == nil, err
}

func (b *Branch) read(ctx context.Context, blob string) (string, error) {
	return b.command(ctx, "", "cat-file", "blob", blob).Text(ctx)
}
