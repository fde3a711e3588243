package teamtools

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/tool"
)

// A Planner is an agent that works on a task of a plan.
type Planner struct {
	Name string
	// Plan is the id of that plan.
	Plan string
	// Plans must be under the agent's grant.
	Plans *ops.Plans
}

// Tools returns the tools for the agent's plan.
func (p Planner) Tools() []tool.Tool {
	proposing := fmt.Sprintf("Propose a task for needed work that none covers. It starts after yours has landed. A plan takes %d.", plans.MaxProposals)
	return []tool.Tool{
		define("plan_read", "List your plan's tasks, or read one.", tool.Reads, p.read),
		define("task_add", proposing, tool.Talks, p.add),
	}
}

type planArgs struct {
	Task   string `json:"task,omitempty"`
	Offset int    `json:"offset,omitempty" jsonschema:"Skip this many tasks."`
}

// planRoom leaves space in a tool's result for the words around the tasks.
const planRoom = clip.ToolOutput - 1000

func (p Planner) read(ctx context.Context, args planArgs) (string, error) {
	if args.Task != "" {
		return p.readTask(ctx, args.Task)
	}
	plan, err := p.Plans.Show(ctx, p.Plan)
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	more := ""
	for i := max(args.Offset, 0); i < len(plan.Tasks); i++ {
		task := plan.Tasks[i]
		line := fmt.Sprintf("%s (%s): %.200q\n", task.ID, task.Status, task.Title)
		if lines.Len()+len(line) > planRoom {
			more = fmt.Sprintf("There is more: call plan_read with offset=%d.", i)
			break
		}
		lines.WriteString(line)
	}
	return fmt.Sprintf("Plan %s has %d tasks.\n%s%s", plan.ID, plan.Total, agents.Enclose("tasks", lines.String()), more), nil
}

func (p Planner) readTask(ctx context.Context, id string) (string, error) {
	task, err := p.Plans.Task(ctx, ops.TaskRequest{Plan: p.Plan, Task: id})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, fact := range [][2]string{
		{"Title", task.Title}, {"Proposed by", task.AddedBy}, {"Needs", strings.Join(task.Needs, ", ")}, {"Thread", task.Thread},
		{"Commit", task.Commit}, {"Detail", task.Detail}, {"Text", task.Text}, {"Its agents' account", task.Handoff},
	} {
		if fact[1] != "" {
			fmt.Fprintf(&b, "%s: %s\n", fact[0], fact[1])
		}
	}
	return fmt.Sprintf("The status of task %s is %s.\n%s", task.ID, task.Status, agents.Enclose("task", clip.Middle(b.String(), planRoom))), nil
}

type addArgs struct {
	Text  string   `json:"text" jsonschema:"The first line is its title."`
	Needs []string `json:"needs,omitempty" jsonschema:"Other tasks that must land first."`
}

func (p Planner) add(ctx context.Context, args addArgs) (string, error) {
	added, err := p.Plans.Add(ctx, ops.AddRequest{Plan: p.Plan, As: p.Name, Text: args.Text, Needs: args.Needs})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Added as task %s. Other agents will do it, so go on with your own.", added.ID), nil
}
