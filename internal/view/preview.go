package view

import (
	"github.com/rota-agents/rota/threads"
)

// A Preview is the JSON form of a plan that has been checked, and not started. A task that an earlier run has landed is landed in it.
type Preview struct {
	Plan
	// Steps has the ids of the tasks to be done. Each needs only tasks of earlier steps.
	Steps [][]string `json:"steps"`
	// NewBranch is set if the branch is still to be made. Into is empty if it gets its name from the plan's id.
	NewBranch bool     `json:"new_branch"`
	Agents    []Member `json:"agents"`
	Verdict   bool     `json:"verdict"`
	Rounds    int      `json:"rounds"`
	Warnings  []string `json:"warnings"`
	// Digest changes with anything that would make the plan another one.
	Digest string `json:"digest"`
}

// SetLimits gives the preview the limits that the plan would start with.
func (p *Preview) SetLimits(l threads.Limits) {
	p.Limits = limitsOf(threads.Budget{MaxTokens: l.MaxTokens, MaxCost: l.MaxCost, Timeout: l.Timeout, WaitForQuota: max(l.WaitForQuota, 0), RetryFor: max(l.RetryFor, 0)})
}

// Arrange puts the tasks that are to be done into their steps, and notes which of one step name the same file.
func (p *Preview) Arrange() {
	type stepFile struct {
		step int
		file string
	}
	p.Steps = [][]string{}
	owners := map[stepFile]string{}
	for i, step := range Steps(p.Tasks, func(t Task) bool { return t.Undone }) {
		task := &p.Tasks[i]
		if !task.Undone {
			continue
		}
		for len(p.Steps) <= step {
			p.Steps = append(p.Steps, nil)
		}
		p.Steps[step] = append(p.Steps[step], task.ID)
		for _, file := range task.Files {
			key := stepFile{step: step, file: file}
			if owner := owners[key]; owner != "" && owner != task.ID {
				task.SharesFileWith = owner
			}
			owners[key] = task.ID
		}
	}
}
