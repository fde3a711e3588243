package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// A walk visits what the rules show of a tree, in the order of names. It follows no links.
type walk struct {
	view *firewall.View
	// visit gets each entry with its path from the start. It may return fs.SkipDir or fs.SkipAll.
	visit func(entry firewall.Entry, rel string) error

	hidden int
	// failures are about folders below the start.
	failures []error
}

func (w *walk) run(ctx context.Context, start firewall.Target) error {
	if err := w.folder(ctx, start, ""); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (w *walk) folder(ctx context.Context, dir firewall.Target, rel string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	entries, hidden, err := w.view.List(dir)
	if err != nil && rel == "" {
		return err
	}
	if err != nil {
		w.failures = append(w.failures, err)
	}
	w.hidden += hidden
	for _, entry := range entries {
		below := path.Join(rel, path.Base(entry.Path))
		err := w.visit(entry, below)
		if err == nil && entry.Type.IsDir() {
			err = w.folder(ctx, entry.Target, below)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// missing is the error for a path that does not exist. It suggests similar names, nearest folder first.
func missing(ctx context.Context, view *firewall.View, name string) error {
	const mostVisited, mostShown = 20_000, 5
	var beside, elsewhere []string
	visited := 0
	base := []string{path.Base(name)}
	search := walk{view: view, visit: func(entry firewall.Entry, _ string) error {
		found := path.Base(entry.Path)
		sameFolder := path.Dir(entry.Path) == path.Dir(name)
		switch {
		case sameFolder && (len(names.Near(found, base)) > 0 || strings.EqualFold(stem(found), stem(base[0]))):
			beside = append(beside, firewall.Show(entry.Path))
		case strings.EqualFold(found, base[0]):
			elsewhere = append(elsewhere, firewall.Show(entry.Path))
		}
		visited++
		if visited > mostVisited {
			return fs.SkipAll
		}
		return nil
	}}
	// A search that fails only has less to suggest.
	for _, dir := range slices.Compact([]string{path.Dir(name), "."}) {
		if start, err := view.ForReading(dir); err == nil && len(beside)+len(elsewhere) == 0 {
			visited = 0
			_ = search.run(ctx, start)
		}
	}
	near := slices.Concat(beside, elsewhere)
	if len(near) == 0 {
		return fmt.Errorf("%s does not exist: look for it with glob or list_dir", firewall.Show(name))
	}
	return fmt.Errorf("%s does not exist: did you mean %s?", firewall.Show(name), strings.Join(near[:min(len(near), mostShown)], " or "))
}

// stem is a name without its extension, unless that leaves nothing.
func stem(name string) string {
	if i := strings.LastIndexByte(name, '.'); i > 0 {
		return name[:i]
	}
	return name
}
