package files

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

const globDescription = "Find files and folders by a pattern such as **/*.go or src/*.{js,ts}, without ignored files. " +
	"* stays within one folder and ** crosses any number. Folders end in / and symbolic links in @."

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"the pattern, relative to path"`
	Path    string `json:"path,omitempty" jsonschema:"the folder to search; default: the workspace root"`
}

func (t toolbox) glob(_ context.Context, _ tool.Caller, args globArgs) (tool.Action, error) {
	if err := checkGlob("pattern", args.Pattern); err != nil {
		return tool.Action{}, err
	}
	// The fixed start of a pattern is a path like any other, and passes the firewall as one.
	start, pattern := doublestar.SplitPattern(path.Clean(args.Pattern))
	if !path.IsAbs(start) {
		start = path.Join(args.Path, start)
	}
	onlyFolders := strings.HasSuffix(args.Pattern, "/")
	anyDepth := strings.Contains(pattern, "**")
	return t.reading("glob "+firewall.Show(pattern)+" in", start, func(ctx context.Context, p place) (string, error) {
		if err := t.requireFolder(p.Path); err != nil {
			return "", err
		}
		var found listing
		w := walk{view: p.view, visit: func(entry firewall.Entry, rel string) error {
			matches := doublestar.MatchUnvalidated(pattern, rel) && (entry.Type.IsDir() || !onlyFolders)
			switch {
			case matches && !found.add(label(entry)):
				return fs.SkipAll
			case !anyDepth && levels(rel) >= levels(pattern):
				return fs.SkipDir
			}
			return nil
		}}
		if err := w.run(ctx, p.Target); err != nil {
			return "", err
		}
		nothing := "Nothing matches."
		if len(readings(args.Pattern)) > 1 {
			nothing += " Write several patterns as {*.go,*.ts}."
		}
		if !anyDepth {
			nothing += " Use **/ to search subfolders too."
		}
		return found.render(&w, nothing, "narrow the pattern or the path"), nil
	})
}

func checkGlob(argument, pattern string) error {
	// Each pair of braces multiplies the work of a match, which cannot be interrupted.
	const mostBraces = 4
	switch {
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return fmt.Errorf("%s %.200q is not a valid glob: write it like **/*.go, and close each [ and {", argument, pattern)
	case strings.Count(pattern, "{") > mostBraces:
		return fmt.Errorf("%s has more than %d pairs of braces: split it into several calls", argument, mostBraces)
	}
	return nil
}

// readings returns a glob, and its parts if it is a list such as "*.go, *.ts". The whole stays
// among them because a name may hold a comma or a space.
func readings(glob string) []string {
	all := []string{glob}
	start := 0
	depth := 0
	for i := 0; i <= len(glob); i++ {
		switch {
		case i == len(glob), depth == 0 && (glob[i] == ',' || strings.HasPrefix(glob[i:], " *")):
			if part := strings.TrimSpace(glob[start:i]); part != "" && part != glob && doublestar.ValidatePattern(part) {
				all = append(all, part)
			}
			start = i + 1
		case glob[i] == '\\' && i+1 < len(glob):
			i++
		case glob[i] == '{' || glob[i] == '[':
			depth++
		case depth > 0 && (glob[i] == '}' || glob[i] == ']'):
			depth--
		}
	}
	return all
}
