package acp

import (
	"time"

	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A preset is what rota knows about one CLI.
type preset struct {
	product headless.Product
	// load reads the user's settings for the CLI, and may refuse them or the options.
	load func(p *headless.Program) (*setup, error)
	// checkLogin is nil if rota cannot tell.
	checkLogin func(p *headless.Program) login.Status
}

// A setup is what has become of those settings.
type setup struct {
	report usersettings.Report
	asks   []askRule
	// start describes one process. Private is an empty folder that lasts as long as the process.
	start func(turn runners.Turn, private *headless.Private) (dialect, error)
}

const anyAgent = "acp"

var presets = map[string]preset{"gemini": geminiPreset, "kimi": kimiPreset, "opencode": openCodePreset, "qwen": qwenPreset, anyAgent: anyPreset}

var anyPreset = preset{
	product: headless.Product{Name: anyAgent, Install: "install the agent", Login: "start the agent's program by hand"},
	load:    loadAny,
}

func loadAny(p *headless.Program) (*setup, error) {
	if p.Approval == runners.ReadOnly {
		return nil, runners.Failf(runners.FailPermission,
			"%s cannot be read_only, because rota cannot know that it asks before it writes: "+
				"use another approval mode, or one of the runners gemini, kimi, opencode and qwen", p.Command[0])
	}
	start := func(_ runners.Turn, private *headless.Private) (dialect, error) {
		env, err := anyShellEnv(p, private)
		return dialect{env: env, model: p.Model, effort: p.Effort, linger: time.Second, unproven: true}, err
	}
	return &setup{start: start}, nil
}
