package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// deferFirstCollection lets a short command end before any garbage collection. The libraries' start alone nearly
// fills the 4 MiB at which it would come, and it costs a tenth of such a command's time.
func deferFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(200)
		runtime.AddCleanup(new([16]*byte), func(usual int) { debug.SetGCPercent(usual) }, usual)
	}
}
