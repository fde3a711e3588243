package files

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/rota-agents/rota/internal/workspace/firewall"
)

func (p *plan) preview() string {
	var text strings.Builder
	for _, c := range p.changes {
		text.WriteString(unified(c))
	}
	return text.String()
}

func unified(c *firewall.Change) string {
	a := firewall.Show("a/" + c.Path)
	b := firewall.Show("b/" + c.Path)
	header := fmt.Sprintf("diff --git %s %s\n", a, b)
	var before, after string
	switch {
	case !differs(c):
		return header
	case c.Before == nil:
		header += fmt.Sprintf("new file mode %s\n", gitMode(c.After))
		a = devNull
		after = c.After.Data
	case c.After == nil:
		header += fmt.Sprintf("deleted file mode %s\n", gitMode(c.Before))
		b = devNull
		before = c.Before.Data
	default:
		before = c.Before.Data
		after = c.After.Data
		if gitMode(c.Before) != gitMode(c.After) {
			header += fmt.Sprintf("old mode %s\nnew mode %s\n", gitMode(c.Before), gitMode(c.After))
		}
	}
	// New content is always shown: a script still runs with a NUL byte in it.
	if before != after && notText(before) != "" {
		header += fmt.Sprintf("The old content (%d bytes) is not text and is not shown.\n", len(before))
		before = ""
	}
	// udiff is not used here: past some hundred changes it gives up, and shows all between them as replaced.
	_, body, _ := strings.Cut(string(diff.Diff(a, []byte(before), b, []byte(after))), "\n")
	return header + body
}

const (
	devNull        = "/dev/null"
	modePlain      = "100644"
	modeExecutable = "100755"
)

func gitMode(file *firewall.File) string {
	if file.Mode&0o100 != 0 {
		return modeExecutable
	}
	return modePlain
}
