package deploy_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// byHand has the shell functions with which a history is made, in an index and a folder of their own.
const byHand = `set -e
export GIT_INDEX_FILE=$HOME/index GIT_DIR=$PWD/.git GIT_WORK_TREE=$HOME/hand
mkdir -p "$GIT_WORK_TREE"; cd "$GIT_WORK_TREE"; git read-tree --reset -u night
commit() { git add -A; git update-ref refs/heads/night "$(git commit-tree -p night -m Work -m "$1" "$(git write-tree)")"; }
work() { echo done >$1.txt; echo $1 >>CHANGELOG; sed "s/ \] $1/x] $1/" BACKLOG.md >new; mv new BACKLOG.md; }
land() { work $1; commit "Rota-Task: $1"; }
theirs() { echo 1 >theirs; commit Theirs; git rev-parse night; }
`

func TestTheCheckerOfPlansFindsEachKindOfFault(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it looks for orphans in /proc")
	}
	const sound = "land L1; theirs; land L2;"
	for name, c := range map[string]struct {
		history string
		spoil   func(*testing.T, *planEvidence)
		want    []string
	}{
		"sound":              {history: sound},
		"landed twice":       {history: sound + "commit 'Rota-Task: L1'", want: []string{"doubled: L1"}},
		"twice, unnamed":     {history: sound + "echo more >>L1.txt; commit More", want: []string{"doubled: L1"}},
		"before its need":    {history: "land L2; land L1", want: []string{"order: L2 has landed"}},
		"never landed":       {history: "land L1", want: []string{"lost: night lacks some of the work of L2", "misreported: L2"}},
		"one side has won":   {history: "land L1; echo Changes >CHANGELOG; land L2", want: []string{"lost: night lacks some of the work of L1"}},
		"red for a time":     {history: "echo 1 >b.port; land L1; rm b.port; land L2", want: []string{"red: "}},
		"their file is gone": {history: "land L1; theirs; rm theirs; land L2", want: []string{"overwritten: night has lost"}},
		"their commit is gone": {
			history: "land L1; theirs; git update-ref refs/heads/night night^; land L2",
			want:    []string{"overwritten: night has moved from", "overwritten: night has lost"},
		},
		"all around the branch": {
			history: sound + "git update-ref refs/rota-work/t/coder night",
			spoil: func(t *testing.T, e *planEvidence) {
				e.turns = append(e.turns, "L2 *.txt")
				e.git("add", "CHANGELOG")
				for _, file := range []string{"shop/new", "shop/.git/packed-refs.lock", "shop/.git/rota-trees/t/x", "trees/shop-1/t-coder/x"} {
					testenv.WriteFile(t, filepath.Join(e.home, file), "")
				}
				must(0, os.Remove(filepath.Join(e.dir, "draft")))
				start(t, e.home, e.env, []string{"sleep", "600"})
				until(t, "the orphan runs", func() bool { return len(processesOf(e.home)) > 0 })
			},
			want: []string{
				"order: L2 had a turn", "touched: the user's .git/index", "touched: the user's draft", "touched: the user's new",
				"left: the ref", "left: the tree", "left: the tree", "left: the lock", "left: the process",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home, env := testenv.Home(t)
			e := planEvidence{
				repository: repository{dir: filepath.Join(home, "shop"), env: env}, home: home, trees: filepath.Join(home, "trees"),
				needs: map[string][]string{"L1": nil, "L2": {"L1"}}, turns: []string{"L1 *.txt", "L2 L1.txt"},
			}
			e.create(t, "- [ ] L1 One\n- [ ] L2 Two\n")
			e.git("branch", "night")
			night := branchEvidence{name: "night", theirs: strings.Fields(must(e.try("sh", "-c", byHand+c.history))), reported: map[string]string{}}
			for task := range e.needs {
				night.reported[task] = e.git("log", "-1", "--format=%H", "--grep=Rota-Task: "+task, "night")
			}
			e.branches = []branchEvidence{night}
			if c.spoil != nil {
				c.spoil(t, &e)
			}
			if findings := checkPlans(e); !slices.EqualFunc(findings, c.want, strings.HasPrefix) {
				t.Errorf("got %q, want %q", findings, c.want)
			}
		})
	}
}
