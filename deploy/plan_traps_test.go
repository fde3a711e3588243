package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// rota has no hooks for tests. Instead the programs that it starts stop at named points: git, the agents and the check.
// A trap is a named pipe in the run's own folder. The first program to come by takes it, and waits for a line.
const stopAt = `stop_at() {
	if [ -e "$TRAPS/$1" ] && mv "$TRAPS/$1" "$TRAPS/$1.$$" 2>/dev/null; then read -r _ <"$TRAPS/$1.$$"; fi
}
`

// gitScript tells the steps apart by what git is asked to do.
const gitScript = `
case $* in
*'update-ref --stdin'* | *commit-tree*) input=$(cat) ;;
*read-tree*' -u '* | *update-ref*) ;;
*) exec "$git" "$@" ;;
esac
case "$* $input" in
*'rota: land'*) point=move ;;
*'Rota-Task: '*) point=build ;;
*'delete refs/rota-base/'*) point=remove ;;
*'update refs/rota-work/'*) point=freeze ;;
*'update refs/rota-base/'*) point=refs ;;
*'update-ref refs/heads/rota/'*) point=commit ;;
*read-tree*) case $PWD in *-landing-*) point=scratch ;; *) point=files ;; esac ;;
*) point=other ;;
esac
stop_at "before-$point"
printf '%s\n' "$input" | "$git" "$@"
status=$?
stop_at "after-$point"
exit $status
`

// coderScript can be cut off anywhere, and run again. Tasks L* conflict in CHANGELOG. Tasks P* each take the
// next free port, so they pass alone and fail together. Each turn leaves a child behind.
const coderScript = `
echo "$ROTA_TASK" *.txt >>"$kit/turns"
echo begun >"$ROTA_TASK.txt"
sleep 600 >/dev/null 2>&1 &
stop_at turn
case $ROTA_TASK in
L*)
	{ grep -v '^[<=>]' CHANGELOG; grep -qx "$ROTA_TASK" CHANGELOG || echo "$ROTA_TASK"; } >"$kit/log.$$"
	mv "$kit/log.$$" CHANGELOG ;;
P*)
	: >"$ROTA_TASK.port"
	set -- *.port
	echo $# >"$ROTA_TASK.port" ;;
esac
echo done >"$ROTA_TASK.txt"
echo DONE
`

const reviewerScript = `
stop_at review
echo 'VERDICT: approve'
`

const checkScript = `
case $PWD in *-landing-*) stop_at queue-check ;; *) stop_at thread-check ;; esac
` + planCheck

// writeKit returns a folder with the programs git, coder, reviewer and check. It is one that a sandboxed check may write in.
func writeKit(t *testing.T, tmp string) string {
	kit := filepath.Join(tmp, "kit")
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	start := "#!/bin/sh\nkit=" + quote(kit) + "\ngit=" + quote(must(exec.LookPath("git"))) + "\ninput=\n" + stopAt
	for name, script := range map[string]string{"git": gitScript, "coder": coderScript, "reviewer": reviewerScript, "check": checkScript} {
		testenv.WriteFile(t, filepath.Join(kit, name), start+script)
		must(0, os.Chmod(filepath.Join(kit, name), 0o755))
	}
	return kit
}

type trap struct {
	path string
	pipe *os.File
}

func setTrap(t *testing.T, path string) *trap {
	must(0, syscall.Mkfifo(path+".new", 0o600))
	// The pipe stays open, so the line is there whenever its reader comes.
	pipe := must(os.OpenFile(path+".new", os.O_RDWR, 0))
	t.Cleanup(func() { _ = pipe.Close() })
	must(0, os.Rename(path+".new", path))
	return &trap{path: path, pipe: pipe}
}

func (p *trap) hasSprung() bool {
	_, err := os.Lstat(p.path)
	return err != nil
}

func (p *trap) release() {
	_ = os.Remove(p.path)
	_, _ = p.pipe.WriteString("\n")
}
