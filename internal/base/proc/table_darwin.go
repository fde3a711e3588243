package proc

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// SSTOP and SZOMB in sys/proc.h.
const (
	stateStopped = 4
	stateZombie  = 5
)

func processTable() []Process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []Process
	for i := range rows {
		// To getsid and kill, the kernel's id of 0 means the caller.
		if rows[i].Proc.P_pid != 0 {
			table = append(table, processOf(&rows[i]))
		}
	}
	return table
}

func readProcess(pid int) (Process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 || int(row.Proc.P_pid) != pid {
		return Process{}, false
	}
	return processOf(row), true
}

func processOf(row *unix.KinfoProc) Process {
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return Process{
		PID:         pid,
		Parent:      int(row.Eproc.Ppid),
		Group:       int(row.Eproc.Pgid),
		Name:        unix.ByteSliceToString(row.Proc.P_comm[:]),
		Started:     time.Duration(row.Proc.P_starttime.Nano()),
		HasTerminal: row.Eproc.Tdev != -1,
		session:     session,
		zombie:      row.Proc.P_stat == stateZombie,
		stopped:     row.Proc.P_stat == stateStopped,
	}
}

// execArgs is what a process was started with.
type execArgs struct {
	executable string
	args, env  []string
}

func (p Process) execArgs() execArgs {
	data, _ := unix.SysctlRaw("kern.procargs2", p.PID)
	if len(data) < 4 {
		return execArgs{}
	}
	count := int(binary.NativeEndian.Uint32(data))
	all := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
	if count >= len(all) {
		return execArgs{}
	}
	return execArgs{executable: all[0], args: all[1 : 1+count], env: all[1+count:]}
}

// SameUser reports whether the process belongs to this process's user.
func (p Process) SameUser() bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", p.PID)
	return err == nil && int(row.Eproc.Ucred.Uid) == os.Getuid()
}

// Args returns the process's command line, without empty arguments.
func (p Process) Args() []string { return p.execArgs().args }

// Environ returns the environment that the process was started with.
func (p Process) Environ() []string { return p.execArgs().env }

// Dir returns the directory that the process was started in. Its present one cannot be had without cgo.
func (p Process) Dir() string { return Getenv(p.Environ(), "PWD") }

// Executable returns the path of the process's program.
func (p Process) Executable() string { return p.execArgs().executable }

// LastInput returns when the process's terminal was last typed in.
func (p Process) LastInput() time.Time {
	var input unix.Stat_t
	if row, err := unix.SysctlKinfoProc("kern.proc.pid", p.PID); err == nil {
		_ = unix.Stat(fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(row.Eproc.Tdev))), &input)
	}
	return time.Unix(input.Atim.Unix())
}
