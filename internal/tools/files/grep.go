package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const grepDescription = "Search files line by line for a regular expression (RE2: no look-around or back-references). " +
	"Prints path:line:text. Skips ignored files, binary files and symbolic links."

type grepArgs struct {
	Pattern       string `json:"pattern" jsonschema:"the regular expression"`
	Path          string `json:"path,omitempty" jsonschema:"a file or folder; default: the workspace root"`
	Include       string `json:"include,omitempty" jsonschema:"search only files that match one of these globs, such as *.go,*.md or src/**/*.{js,ts}"`
	CaseSensitive *bool  `json:"case_sensitive,omitempty" jsonschema:"default: true"`
}

func (t toolbox) grep(_ context.Context, _ tool.Caller, args grepArgs) (tool.Action, error) {
	s, err := newSearcher(args.Pattern, args.CaseSensitive != nil && !*args.CaseSensitive)
	if err != nil {
		return tool.Action{}, err
	}
	if args.Include != "" {
		if err := checkGlob("include", args.Include); err != nil {
			return tool.Action{}, err
		}
	}
	return t.reading(fmt.Sprintf("grep %q in", args.Pattern), args.Path, func(ctx context.Context, p place) (string, error) {
		info, err := t.ws.Stat(p.Path)
		switch {
		case err != nil:
			return "", err
		case info.IsDir():
			return t.grepFolder(ctx, s, p, args.Include)
		}
		result := t.searchFile(ctx, s, p.Path, nil)
		if result.err != nil {
			return "", result.err
		}
		return renderMatches([]fileMatches{result}, &walk{}), nil
	})
}

func (t toolbox) grepFolder(ctx context.Context, s *searcher, p place, include string) (string, error) {
	var files []string
	globs := readings(include)
	w := walk{view: p.view, visit: func(entry firewall.Entry, rel string) error {
		if entry.Type.IsRegular() && (include == "" || included(globs, entry.Path, rel)) {
			files = append(files, entry.Path)
		}
		return nil
	}}
	if err := w.run(ctx, p.Target); err != nil {
		return "", err
	}
	results := t.searchAll(ctx, s, files)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return renderMatches(results, &w), nil
}

// included takes a glob to mean a file's name, its path from the folder searched, or from the root.
func included(globs []string, fromRoot, fromStart string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimPrefix(glob, "./")
		return doublestar.MatchUnvalidated(glob, path.Base(fromRoot)) ||
			doublestar.MatchUnvalidated(glob, fromStart) || doublestar.MatchUnvalidated(glob, fromRoot)
	})
}

type fileMatches struct {
	lines []string
	err   error
}

// searchAll stops once there are more matches than can be shown. Files are taken in order and
// always finished, so the ones that are shown do not depend on timing.
func (t toolbox) searchAll(ctx context.Context, s *searcher, files []string) []fileMatches {
	results := make([]fileMatches, len(files))
	var next, matches atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			buffer := make([]byte, 128<<10)
			for matches.Load() <= maxResults && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(files) {
					return
				}
				results[i] = t.searchFile(ctx, s, files[i], buffer)
				matches.Add(int64(len(results[i].lines)))
			}
		})
	}
	workers.Wait()
	return results
}

func (t toolbox) searchFile(ctx context.Context, s *searcher, name string, buffer []byte) (result fileMatches) {
	f, _, err := t.ws.OpenFile(name)
	if err != nil {
		return fileMatches{err: err}
	}
	defer f.Close()
	err = s.search(interruptible{ctx: ctx, Reader: f}, buffer, func(number int, text string) bool {
		result.lines = append(result.lines, fmt.Sprintf("%s:%d:%s", firewall.Show(name), number, text))
		return len(result.lines) <= maxResults
	})
	if err != nil {
		result.err = fmt.Errorf("%s: %w", firewall.Show(name), err)
	}
	return result
}

func renderMatches(results []fileMatches, w *walk) string {
	var found listing
	for _, result := range results {
		for _, line := range result.lines {
			found.add(line)
		}
		if found.full {
			break
		}
		if result.err != nil && !errors.Is(result.err, errBinary) && !errors.Is(result.err, fs.ErrNotExist) {
			w.failures = append(w.failures, result.err)
		}
	}
	return found.render(w, "No line matches.", "narrow the pattern, the path or include")
}
