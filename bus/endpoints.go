package bus

// An Endpoint answers requests.
type Endpoint struct {
	subject string
	// absent is the message for when nobody serves the endpoint.
	absent string
}

// Command is the coordinator's endpoint for a verb.
func Command(verb string) Endpoint {
	return Endpoint{"rota.cmd." + tokens(verb), "no coordinator answers on the bus: start one with `rota hub run`"}
}

// WorkerPing is where a worker shows that it is alive.
func WorkerPing(id string) Endpoint {
	return Endpoint{"rota.worker." + tokens(id, "ping"), "worker " + id + " does not answer"}
}

// Tools is an endpoint of the tool service in one worker process.
func Tools(worker, verb string) Endpoint {
	return Endpoint{"rota.tools." + tokens(worker, verb), "the tool service does not answer"}
}

// Listening is where whatever keeps a project's files and watchers up to date shows that it is there.
func Listening(project string) Endpoint {
	return Endpoint{"rota.project." + tokens(project, "ping"), "nobody is listening in that project"}
}

// Offer is where a project's `rota up` describes one of its agents to a linked project.
func Offer(project, agent string) Endpoint {
	return Endpoint{"rota.project." + tokens(project, "agent", agent, "offer"), "nobody serves " + agent}
}

// Presence is where an agent that posts by hand shows that it is there.
func Presence(project, agent string) Endpoint {
	return Endpoint{"rota.project." + tokens(project, "agent", agent, "presence"), agent + " is away"}
}

// Hub is an endpoint of the process that embeds the server.
func Hub(verb string) Endpoint {
	return Endpoint{"rota.hub." + tokens(verb), "the hub does not answer"}
}
