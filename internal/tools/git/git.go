// Package git holds the tools that show and commit the changes in a workspace.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

// maxOutput only bounds memory. It is far above what a model is shown, so that results are
// redacted before they are cut.
const maxOutput = 4 << 20

// Options configure git_commit.
type Options struct {
	// Redact is applied to each message.
	Redact func(string) string
	// Sandbox confines git with its hooks and filters, unless it is nil.
	Sandbox *sandbox.Policy
	// Timeout is 10 minutes when zero.
	Timeout time.Duration
}

// Tools returns the git tools of a workspace.
func Tools(ws *firewall.Workspace, o Options) []tool.Tool {
	o.Timeout = cmp.Or(o.Timeout, 10*time.Minute)
	t := toolbox{ws: ws, Options: o}
	return []tool.Tool{
		tool.Define("git_status", statusDescription, tool.Reads, t.status),
		tool.Define("git_diff", diffDescription, tool.Reads, t.diff),
		tool.Define("git_commit", commitDescription, tool.Acts, t.commit),
	}
}

type toolbox struct {
	ws *firewall.Workspace
	Options
}

// A repository runs git in the workspace's root.
type repository struct {
	ws      *firewall.Workspace
	env     []string
	sandbox *sandbox.Policy
	// prefix leads from the top of the work tree to the root. It is empty or ends in a slash.
	prefix string
}

// misleading variables point git at another repository, or change what a path means.
var misleading = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

var errNoRepository = errors.New("the workspace is not in a git repository, so the git tools cannot be used here")

func (t toolbox) open(ctx context.Context, caller tool.Caller) (repository, error) {
	r := repository{ws: t.ws, sandbox: t.Sandbox, env: slices.DeleteFunc(slices.Clone(caller.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(misleading, name)
	})}
	output, err := r.read(ctx, "rev-parse", "--is-inside-work-tree", "--show-prefix")
	if err != nil && !gitcmd.FoundNoRepository(err) {
		if refusal := gitcmd.Refusal(err.Error()); refusal != nil {
			return r, fmt.Errorf("only the user may settle this, so pass it on: %w", refusal)
		}
		return r, err
	}
	prefix, inside := strings.CutPrefix(output, "true\n")
	if !inside {
		return r, errNoRepository
	}
	r.prefix = strings.TrimSuffix(prefix, "\n")
	return r, nil
}

// read returns the output of a command that changes nothing.
func (r repository) read(ctx context.Context, args ...string) (string, error) {
	var output strings.Builder
	err := r.readTo(ctx, &output, args...)
	return output.String(), err
}

func (r repository) readTo(ctx context.Context, output io.Writer, args ...string) error {
	// git diff rewrites the index in spite of --no-optional-locks, unless it is told not to refresh it.
	options := []string{
		"git", "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", "-c", "core.fsmonitor=false",
		"-c", "core.quotePath=false", "-c", "diff.relative=false",
	}
	problems := clip.NewBuffer(maxOutput)
	err := proc.Run(ctx, proc.Command{
		Argv: r.sandbox.Wrap(append(options, args...)), Dir: r.ws.Root(), Env: append(slices.Clip(r.env), "LC_ALL=C"),
		Stdout: output, Stderr: problems,
	})
	return failure(args[0], err, problems.String())
}

// write returns all that a command with effects prints.
func (r repository) write(ctx context.Context, input string, args ...string) (string, error) {
	// Maintenance would go on in the background, and be killed half way when git returns.
	options := []string{"git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"}
	output := clip.NewBuffer(maxOutput)
	err := proc.Run(ctx, proc.Command{
		Argv: r.sandbox.Wrap(append(options, args...)), Dir: r.ws.Root(), Env: r.env,
		Stdin: strings.NewReader(input), Stdout: output, Stderr: output,
	})
	return output.String(), failure(args[0], err, output.String())
}

func failure(command string, err error, output string) error {
	if err == nil {
		return nil
	}
	output = strings.TrimSpace(output)
	if output != "" {
		output = "\n" + output
	}
	return fmt.Errorf("git %s failed: %w%s", command, err, output)
}

// withNotes puts each note that is not empty on a line of its own, in brackets.
func withNotes(text string, notes ...string) string {
	for _, note := range notes {
		if note != "" {
			text += "[" + note + "]\n"
		}
	}
	return text
}
