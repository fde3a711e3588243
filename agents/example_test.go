package agents_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/script"
	"github.com/rota-agents/rota/threads"
)

// A speller is a runner of our own. It stands for one that calls a model.
type speller struct{ word string }

func (s speller) Run(ctx context.Context, turn runners.Turn) (string, error) {
	// Asking the meter before each paid call is what holds a runner to the thread's limits.
	bill, err := turn.Meter.Admit(ctx, 100)
	if err != nil {
		return "", err
	}
	reply := fmt.Sprintf("It is spelt %q.\nVERDICT: block", s.word)
	if strings.Contains(turn.Prompt, s.word+"()") {
		reply = "Good.\nVERDICT: approve"
	}
	return reply, bill(ctx, runners.Usage{InputTokens: 90, OutputTokens: 10})
}

// A program embeds the bus, and runs a thread between two runners of its own.
func Example() {
	ctx := context.Background()
	client, worker, stop := embed(ctx)
	defer stop()

	roster := agents.Runners{
		"coder": runners.Func(func(_ context.Context, turn runners.Turn) (string, error) {
			if strings.Contains(turn.Prompt, "It is spelt") {
				return "Renamed it to total().", nil
			}
			return "Added totl().", nil
		}),
		"reviewer": speller{word: "total"},
	}
	first := orPanic(client.Create(ctx, "user", threads.Spec{
		Subject: "Cart", Text: "Add up the cart.",
		Agents: []threads.Agent{
			{Speaker: threads.Speaker{Name: "coder"}, Runner: "func", Approval: runners.AutoEdit},
			{Speaker: threads.Speaker{Name: "reviewer"}, Runner: "speller", Approval: runners.ReadOnly},
		},
		Limits: threads.Limits{Rounds: 5, MaxTokens: 1000}, Verdict: true, Worker: worker.ID(),
	}))
	last := orPanic(worker.Hold(ctx, roster, first))

	for _, turn := range orPanic(client.Turns(ctx, last, 0)) {
		fmt.Printf("%s: %s\n", turn.Author.Name, turn.Text)
	}
	fmt.Println(last.State.Standing(), "after", last.State.Usage().Tokens(), "tokens")
	// Output:
	// user: Add up the cart.
	// coder: Added totl().
	// reviewer: It is spelt "total".
	// VERDICT: block
	// coder: Renamed it to total().
	// reviewer: Good.
	// VERDICT: approve
	// resolved (approved) after 200 tokens
}

// A worker that serves takes its agents' turns in any of the project's threads, whoever started them.
func ExampleWorker_Serve() {
	ctx := context.Background()
	client, worker, stop := embed(ctx)
	defer stop()

	greeter := orPanic(script.New(script.Options{Command: []string{"sh", "-c", `echo "Hello from $ROTA_AGENT."`}, Dir: os.TempDir(), Env: os.Environ()}))
	defer background(ctx, func(ctx context.Context) error { return worker.Serve(ctx, agents.Runners{"greeter": greeter}) })()

	first := orPanic(client.Create(ctx, "user", threads.Spec{
		Subject: "Greeting", Text: "Say hello.", Limits: threads.Limits{Rounds: 1},
		Agents: []threads.Agent{{Speaker: threads.Speaker{Name: "greeter"}, Runner: "script", Approval: runners.AutoEdit}},
	}))
	for record, err := range client.Follow(ctx, first) {
		if orPanic(record, err).Turn != nil {
			fmt.Println(strings.TrimSpace(record.Turn.Text))
		}
		if record.State.Status != threads.Open {
			fmt.Println(record.State.Standing())
			break
		}
	}
	// Output:
	// Hello from greeter.
	// stopped (rounds)
}

// embed starts a bus, its coordinator and a worker. To keep threads across restarts, keep the folder.
func embed(ctx context.Context) (client *threads.Client, worker *agents.Worker, stop func()) {
	dir := orPanic(os.MkdirTemp("", "rota-example"))
	server := orPanic(bus.StartServer(bus.ServerOptions{Dir: dir, Token: rand.Text()}))
	conn := orPanic(server.Connect(ctx))
	stopCoordinator := background(ctx, func(ctx context.Context) error {
		return threads.Coordinate(ctx, conn, threads.CoordinatorOptions{})
	})
	client = threads.NewClient(conn, threads.Project{ID: "shop", Name: "shop"})
	worker = orPanic(agents.NewWorker(ctx, conn, client))
	return client, worker, func() {
		worker.Close()
		stopCoordinator()
		conn.Close()
		server.Shutdown()
		os.RemoveAll(dir)
	}
}

func background(ctx context.Context, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && ctx.Err() == nil {
			panic(err)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
