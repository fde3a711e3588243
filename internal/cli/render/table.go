package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

// WriteTable writes rows in columns, each cell as one clean line.
func WriteTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.Line(cell, 300)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// WriteClaims writes a line for each claim.
func WriteClaims(w io.Writer, list claims.List) error {
	rows := [][]string{{"PATH", "HOLDER", "UNTIL"}}
	for _, c := range list {
		rows = append(rows, []string{c.Path, c.Holder, c.Until.Local().Format(time.DateTime)})
	}
	return WriteTable(w, rows)
}
