package live

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const zombie = 5

// inspect reports false for a process that is gone, or is another user's.
func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie || int(info.Eproc.Ucred.Uid) != os.Getuid() {
		return process{}, false
	}
	p := process{pid: pid, parent: int(info.Eproc.Ppid), started: info.Proc.P_starttime.Nano(), terminal: info.Eproc.Tdev != -1}
	_, p.args, _ = p.launch()
	return p, true
}

func (p process) launch() (program string, args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", p.pid)
	if len(data) < 4 {
		return "", nil, nil
	}
	count := int(binary.NativeEndian.Uint32(data))
	all := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
	if count >= len(all) {
		return "", nil, nil
	}
	return all[0], all[1 : 1+count], all[1+count:]
}

func processes() (all []process) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range infos {
		if p, ok := inspect(int(infos[i].Proc.P_pid)); ok {
			all = append(all, p)
		}
	}
	return all
}

func (p process) environ() []string {
	_, _, env := p.launch()
	return env
}

func (p process) program() string {
	program, _, _ := p.launch()
	return program
}

// dir is where it was started, as the system does not tell without cgo where it is now.
func (p process) dir() string { return p.getenv("PWD") }

func (p process) typedIn() time.Time {
	var input unix.Stat_t
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", p.pid); err == nil {
		_ = unix.Stat(fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(info.Eproc.Tdev))), &input)
	}
	return time.Unix(input.Atim.Unix())
}
