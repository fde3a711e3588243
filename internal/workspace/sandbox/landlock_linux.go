package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/paths"
)

// Listing folders is not restricted. Many tools list the folders above the workspace, and the right
// to list one reaches everything under it.
const (
	fileRights   = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
	folderRights = fileRights | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	// A new device file would give root the whole disk, so none can be made anywhere.
	restrictedRights = folderRights | ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

var harmlessDevices = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
}

func landlockVersion() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case errors.Is(err, syscall.ENOSYS), errors.Is(err, syscall.EOPNOTSUPP):
		return 0, nil
	case err != nil:
		return 0, err
	}
	return abi, nil
}

// Status says what this system can enforce.
func Status() Report { return describe(landlockVersion()) }

// describe explains a version of Landlock, which is zero where there is none.
func describe(abi int, err error) Report {
	switch {
	case err != nil:
		return Report{Summary: fmt.Sprintf("commands fail until the sandbox is turned off: this system refuses Landlock (%v)", err)}
	case abi == 0:
		return Report{absent: true, Summary: unconfined + "this system has no Landlock, which needs Linux 5.19 or later"}
	case abi == 1:
		return Report{absent: true, Summary: unconfined + "before Linux 5.19, Landlock forbids every move between folders"}
	}
	r := Report{Enforced: true, Summary: fmt.Sprintf("Landlock (ABI %d) confines what commands write and read", abi)}
	if abi == 2 {
		r.Summary += ", but cannot stop them truncating a file before Linux 6.2"
	}
	return r
}

func (r Rules) landlock() error {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return os.NewSyscallError("landlock", err)
	}
	handled := landlock.AccessFSSet(restrictedRights)
	if abi < 3 {
		handled &^= ll.AccessFSTruncate
	}
	ruleset, flags, err := landlock.Config{HandledAccessFS: handled}.NewRulesetFD(r.grants(handled)...)
	if err != nil {
		return err
	}
	defer syscall.Close(ruleset)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := dropRootsWaysOut(); err != nil {
		return err
	}
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(ruleset, flags))
}

// dropRootsWaysOut takes from root the rights with which it could undo a mount or go round the file system.
// Without new privileges, no program gets them back.
func dropRootsWaysOut() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	for _, right := range []int{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO, unix.CAP_SYS_PTRACE, unix.CAP_SYS_BOOT,
		unix.CAP_DAC_READ_SEARCH, unix.CAP_NET_RAW, unix.CAP_NET_ADMIN, unix.CAP_BPF, unix.CAP_PERFMON,
	} {
		set := &sets[right/32]
		set.Effective &^= 1 << (right % 32)
		set.Permitted &^= 1 << (right % 32)
		set.Inheritable &^= 1 << (right % 32)
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

// disks lists the devices from which root could read any file.
func disks() (all []string) {
	entries, _ := os.ReadDir("/dev")
	for _, entry := range entries {
		if entry.Type() == fs.ModeDevice {
			all = append(all, "/dev/"+entry.Name())
		}
	}
	return all
}

func (r Rules) grants(handled landlock.AccessFSSet) []landlock.Rule {
	var grants []landlock.Rule
	grant := func(path string, rights landlock.AccessFSSet) {
		// What cannot be reached needs no rule, and a rule for a link would apply to its target.
		info, err := os.Lstat(path)
		if err != nil || info.Mode().Type() == fs.ModeSymlink {
			return
		}
		if !info.IsDir() {
			rights &= fileRights
		}
		grants = append(grants, landlock.PathAccess(rights&handled, path).IgnoreIfMissing())
	}
	hidden := append(disks(), r.Hidden...)
	// Landlock can only allow, so hiding a path takes a rule for each of its neighbours.
	// The system's folders are named too, because a vendor's sandbox around this one may forbid listing "/".
	for _, top := range []string{"/", "/bin", "/dev", "/etc", "/lib", "/lib64", "/opt", "/proc", "/sbin", "/sys", "/usr"} {
		for _, path := range paths.AllBut(top, hidden) {
			grant(path, ll.AccessFSReadFile)
		}
	}
	for _, path := range harmlessDevices {
		grant(path, fileRights)
	}
	for _, path := range r.Writable {
		grant(path, folderRights)
	}
	return grants
}
