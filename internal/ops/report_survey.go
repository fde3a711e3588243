package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/rota-agents/rota/threads"
)

// A survey has the heads of all threads on the bus, and knows which spend on whose behalf.
type survey struct {
	project    string
	heads      map[string]threads.Record
	unreadable []threads.Unreadable
	// order has the ids, of the thread that changed longest ago first.
	order []string
	// children has the threads that each thread's agents started, and the tasks' threads of each plan.
	children map[string][]string
}

func takeSurvey(ctx context.Context, t *Threads) (*survey, error) {
	heads, unreadable, err := threads.Survey(ctx, t.conn)
	if err != nil {
		return nil, err
	}
	s := &survey{project: t.Project().ID, heads: map[string]threads.Record{}, unreadable: unreadable, children: map[string][]string{}}
	for _, head := range heads {
		s.heads[head.State.ID] = head
		s.order = append(s.order, head.State.ID)
	}
	ours := slices.DeleteFunc(heads, func(head threads.Record) bool { return !s.isOurs(&head.State) })
	for _, head := range t.runs.allAsIs(ctx, ours) {
		s.heads[head.State.ID] = head
	}
	for _, id := range s.order {
		if above, found := s.above(id); found {
			s.children[above.State.ID] = append(s.children[above.State.ID], id)
		}
	}
	return s, nil
}

func (s *survey) isOurs(thread *threads.State) bool {
	return !thread.Erased && thread.Project(s.project) != nil
}

// above returns a thread's parent. For a task's thread, or if the parent cannot be read, that is its root.
func (s *survey) above(id string) (threads.Record, bool) {
	thread := s.heads[id].State
	if parent, found := s.heads[thread.Parent]; found {
		return parent, true
	}
	root, found := s.heads[thread.Root]
	return root, found && thread.Root != id
}

// tops returns the project's threads that no other thread of the project stands above, the oldest first.
func (s *survey) tops() []threads.Record {
	var tops []threads.Record
	for _, id := range s.order {
		head := s.heads[id]
		if s.isOurs(&head.State) && !s.hasOursAbove(id) {
			tops = append(tops, head)
		}
	}
	slices.SortStableFunc(tops, func(a, b threads.Record) int { return a.State.Created.Compare(b.State.Created) })
	return tops
}

func (s *survey) hasOursAbove(id string) bool {
	above, found := s.above(id)
	return found && (s.isOurs(&above.State) || s.hasOursAbove(above.State.ID))
}

// under returns the heads of these threads and of all their descendants, each thread before its own.
func (s *survey) under(ids ...string) []threads.Record {
	var heads []threads.Record
	for _, id := range ids {
		if head, found := s.heads[id]; found {
			heads = append(append(heads, head), s.under(s.children[id]...)...)
		}
	}
	return heads
}

// listed returns what [threads.Client.List] would, if it went on without the heads that cannot be read.
func (s *survey) listed() []threads.Record {
	var heads []threads.Record
	for _, id := range slices.Backward(s.order) {
		if head := s.heads[id]; s.isOurs(&head.State) && !head.State.Solo && !head.State.Plan {
			heads = append(heads, head)
		}
	}
	return heads
}

// budgetOf returns the budget as it stands, given all the heads of a family.
func budgetOf(family []threads.Record) threads.Budget {
	return slices.MaxFunc(family, func(a, b threads.Record) int { return cmp.Compare(a.Seq, b.Seq) }).Budget
}
