package teamtools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/tools/tool"
)

type contextArgs struct {
	Project string `json:"project,omitempty" jsonschema:"Default: all."`
	Kind    string `json:"kind,omitempty" jsonschema:"routes, types or schemas. Default: all."`
	Query   string `json:"query,omitempty" jsonschema:"Keep entries with this text."`
	Offset  int    `json:"offset,omitempty"`
}

// asksFor also takes either half of "name (id)", which is what projects with one name are called.
func (args contextArgs) asksFor(project string) bool {
	name, id, _ := strings.Cut(strings.TrimSuffix(project, ")"), " (")
	return slices.ContainsFunc([]string{"", "all", project, name, id}, func(s string) bool { return strings.EqualFold(s, args.Project) })
}

// ProjectContext is the tool that shows what contexts returns: that of this project and the linked ones.
func ProjectContext(contexts func(context.Context) ([]shared.Context, error)) tool.Tool {
	const description = "List the routes, types and schemas of this project and the linked ones."
	return define("project_context", description, tool.Reads, func(ctx context.Context, args contextArgs) (string, error) {
		args.Kind = strings.ToLower(args.Kind)
		if kinds := []string{"routes", "types", "schemas", "all"}; args.Kind != "" && !slices.Contains(kinds, args.Kind) {
			return "", fmt.Errorf("%.40q is not a kind; %s", args.Kind, names.Hint(args.Kind, kinds))
		}
		all, err := contexts(ctx)
		if err != nil {
			return "", err
		}
		var lines, known []string
		for _, c := range all {
			known = append(known, c.Project)
			if args.asksFor(c.Project) {
				lines = append(lines, entries(c, args)...)
			}
		}
		if lines == nil {
			return "", fmt.Errorf("%.80q is not a linked project; %s", args.Project, names.Hint(args.Project, known))
		}
		return pageOf(lines, max(args.Offset, 0)), nil
	})
}

// entries always has a first line, about the project.
func entries(c shared.Context, args contextArgs) []string {
	if c.Scanned.IsZero() {
		return []string{c.Project + " has shared nothing yet: `rota sync` there does that."}
	}
	lines := []string{fmt.Sprintf("%s has %d routes, %d types and %d schemas.", c.Project, len(c.Routes), len(c.Types), len(c.Schemas))}
	add := func(kind, entry, file string, line int) {
		text := fmt.Sprintf("%s (%s %s:%d)", entry, c.Project, file, line)
		if slices.Contains([]string{"", "all", kind}, args.Kind) && strings.Contains(strings.ToLower(text), strings.ToLower(args.Query)) {
			lines = append(lines, clip.Middle(text, 4000))
		}
	}
	for _, r := range c.Routes {
		if r.UnresolvedPrefix {
			r.Path = "<unknown prefix>" + r.Path
		}
		add("routes", r.Method+" "+r.Path, r.File, r.Line)
	}
	for _, t := range c.Types {
		add("types", "type "+t.Name+" { "+t.Definition+" }", t.File, t.Line)
	}
	for _, s := range c.Schemas {
		var fields []string
		for _, field := range s.Shape {
			fields = append(fields, field.Name+": "+field.Text)
		}
		add("schemas", s.Type+" "+s.Name+" { "+strings.Join(fields, "; ")+" }", s.File, s.Line)
	}
	return lines
}

func pageOf(lines []string, offset int) string {
	if offset >= len(lines) {
		return fmt.Sprintf("Nothing is left: the last offset is %d.", len(lines)-1)
	}
	var b strings.Builder
	for i := offset; i < len(lines); i++ {
		if b.Len()+len(lines[i]) > clip.ToolOutput-200 {
			fmt.Fprintf(&b, "%d more are left: narrow the query, or call again with offset=%d.", len(lines)-i, i)
			break
		}
		b.WriteString(lines[i] + "\n")
	}
	return b.String()
}
