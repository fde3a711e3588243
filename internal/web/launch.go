package web

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Launch opens an address with $BROWSER or the desktop's opener, and reports whether there was one.
func Launch(address string) bool {
	opener := ""
	if runtime.GOOS == "darwin" {
		opener = "open"
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		opener = "xdg-open"
	}
	cmd := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), address)
	// The browser is to outlast a Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cmd.Start() != nil {
		return false
	}
	go func() { _ = cmd.Wait() }()
	return true
}
