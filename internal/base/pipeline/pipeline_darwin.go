package pipeline

import (
	"slices"

	"github.com/rota-agents/rota/internal/base/proc"
)

var (
	shells = []string{"sh", "bash", "zsh", "dash", "ksh", "fish", "csh", "tcsh"}
	// groupLeavers move to a process group of their own, out of that of their pipeline.
	groupLeavers = []string{"timeout", "gtimeout"}
)

// pipeWriter looks for an earlier stage of a shell's pipeline, beside this process or beside a
// wrapper of it. The children of other programs do not count: one that runs several commands at
// once has them in one process group too, and may leave the stdin of each open.
func pipeWriter(own lineage, table []proc.Process) Writer {
	for i, parent := range own[1:] {
		stage := own[i]
		if !slices.Contains(shells, parent.Name) {
			continue
		}
		for _, p := range table {
			if startedWith(p, own[0]) && isEarlierStage(p, stage) {
				return Writer{Kind: SameCommand, Program: p.Name}
			}
		}
	}
	return Writer{Kind: LeftOpen}
}

// isEarlierStage relies on a shell starting the stages of a pipeline from left to right.
func isEarlierStage(p, stage proc.Process) bool {
	if p.Parent != stage.Parent || p.Started >= stage.Started {
		return false
	}
	return p.Group == stage.Group || slices.Contains(groupLeavers, p.Name) || slices.Contains(groupLeavers, stage.Name)
}
