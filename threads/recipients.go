package threads

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
)

// Recipients turns names into [Spec.To]. A name is "all", or the name or id of a linked project or
// of the client's own. Where several are called the same, it asks for the id.
func (c *Client) Recipients(to []string, linked []Project) ([]Project, error) {
	var found []Project
	for _, name := range to {
		if name = strings.TrimSpace(name); strings.EqualFold(name, "all") {
			found = append(found, linked...)
			continue
		}
		p, err := Named(name, append([]Project{c.project}, linked...))
		if err != nil {
			return nil, err
		}
		found = append(found, p)
	}
	return found, nil
}

// Named returns the one project with this name or id.
func Named(name string, among []Project) (Project, error) {
	isCalled := func(p Project) bool {
		return name != "" && (strings.EqualFold(p.Name, name) || strings.EqualFold(p.ID, name))
	}
	var known, ids []string
	for _, p := range among {
		if known = append(known, p.Name); isCalled(p) {
			ids = append(ids, p.ID)
		}
	}
	switch len(ids) {
	case 0:
		return Project{}, bus.ErrNotFound.With("%.80q is not a linked project (`rota link` adds one); %s", name, names.Hint(name, known))
	case 1:
		return among[slices.IndexFunc(among, isCalled)], nil
	}
	return Project{}, bus.ErrInvalid.With("%d projects are called %s: give the id (%s; `rota status` shows them), or set another `name` in one's settings",
		len(ids), name, strings.Join(ids, " or "))
}
