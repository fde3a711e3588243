package inputline

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"golang.org/x/sys/unix"
)

// A crashGuard restores the terminal if this process crashes. Go runs no code after a panic in another
// goroutine, or after a fatal error, but it does copy its report to a file. The guard is a shell that
// waits for that report on a socket too small to hold it, so the process cannot end before the guard has acted.
type crashGuard struct {
	shell  *exec.Cmd
	report *os.File
}

// guardScript gets the report as stdin, the terminal as descriptor 3, and as arguments what to
// write to the terminal and the settings to restore.
const guardScript = `read -r _ || exit
printf %s "$1" >&3
shift
command -p stty "$@" <&3
while read -r _; do :; done`

// GuardTerminal is for a view that takes the terminal without a [Line]. If the process crashes before stop is called,
// the terminal gets its present mode back, and is sent undo.
func GuardTerminal(terminal *os.File, undo string) (stop func()) {
	mode, err := unix.IoctlGetTermios(int(terminal.Fd()), getTermios)
	if err != nil {
		return func() {}
	}
	return startCrashGuard(int(terminal.Fd()), mode, undo).stop
}

// startCrashGuard returns nil if it fails, since the line works without a guard.
func startCrashGuard(terminal int, saved *unix.Termios, undo string) *crashGuard {
	syscall.ForkLock.RLock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil
	}
	_ = unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_SNDBUF, 64)
	_ = unix.SetsockoptInt(ends[1], unix.SOL_SOCKET, unix.SO_RCVBUF, 64)
	g := &crashGuard{report: os.NewFile(uintptr(ends[0]), "crash report")}
	heard := os.NewFile(uintptr(ends[1]), "crash report")
	defer heard.Close()
	copied, err := unix.FcntlInt(uintptr(terminal), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		_ = g.report.Close()
		return nil
	}
	tty := os.NewFile(uintptr(copied), "terminal")
	defer tty.Close()

	g.shell = &exec.Cmd{
		Path: "/bin/sh", Args: append([]string{"sh", "-c", guardScript, "rota-terminal-guard", undo}, settingsOf(saved)...),
		Env: []string{}, Dir: "/", Stdin: heard, ExtraFiles: []*os.File{tty},
		// In a session of its own, the shell gets none of the terminal's signals.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if g.shell.Start() != nil {
		_ = g.report.Close()
		return nil
	}
	_ = debug.SetCrashOutput(g.report, debug.CrashOptions{})
	return g
}

// settingsOf names, for stty, what [device.take] or raw mode switches off.
func settingsOf(mode *unix.Termios) (settings []string) {
	for name, on := range map[string]bool{
		"icanon": mode.Lflag&unix.ICANON != 0, "echo": mode.Lflag&unix.ECHO != 0, "isig": mode.Lflag&unix.ISIG != 0,
		"iexten": mode.Lflag&unix.IEXTEN != 0, "icrnl": mode.Iflag&unix.ICRNL != 0, "ixon": mode.Iflag&unix.IXON != 0,
		"opost": mode.Oflag&unix.OPOST != 0, "brkint": mode.Iflag&unix.BRKINT != 0,
	} {
		if on {
			settings = append(settings, name)
		}
	}
	return settings
}

func (g *crashGuard) stop() {
	if g == nil {
		return
	}
	_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
	_ = g.shell.Process.Kill()
	_ = g.shell.Wait()
	_ = g.report.Close()
}
