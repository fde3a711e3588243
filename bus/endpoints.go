package bus

import "github.com/rota-agents/rota/internal/domain/nextstep"

// An Endpoint answers requests.
type Endpoint struct {
	subject string
	// absent is the message for when nobody serves the endpoint.
	absent string
	// coordinator is set for the endpoints of the coordinator, which the user can start.
	coordinator bool
}

// errAbsent is the error for a request that nobody serves.
func (e Endpoint) errAbsent() error {
	if e.coordinator {
		return ErrUnavailable.Advising(Advice{Kind: nextstep.StartCoordinator}, "%s", e.absent)
	}
	return ErrUnavailable.With("%s", e.absent)
}

// errSilent is the error for a request that got no answer in time. check says what to look into.
func (e Endpoint) errSilent(check string) error {
	detail := "if it is running, check that it is not frozen, and that " + check
	if e.coordinator {
		return ErrUnavailable.Advising(Advice{Kind: nextstep.CheckCoordinator, Detail: detail}, "%s; %s", e.absent, detail)
	}
	return ErrUnavailable.With("%s; %s", e.absent, detail)
}

// Command is the coordinator's endpoint for a verb.
func Command(verb string) Endpoint {
	return Endpoint{subject: "rota.cmd." + tokens(verb), absent: "no coordinator answers on the bus", coordinator: true}
}

// WorkerPing is where a worker shows that it is alive.
func WorkerPing(id string) Endpoint {
	return Endpoint{subject: "rota.worker." + tokens(id, "ping"), absent: "worker " + id + " does not answer"}
}

// WorkerProgress is where a worker tells what a turn of its has said and done so far.
func WorkerProgress(id string) Endpoint {
	return Endpoint{subject: "rota.worker." + tokens(id, "progress"), absent: "worker " + id + " does not answer"}
}

// Tools is an endpoint of the tool service in one worker process.
func Tools(worker, verb string) Endpoint {
	return Endpoint{subject: "rota.tools." + tokens(worker, verb), absent: "the tool service does not answer"}
}

// Listening is where whatever keeps a project's files and watchers up to date shows that it is there.
func Listening(project string) Endpoint {
	return Endpoint{subject: "rota.project." + tokens(project, "ping"), absent: "nobody is listening in that project"}
}

// Offer is where a project's `rota up` describes one of its agents to a linked project.
func Offer(project, agent string) Endpoint {
	return Endpoint{subject: "rota.project." + tokens(project, "agent", agent, "offer"), absent: "nobody serves " + agent}
}

// Serving is where a project's `rota up` shows that it takes an agent's turns.
func Serving(project, agent string) Endpoint {
	return Endpoint{subject: "rota.project." + tokens(project, "agent", agent, "serving"), absent: "nobody serves " + agent}
}

// Presence is where an agent that posts by hand shows that it is there.
func Presence(project, agent string) Endpoint {
	return Endpoint{subject: "rota.project." + tokens(project, "agent", agent, "presence"), absent: agent + " is away"}
}

// Hub is an endpoint of the process that embeds the server.
func Hub(verb string) Endpoint {
	return Endpoint{subject: "rota.hub." + tokens(verb), absent: "the hub does not answer"}
}
