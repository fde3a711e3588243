package render

import (
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
)

// boardOrder puts the tasks that are worth a look first.
var boardOrder = []plans.Status{plans.Running, plans.Landing, plans.Failed, plans.Blocked, plans.Skipped, plans.Waiting, plans.Landed, plans.Done}

// ShowBoard shows a plan's tasks by their status. If the plan is not running, what to do next comes first.
func ShowBoard(screen *terminal.Screen, plan view.Entry, commands PlanCommands) {
	if len(plan.Plan.Tasks) == 0 {
		// They have yet to be read.
		return
	}
	if plan.Plan.Status != view.PlanRunning {
		screen.Println(planClosing(plan.Plan.Plan, commands))
	}
	for _, status := range boardOrder {
		var lines []string
		for i := range plan.Within {
			if e := &plan.Within[i]; e.Task != nil && e.Task.Status == status {
				lines = append(lines, boardRow(screen, e))
			}
		}
		if len(lines) > 0 {
			screen.Println(screen.Paint(terminal.Bold, fmt.Sprintf("%s %d %s", rule, len(lines), status)) + "\n" + strings.Join(lines, "\n"))
		}
	}
}

func boardRow(screen *terminal.Screen, e *view.Entry) string {
	task := e.Task
	remark := remarkOn(*task)
	switch {
	case task.Status == plans.Running:
		remark = e.State
	case task.Status == plans.Landing:
		remark = view.LandingStage(e.Plan.Batch, task.ID)
	case task.Status == plans.Waiting && remark == "" && len(task.Needs) > 0:
		remark = "needs " + terminal.Line(strings.Join(task.Needs, ", "), 40)
	}
	line := "  " + terminal.Line(task.ID+" "+task.Title, titleWidth)
	if facts := joinFacts(fmt.Sprintf("%.8s", task.Commit), shortCost(task.Usage), terminal.Line(remark, 600)); facts != "" {
		_, style := Sign(e.Tone)
		line += " " + screen.Paint(style, "· "+facts)
	}
	return line
}

// ShowQueue shows the tasks that wait to land, and the output of a check that has failed on them.
func ShowQueue(screen *terminal.Screen, plan *view.ListedPlan) {
	check := "none is set"
	if plan.Until != "" {
		check = plan.Until + ", run " + plural.Count(plan.QueueChecks, "time") + " here"
	}
	var queue []string
	for _, task := range plan.Queue {
		queue = append(queue, terminal.Line(task.ID+" "+task.Spec.Title, titleWidth)+": "+view.LandingStage(plan.Batch, task.ID))
	}
	if len(queue) == 0 {
		queue = []string{"no task is waiting to land"}
	}
	rows := []row{{label: "Branch", value: plan.Into}, {label: "Check", value: check}, {label: "Queue", value: strings.Join(queue, "\n")}}
	if plan.Trouble != nil {
		rows = append(rows, row{label: "Trouble", value: plan.Trouble.Detail})
	}
	if plan.Batch != nil {
		rows = append(rows, row{label: "Output", value: plan.Batch.Output})
	}
	screen.Println(strings.TrimSuffix(formatRows(rows), "\n"))
}
