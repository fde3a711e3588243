package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/age"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// usualPeriod is that of a report on the whole project, unless another is asked for.
const usualPeriod = age.Day

// Reports tell what has happened in a project, and what that has cost.
type Reports struct {
	threads *Threads
	plans   *Plans
	status  *Status
}

// A ReportRequest says what a report is to cover.
type ReportRequest struct {
	// Of, if set, names the one thread, session or plan to report on.
	Of string
	// Period is how far back the report goes. Zero is a day, or the whole life of what Of names.
	Period time.Duration
}

// ParsePeriod reads a [ReportRequest.Period] as a user writes it.
func ParsePeriod(text string) (time.Duration, error) {
	period, ok := age.Parse(text)
	if !ok || period == 0 {
		return 0, bus.ErrInvalid.With("a period is a number above zero with a unit, such as 12h, 2d or 1w")
	}
	return period, nil
}

// A reporter puts one report together. Whatever it cannot read becomes a problem in the report.
type reporter struct {
	*Reports
	view.Report
	survey *survey
	// accounts has those of the threads that were active in the period.
	accounts map[string]reading
	asIs     func(threads.Record) threads.Record
	differ   checkouts.Differ
	// fatal is the first error that is the bus's, and no thread's.
	fatal error
}

// Report describes what needs the user, and each plan, thread and session that was active in a period.
func (r *Reports) Report(ctx context.Context, request ReportRequest) (view.Report, error) {
	rep := &reporter{Reports: r, asIs: r.threads.checkouts.Current(ctx), differ: r.threads.checkouts.Differ()}
	rep.Report = view.Report{
		Project: r.threads.Project().Name, Until: time.Now(), Plans: []view.PlanReport{}, Threads: []view.ThreadReport{},
		Sessions: []view.SessionReport{}, Totals: view.Totals{Agents: []view.AgentTotal{}, Pairings: []view.Pairing{}},
	}
	if request.Of == "" || request.Period > 0 {
		rep.Since = rep.Until.Add(-cmp.Or(request.Period, usualPeriod))
	}
	var err error
	if rep.survey, err = takeSurvey(ctx, r.threads); err != nil {
		return view.Report{}, err
	}
	tops, err := rep.choose(ctx, request.Of)
	if err != nil {
		return view.Report{}, err
	}
	rep.addNeeds(ctx, request.Of != "", tops)
	rep.readAccounts(ctx, tops)
	for _, top := range tops {
		switch {
		case top.State.Plan:
			rep.addPlan(ctx, top)
		case top.State.Solo:
			rep.addSession(top)
		default:
			rep.addThread(ctx, top)
		}
	}
	rep.Totals.Sort()
	rep.Since = rep.Since.Truncate(time.Second).UTC()
	rep.Until = rep.Until.Truncate(time.Second).UTC()
	return rep.Report, cmp.Or(context.Cause(ctx), rep.fatal)
}

// note adds an error, if there is one, to a list of problems.
func (rep *reporter) note(problems *[]string, what string, err error) {
	if errors.Is(err, bus.ErrUnavailable) {
		rep.fatal = cmp.Or(rep.fatal, err)
	}
	if err != nil {
		*problems = append(*problems, rep.threads.settings.Redact(what+": "+err.Error()))
	}
}

// choose returns the heads of the threads that get an entry each, in the order in which they began.
func (rep *reporter) choose(ctx context.Context, name string) ([]threads.Record, error) {
	if name != "" {
		head, err := rep.find(ctx, name)
		return []threads.Record{head}, err
	}
	for _, lost := range rep.survey.unreadable {
		if root, known := rep.survey.heads[lost.Root]; !known || rep.survey.isOurs(&root.State) {
			rep.note(&rep.Problems, "thread "+lost.ID+" cannot be read", lost.Err)
		}
	}
	// A task that is added, retried or skipped changes only the plan's own records.
	changed := map[string]bool{}
	plans, err := rep.plans.client.List(ctx)
	rep.note(&rep.Problems, "the list of plans cannot be read", err)
	for _, plan := range plans {
		changed[plan.Plan.ID] = !plan.Time.Before(rep.Since)
	}
	return slices.DeleteFunc(rep.survey.tops(), func(top threads.Record) bool {
		return !changed[top.State.ID] && !slices.ContainsFunc(rep.survey.under(top.State.ID), rep.isActive)
	}), nil
}

func (rep *reporter) find(ctx context.Context, name string) (threads.Record, error) {
	if strings.EqualFold(filepath.Ext(name), ".md") {
		head, err := rep.threads.locate(ctx, name)
		if err != nil {
			return head, err
		}
		name = head.State.ID
	}
	var ids []string
	for id, head := range rep.survey.heads {
		if rep.survey.isOurs(&head.State) {
			ids = append(ids, id)
		}
	}
	for _, lost := range rep.survey.unreadable {
		ids = append(ids, lost.ID)
	}
	slices.Sort(ids)
	id, err := names.ByPrefix("thread or plan", strings.ToLower(strings.TrimSpace(name)), ids)
	if err != nil {
		return threads.Record{}, bus.ErrNotFound.With("%v", err)
	}
	for _, lost := range rep.survey.unreadable {
		if lost.ID == id {
			return threads.Record{}, fmt.Errorf("thread %s cannot be read: %w", id, lost.Err)
		}
		if lost.Root == id {
			rep.note(&rep.Problems, "thread "+lost.ID+" cannot be read", lost.Err)
		}
	}
	return rep.survey.heads[id], nil
}

// isActive reports whether a thread has changed in the period, or has a worker on it. To be pruned is no activity.
func (rep *reporter) isActive(head threads.Record) bool {
	isWorkedOn := slices.ContainsFunc(head.State.Grants, func(g threads.Grant) bool { return g.Worker != "" })
	return !head.State.Erased && (isWorkedOn || len(head.State.Waits) > 0 || !head.Time.Before(rep.Since))
}

// addNeeds adds what `rota status` lists. If onlyTheirs is set, it keeps to the threads under the tops.
func (rep *reporter) addNeeds(ctx context.Context, onlyTheirs bool, tops []threads.Record) {
	var status view.Status
	err := rep.status.addNeeds(ctx, &status, rep.survey.listed())
	rep.note(&rep.Problems, "more may need you than is listed", err)
	rep.Needs = append([]view.Need{}, status.Needs...)
	if !onlyTheirs {
		return
	}
	theirs := map[string]bool{}
	for _, head := range rep.survey.under(tops[0].State.ID) {
		theirs[head.State.ID] = true
	}
	rep.Needs = slices.DeleteFunc(rep.Needs, func(n view.Need) bool { return !theirs[n.Thread] && !theirs[n.Plan] })
}

// commandFor returns the command of the first need that matches, or "".
func (rep *reporter) commandFor(matches func(view.Need) bool) string {
	if i := slices.IndexFunc(rep.Needs, matches); i >= 0 {
		return rep.Needs[i].Command
	}
	return ""
}
