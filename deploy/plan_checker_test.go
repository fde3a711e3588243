package deploy_test

// This checker knows a plan only by what git, the disk and /proc show, and imports none of rota.

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// planCheck is the check of every plan. It fails on half-done work, on conflict markers, and on a port or a line that is there twice.
const planCheck = `! grep -qs '^begun' *.txt && ! grep -q '^[<>]' CHANGELOG && [ -z "$(sort *.port CHANGELOG | uniq -d)" ]`

// A repository is the user's, as the test itself reaches it.
type repository struct {
	dir string
	env []string
}

func (r repository) try(argv ...string) (string, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = r.dir, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", argv, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func (r repository) git(args ...string) string {
	return must(r.try(append([]string{"git"}, args...)...))
}

// checkout returns all that is the user's own: their files, index, settings, HEAD and the branch that they are on.
func (r repository) checkout() map[string]string {
	own := map[string]string{"main": r.git("rev-parse", "main")}
	for _, name := range []string{".git/index", ".git/HEAD", ".git/config"} {
		own[name] = readFile(filepath.Join(r.dir, name))
	}
	must(0, fs.WalkDir(os.DirFS(r.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if name == ".git" || name == ".rota" {
			return fs.SkipDir
		}
		own[name] = "has " + readFile(filepath.Join(r.dir, name))
		return err
	}))
	return own
}

// planEvidence is what the test knows of one backlog, which has been run once for each branch.
type planEvidence struct {
	repository
	// needs has every task. A task T makes the file T.txt, and one whose id starts with L also adds a line to CHANGELOG.
	needs    map[string][]string
	branches []branchEvidence
	// before is the checkout as the user left it.
	before map[string]string
	// turns has a line for each turn: the task, and the files *.txt that it found.
	turns []string
	// home is that of all processes that the plans have started, and trees the folder of their work trees.
	home, trees string
}

type branchEvidence struct {
	name string
	// theirs are the commits that someone else has put on the branch.
	theirs []string
	// reported has each task's commit, as the last run printed it.
	reported map[string]string
}

type planFindings []string

func (f *planFindings) addf(format string, args ...any) {
	*f = append(*f, fmt.Sprintf(format, args...))
}

func checkPlans(e planEvidence) []string {
	var f planFindings
	for _, b := range e.branches {
		positions := strings.Fields(e.git("reflog", "show", "--format=%H", b.name, "--"))
		slices.Reverse(positions)
		f.checkPositions(e, b, positions)
		f.checkTasks(e, b, positions)
	}
	for _, turn := range e.turns {
		words := strings.Fields(turn)
		for _, need := range e.needs[words[0]] {
			if !slices.Contains(words, need+".txt") {
				f.addf("order: %s had a turn without the work of %s", words[0], need)
			}
		}
	}
	after := e.checkout()
	names := slices.Concat(slices.Collect(maps.Keys(e.before)), slices.Collect(maps.Keys(after)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if e.before[name] != after[name] {
			f.addf("touched: the user's %s", name)
		}
	}
	f.checkLeftovers(e)
	return f
}

// checkPositions looks at every commit that the branch has been at, the earliest first.
func (f *planFindings) checkPositions(e planEvidence, b branchEvidence, positions []string) {
	if len(positions) == 0 || positions[len(positions)-1] != e.git("rev-parse", b.name) {
		f.addf("overwritten: %s has moved without an entry in its reflog", b.name)
	}
	for i, position := range positions {
		const inCopy = `copy=$(mktemp -d) && trap 'rm -r "$copy"' EXIT && git archive "$0" | tar -xC "$copy" && cd "$copy" && `
		if _, err := e.try("sh", "-c", inCopy+planCheck, position); err != nil {
			f.addf("red: %s has been at %.8s, where the check fails", b.name, position)
		}
		if i > 0 && e.git("rev-list", positions[i-1], "^"+position) != "" {
			f.addf("overwritten: %s has moved from %.8s to %.8s, which lacks it", b.name, positions[i-1], position)
		}
	}
	onBranch := strings.Fields(e.git("rev-list", b.name))
	files := strings.Fields(e.git("ls-tree", "--name-only", b.name))
	for _, commit := range b.theirs {
		made := e.git("diff-tree", "--no-commit-id", "--name-only", commit)
		if !slices.Contains(onBranch, commit) || !slices.Contains(files, made) {
			f.addf("overwritten: %s has lost someone else's commit %.8s", b.name, commit)
		}
	}
}

func (f *planFindings) checkTasks(e planEvidence, b branchEvidence, positions []string) {
	// A commit counts as a task's if it says so, or if it changes the task's file.
	landings := map[string][]string{}
	log := e.git(slices.Concat([]string{"log", "--name-only", "--format=%x00%H%n%(trailers:key=Rota-Task,valueonly)", b.name}, positions, []string{"--"})...)
	for _, entry := range strings.Split(log, "\x00")[1:] {
		words := strings.Fields(entry)
		for task := range e.needs {
			if words[0] != e.before["main"] && (slices.Contains(words, task) || slices.Contains(words, task+".txt")) {
				landings[task] = append(landings[task], words[0])
			}
		}
	}
	// Git fails if nothing matches.
	lines, _ := e.try("git", "grep", "", b.name)
	has := func(file, start string) bool { return strings.Contains("\n"+lines, "\n"+b.name+":"+file+":"+start) }
	for _, task := range slices.Sorted(maps.Keys(e.needs)) {
		commits := landings[task]
		isLogged := task[0] != 'L' || has("CHANGELOG", task)
		if !has(task+".txt", "done") || !has("BACKLOG.md", "- [x] "+task+" ") || !isLogged {
			f.addf("lost: %s lacks some of the work of %s", b.name, task)
		}
		if len(commits) > 1 {
			f.addf("doubled: %s has landed on %s as %.8s", task, b.name, commits)
		}
		if !slices.Contains(commits, b.reported[task]) {
			f.addf("misreported: %s is on %s as %.8s, and not as %.8q", task, b.name, commits, b.reported[task])
		}
		for _, commit := range commits {
			for _, need := range e.needs[task] {
				if e.git("ls-tree", commit+"^", need+".txt") == "" {
					f.addf("order: %s has landed on %s before %s", task, b.name, need)
				}
			}
		}
	}
}

func (f *planFindings) checkLeftovers(e planEvidence) {
	for _, ref := range strings.Fields(e.git("for-each-ref", "--format=%(refname)")) {
		isPlanned := slices.ContainsFunc(e.branches, func(b branchEvidence) bool { return ref == "refs/heads/"+b.name })
		if !isPlanned && ref != "refs/heads/main" {
			f.addf("left: the ref %s", ref)
		}
	}
	records := must(filepath.Glob(filepath.Join(e.dir, ".git", "rota-trees", "*")))
	for _, tree := range append(must(filepath.Glob(filepath.Join(e.trees, filepath.Base(e.dir)+"-*", "*"))), records...) {
		f.addf("left: the tree %s", tree)
	}
	must(0, fs.WalkDir(os.DirFS(e.dir), ".git", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".lock") {
			f.addf("left: the lock %s", name)
		}
		return err
	}))
	for _, command := range processesOf(e.home) {
		f.addf("left: the process %q", command)
	}
}

// processesOf lists the commands that are running with a home folder.
func processesOf(home string) (commands []string) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		if slices.Contains(strings.Split(readFile(dir+"/environ"), "\x00"), "HOME="+home) {
			commands = append(commands, readFile(dir+"/cmdline"))
		}
	}
	return commands
}
