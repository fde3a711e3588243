package acp

import (
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A preset is what rota knows about one CLI.
type preset struct {
	product headless.Product
	// check, if set, may refuse the options.
	check func(p *headless.Program) error
	// start describes one process. Private is an empty folder that lasts as long as the process.
	start func(p *headless.Program, turn runners.Turn, private string) (dialect, error)
}

const anyAgent = "acp"

var presets = map[string]preset{"gemini": geminiPreset, "kimi": kimiPreset, "opencode": openCodePreset, "qwen": qwenPreset, anyAgent: anyPreset}

var anyPreset = preset{
	product: headless.Product{Name: anyAgent, Install: "install the agent", Login: "start the agent's program by hand"},
	check: func(p *headless.Program) error {
		if p.Approval == runners.ReadOnly {
			return runners.Failf(runners.FailPermission,
				"%s cannot be read_only, because rota cannot know that it asks before it writes: "+
					"use another approval mode, or one of the runners gemini, kimi, opencode and qwen", p.Command[0])
		}
		return nil
	},
	start: func(p *headless.Program, _ runners.Turn, _ string) (dialect, error) {
		return dialect{model: p.Model, effort: p.Effort, linger: time.Second, unproven: true}, nil
	},
}
