package proc

import (
	"bufio"
	"slices"
	"syscall"
	"testing"
	"time"
)

func await(t *testing.T, what string, ids []int, holds func(int) bool) {
	t.Helper()
	giveUp := time.Now().Add(time.Minute)
	for slices.ContainsFunc(ids, func(id int) bool { return !holds(id) }) {
		if time.Now().After(giveUp) {
			t.Fatalf("not all of %v are %s", ids, what)
		}
		time.Sleep(killInterval)
	}
}

func running(pid int) bool { return alive(pid) && !isStopped(pid) }

func send(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Fatal(err)
	}
}

// startFamily has another process run a script that prints one line of ids.
func startFamily(t *testing.T, script string, count int) (parent int, ids []int, out *bufio.Reader) {
	t.Helper()
	cmd, release, out := startParent(t, "/proc/self/exe", script)
	release.Close()
	line, _ := out.ReadString('\n')
	return cmd.Process.Pid, parseIDs(t, line, count), out
}

func TestTheFamilyStopsContinuesAndDiesWithTheCaller(t *testing.T) {
	t.Parallel()
	parent, ids, _ := startFamily(t, brood+"wait", 4)
	send(t, parent, syscall.SIGSTOP)
	await(t, "stopped", ids, isStopped)
	send(t, parent, syscall.SIGCONT)
	await(t, "running", ids, running)
	send(t, parent, syscall.SIGSTOP)
	await(t, "stopped again", ids, isStopped)
	send(t, parent, syscall.SIGKILL)
	await(t, "gone", ids, func(id int) bool { return !alive(id) })
}

func TestAMemberThatWasStoppedBeforeStaysStopped(t *testing.T) {
	t.Parallel()
	parent, ids, _ := startFamily(t, "sleep 1000 & echo $$ $!; wait", 2)
	send(t, ids[1], syscall.SIGSTOP)
	await(t, "stopped", ids[1:], isStopped)
	send(t, parent, syscall.SIGSTOP)
	await(t, "stopped", ids, isStopped)
	send(t, parent, syscall.SIGCONT)
	await(t, "running", ids[:1], running)
	if !isStopped(ids[1]) {
		t.Error("it was continued")
	}
}

func TestAStoppedFamilyMayTidyUpWhenItIsEnded(t *testing.T) {
	t.Parallel()
	parent, ids, out := startFamily(t, `trap 'echo tidy; exit' TERM; sleep 1000 & echo $PPID $$ $!; wait`, 3)
	send(t, parent, syscall.SIGSTOP)
	await(t, "stopped", ids[1:], isStopped)
	send(t, ids[0], syscall.SIGTERM)
	await(t, "gone", ids, func(id int) bool { return !alive(id) })
	send(t, parent, syscall.SIGCONT)
	if line, _ := out.ReadString('\n'); line != "tidy\n" {
		t.Errorf("got %q", line)
	}
}
