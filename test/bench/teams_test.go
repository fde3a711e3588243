package bench

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkPanelOfEight times the whole command, with the hub running, for agents that each take a second.
func BenchmarkPanelOfEight(b *testing.B) {
	shop := newLab(b).repository("shop")
	settings := "agents:\n"
	for i := range 8 {
		settings += fmt.Sprintf("  a%d: {runner: script, command: [sh, -c, 'sleep 1; echo answer']}\n", i)
	}
	shop.write(".rota/config.yaml", settings)
	compare(b, contender{"round", func() time.Duration { return shop.timed("rota", "run", "--policy", "panel", "task") }})
}
