// Command rota runs several AI agents in durable, turn-taking threads.
package main

import (
	"os"

	"github.com/rota-agents/rota/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
