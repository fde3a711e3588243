package threads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Recipients turns names into [Spec.To]. A name is "all", or the name or id of a linked project or
// of the client's own. Where several are called the same, it asks for the id.
func (c *Client) Recipients(to []string, linked []Project) ([]Project, error) {
	var found []Project
	for _, name := range to {
		name = strings.TrimSpace(name)
		if strings.EqualFold(name, "all") {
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
		known = append(known, p.Name)
		if isCalled(p) {
			ids = append(ids, p.ID)
		}
	}
	switch len(ids) {
	case 0:
		advice := bus.Advice{Kind: nextstep.LinkProject, Name: fmt.Sprintf("%.80q", name), Detail: names.Hint(name, known)}
		return Project{}, bus.ErrNotFound.Advising(advice, "%s is not a linked project; %s", advice.Name, advice.Detail)
	case 1:
		return among[slices.IndexFunc(among, isCalled)], nil
	}
	advice := bus.Advice{Kind: nextstep.GiveProjectID, Detail: strings.Join(ids, " or ")}
	return Project{}, bus.ErrInvalid.Advising(advice, "%d projects are called %s", len(ids), name)
}
