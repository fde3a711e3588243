// Package draft tells an agent how to write a plan, and reads the plan out of its reply.
package draft

import (
	"fmt"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/directive"
	"github.com/rota-agents/rota/internal/plans/planfile"
)

// Instructions go with the user's goal.
const Instructions = `Read as much of the project as you need, and change nothing. Then reply with only a plan: a Markdown checklist under one heading, like this.

# Refunds

- [ ] T1 Add the refund model (depends on nothing)
      Indented lines belong to the task. Say what to build, in which files, and how to tell that it is done.
- [ ] T2 Add the endpoint (depends on T1)
- [ ] T3 Send the e-mail (depends on T1)

Each task goes to an agent that sees only that task, the titles of the others, and the files. It lands as one commit, whose subject is its title.
So make each task small and whole, with its own tests, and let all tests pass after it. Every task changes files: none is only for research or review.
Tasks run at the same time unless one depends on the other, so name just what each needs. Tick no box.`

// MostTries is how often an agent is asked for a valid plan.
const MostTries = 3

// Correction asks for a plan without a problem, which may quote the agent's own words.
func Correction(problem error) string {
	return "rota cannot use that plan:\n" + agents.Enclose("problem", problem.Error()) + "Reply with the whole plan again, corrected."
}

// A Draft is a plan file that is not saved yet.
type Draft struct {
	Text string
	Plan *planfile.Plan
}

// Read returns the plan in a reply, or what is wrong with it.
func Read(reply string) (Draft, error) {
	text := unfenced(directive.Without(reply)) + "\n"
	plan, err := planfile.ReadMarkdown("draft", []byte(text))
	if err != nil {
		return Draft{}, err
	}
	for _, task := range plan.Tasks {
		switch {
		case task.Done || task.Skip != "":
			return Draft{}, fmt.Errorf("draft:%d: task %s is marked as done or skipped, although nothing has been done", task.Line, task.ID)
		case task.Project != "":
			return Draft{}, fmt.Errorf("draft:%d: in task %s, (in %s) names another project", task.Line, task.ID, task.Project)
		}
	}
	return Draft{Text: text, Plan: plan}, nil
}

// unfenced returns a reply, or the code block that has the most boxes if the reply has none outside those.
// Models often put a whole file into one.
func unfenced(reply string) string {
	if len(markdown.Boxes(reply)) > 0 {
		return reply
	}
	best := reply
	for _, block := range codeBlocks(reply) {
		if len(markdown.Boxes(block)) > len(markdown.Boxes(best)) {
			best = block
		}
	}
	return best
}

func codeBlocks(text string) []string {
	var blocks []string
	var fence markdown.Fence
	var block strings.Builder
	for line := range strings.Lines(text) {
		wasOpen := fence.Opener != ""
		fence.Code(line)
		switch {
		case !wasOpen:
		case fence.Opener == "":
			blocks = append(blocks, strings.TrimRight(block.String(), "\n"))
			block.Reset()
		default:
			block.WriteString(line)
		}
	}
	return blocks
}
