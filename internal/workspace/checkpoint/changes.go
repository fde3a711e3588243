package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/paths"
	snapshots "github.com/rota-agents/rota/internal/workspace/snapshot"
)

// Changes are the net effect of all the steps of one turn.
type Changes struct {
	store    *Store
	from, to snapshot
}

// Changes returns the changes of a session's nth turn, which began after since.
func (s *Store) Changes(session string, nth int, since time.Time) (*Changes, error) {
	c := &Changes{store: s, from: snapshot{}, to: snapshot{}}
	listed, err := s.ended()
	if err != nil && paths.Exists(s.path("steps")) {
		return nil, err
	}
	var outer header
	for _, h := range listed {
		if h, err = s.load(h); err != nil {
			return nil, err
		}
		if h.Ended.Before(since) || (h.Session == session && h.Nth < nth) {
			break
		}
		if h.Session != session || h.Nth != nth || h.undone || (outer.Whole && outer.encloses(h)) {
			continue
		}
		_, states, err := readStep(s.stepPath(h.number, false), 2)
		if err != nil {
			return nil, err
		}
		for path, before := range states[0] {
			if states[1][path].log {
				continue
			}
			if _, later := c.from[path]; !later {
				c.to[path] = states[1][path]
			}
			c.from[path] = before
		}
		outer = h
	}
	return c, nil
}

// Files lists the files and links that differ, sorted.
func (c *Changes) Files() (files []string) {
	isFile := func(s state) bool { return s.kind == file || s.kind == symlink }
	for _, path := range sorted(c.from) {
		from := c.from[path]
		to := c.to[path]
		if !from.same(to) && (isFile(from) || isFile(to)) {
			files = append(files, path)
		}
	}
	return files
}

// mostDiffed bounds the time that comparing one file takes.
const mostDiffed = 1 << 20

// Patch returns a unified diff of about limit bytes at most. Files that git ignores, copies of
// those, and the files that hide names are only listed.
func (c *Changes) Patch(ctx context.Context, limit int, hide func(path string) bool) (string, error) {
	files := c.Files()
	texts := map[string]string{}
	private := c.ignoredContents()
	shown := func(path string) bool {
		from := c.from[path]
		to := c.to[path]
		if from.ignored || to.ignored || private[to.content] {
			return false
		}
		return !hide(path) && from.skip == 0 && to.skip == 0 && max(from.stamp.size, to.stamp.size) <= mostDiffed
	}
	var ids []string
	var size int64
	for i := 0; i < len(files) && size < 32*mostDiffed; i++ {
		for _, s := range []state{c.from[files[i]], c.to[files[i]]} {
			if s.kind == file && shown(files[i]) {
				ids = append(ids, s.content)
				size += s.stamp.size
			}
		}
	}
	err := c.store.readBlobs(ctx, ids, func(i int, content io.Reader) error {
		data, err := io.ReadAll(content)
		if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
			texts[ids[i]] = string(data)
		}
		return err
	})
	var b strings.Builder
	for i, path := range files {
		if b.Len() > limit {
			fmt.Fprintf(&b, "%d more files are left out.\n", len(files)-i)
			break
		}
		b.WriteString(c.filePatch(path, texts, shown(path)))
	}
	return b.String(), err
}

// ignoredContents has what the changed ignored files held, which a step may have moved to another name.
func (c *Changes) ignoredContents() blobSet {
	contents := blobSet{}
	for _, was := range c.from {
		if was.ignored && was.content != "" && was.stamp.size > 0 {
			contents[was.content] = true
		}
	}
	return contents
}

func (c *Changes) filePatch(path string, texts map[string]string, shown bool) string {
	side := func(prefix string, s state) (label, text string) {
		label = snapshots.Label(prefix+path, s.kind == file || s.kind == symlink)
		switch s.kind {
		case file:
			text, known := texts[s.content]
			shown = shown && known
			return label, text
		case symlink:
			return label, s.content
		}
		return label, ""
	}
	oldLabel, oldText := side("a/", c.from[path])
	newLabel, newText := side("b/", c.to[path])
	if !shown || oldText == newText {
		return fmt.Sprintf("Files %s and %s differ\n", oldLabel, newLabel)
	}
	return snapshots.Unified(oldLabel, newLabel, oldText, newText)
}
