// Package tool is what a tool must provide to stand behind the gate.
//
// A call has two steps. Prepare checks the arguments and says what would happen, without any
// effect. The gate decides, and only then runs the action. An error from either step goes to the
// model as the call's result, so it should say what to do instead.
package tool

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
)

// LongestWait is under the minute after which most MCP clients give up on a call.
const LongestWait = 50 * time.Second

// ErrRefused is wrapped by an error of Prepare that is about what the call would do, and not about its arguments.
var ErrRefused = errors.New("refused in every approval mode")

// Effect is what a tool can do, which decides how each approval mode treats it.
type Effect int

const (
	// Reads changes nothing, and is allowed in every mode.
	Reads Effect = iota
	// Edits changes files in the workspace, and only those in [Action.Paths].
	Edits
	// Acts can have any other effect.
	Acts
	// Talks writes to threads. It is allowed in every mode, but never repeated.
	Talks
)

// NeedsApproval reports whether the effect depends on the approval mode.
func (e Effect) NeedsApproval() bool { return e == Edits || e == Acts }

// A Tool is safe for concurrent use.
type Tool struct {
	Spec    runners.ToolSpec
	Effect  Effect
	Prepare func(ctx context.Context, caller Caller, arguments string) (Action, error)
	// VendorName is set on a tool that stands for one of a vendor CLI's, which has this name.
	VendorName string
}

// A Caller is the agent behind a call.
type Caller struct {
	// Env is the whole environment for a child process. It holds no provider keys.
	Env []string
	// Stamps is never nil.
	Stamps Stamps
	// FolderUnknown is set for a vendor CLI's command that may start in any folder.
	FolderUnknown bool
	// RefusedSearches, if set, counts the turn's searches that would have shown a secret.
	RefusedSearches *atomic.Int32
	// Background, if set, keeps what a command leaves running until the turn ends.
	Background *proc.Background
}

// Stamps remembers, for one session, what each file held when the agent last read or wrote it.
type Stamps interface {
	// Stamp returns "" for a file that the agent has not touched.
	Stamp(ctx context.Context, path string) (string, error)
	SetStamp(ctx context.Context, path, stamp string) error
}

// An Action is a call that is ready to run.
type Action struct {
	// Preview shows a person what will happen: the command, or a diff.
	Preview string
	// Subjects are what allow patterns are matched against, and each must match one: the paths
	// written, or the simple commands of a shell line. If there are none, only a pattern without
	// a glob matches.
	Subjects []string
	// Unsafe, if set, returns the subjects that still need cover once the harmless ones are left out. A call
	// with none only reads. It may search the workspace, so it is called only to spare a person a request.
	Unsafe func(ctx context.Context) []string
	// Paths are the files that an Edits tool writes or removes, relative to the root, with slashes.
	Paths []string
	// NeedsPerson, if set, says why a person must approve whatever the mode and the patterns.
	NeedsPerson string
	// Run performs the action. Much time may have passed since Prepare. Output that comes with an error is kept.
	Run func(ctx context.Context) (output string, err error)
}
