package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/mirror/threadfile"
)

const indexFile = "_index.md"

// A row is what the index says of a thread, beside its file and status.
type row struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Last  string `json:"last"`
	Done  int    `json:"done,omitempty"`
	Boxes int    `json:"boxes,omitempty"`
	Seq   uint64 `json:"seq"`
}

func (r row) progress() string {
	switch r.Boxes {
	case 0:
		return "—"
	case r.Done:
		return "✓"
	}
	return fmt.Sprintf("%d/%d", r.Done, r.Boxes)
}

func (t *threadsPass) writeIndex() error {
	cell := strings.NewReplacer(`\`, `\\`, "|", `\|`, "[", `\[`, "<", `\<`, "`", "'").Replace
	var b strings.Builder
	fmt.Fprintf(&b, "# Threads for `%s`\n\n> rota writes this list. To take part, append to a thread's file, or use `rota post ID`.\n\n",
		cell(threadfile.Name(t.Threads.Project().Name)))
	files := t.state.Threads
	if len(files) == 0 {
		b.WriteString("No threads.\n")
	} else {
		b.WriteString("| Thread | From | To | Status | Progress | Last speaker | Id |\n| ------ | ---- | -- | ------ | -------- | ------------ | -- |\n")
	}
	for _, id := range slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Compare(files[b].Row.Seq, files[a].Row.Seq) }) {
		if f := files[id]; f.Through > 0 {
			fmt.Fprintf(&b, "| [`%s`](./%s) | %s | %s | %s | %s | %s | %s |\n",
				cell(f.Name), url.PathEscape(f.Name), cell(f.Row.From), cell(f.Row.To), f.Status, f.Row.progress(), cell(f.Row.Last), id)
		}
	}
	_, err := t.dir.overwrite(indexFile, []byte(b.String()))
	return err
}
