package web

import (
	"cmp"
	"net/http"

	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

func (c *console) addProjectTo(routes *router) {
	routes.alias("GET /agents", showing(c, "agents", "Agents", c.agents))
	routes.alias("GET /projects", showing(c, "projects", "Projects", c.projects))
	routes.add("GET /api/agents", reading(c.agents))
	routes.add("GET /api/projects", reading(c.projects))
	routes.add("POST /api/projects/refresh", changing(c.refreshProjects))
}

func (c *console) offering(r *http.Request) (view.AvailableAgents, error) {
	return c.Console.AvailableAgents(r.Context())
}

type agentList struct {
	Agents   []view.Presence `json:"agents"`
	Failures []view.Failure  `json:"failures"`
	Claims   claims.List     `json:"claims"`
}

func (c *console) agents(r *http.Request) (agentList, error) {
	present, presenceErr := c.Status.Presence(r.Context())
	failures, failuresErr := c.Status.Failures(r.Context())
	claimed, claimsErr := c.Claims.List(r.Context())
	return agentList{Agents: present, Failures: failures, Claims: append(claims.List{}, claimed...)}, cmp.Or(presenceErr, failuresErr, claimsErr)
}

type projectList struct {
	Projects []view.Sharer `json:"projects"`
}

func (c *console) projects(r *http.Request) (list projectList, err error) {
	list.Projects, err = c.Status.Sharers(r.Context())
	return list, err
}

func (c *console) refreshProjects(r *http.Request, _ struct{}) (linking.SyncReport, error) {
	return c.Links.Sync(r.Context(), linking.SyncOptions{})
}
