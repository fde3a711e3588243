package live

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (p process) path(name string) string { return "/proc/" + strconv.Itoa(p.pid) + "/" + name }

func (p process) list(name string) []string {
	data, _ := os.ReadFile(p.path(name))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// inspect reports false for a process that is gone, or is another user's.
func inspect(pid int) (process, bool) {
	p := process{pid: pid}
	data, _ := os.ReadFile(p.path("stat"))
	// The name before these fields may hold anything.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	var owner syscall.Stat_t
	if len(fields) < 20 || fields[0] == "Z" || syscall.Stat(p.path(""), &owner) != nil || int(owner.Uid) != os.Getuid() {
		return p, false
	}
	p.parent, _ = strconv.Atoi(fields[1])
	p.started, _ = strconv.ParseInt(fields[19], 10, 64)
	p.terminal, p.args = fields[4] != "0", p.list("cmdline")
	return p, true
}

func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func (p process) environ() []string { return p.list("environ") }

func (p process) dir() string {
	dir, _ := os.Readlink(p.path("cwd"))
	return dir
}

// program still works after an update has replaced the file.
func (p process) program() string {
	path, _ := os.Readlink(p.path("exe"))
	return strings.TrimSuffix(path, " (deleted)")
}

func (p process) typedIn() time.Time {
	var input syscall.Stat_t
	_ = syscall.Stat(p.path("fd/0"), &input)
	return time.Unix(input.Atim.Unix())
}
