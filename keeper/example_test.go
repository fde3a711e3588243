package keeper_test

import (
	"context"
	"fmt"
	"os"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "keeper"))
	defer os.RemoveAll(dir)
	server := must(bus.StartServer(bus.ServerOptions{Dir: dir, Token: "secret", Private: true}))
	defer server.Shutdown()
	conn := must(server.Connect(ctx))
	defer conn.Close()

	notes := keeper.NewStore(conn, "shop").As(keeper.Author{Name: "user", Via: "chat"})
	must(notes.Save(ctx, "cart", "Carts expire after two days."))
	if command, ok := keeper.ParseCommand("VAT is included. append #cart/tax"); ok && command.Verb == keeper.VerbAppend {
		must(notes.Append(ctx, command.Tags[0], command.Text))
	}
	fmt.Println(keeper.Brief(must(notes.Pull(ctx, "cart"))))
	// Output:
	// ## #cart
	//
	// Carts expire after two days.
	//
	// ---
	//
	// ## #cart/tax
	//
	// VAT is included.
}
