package ops

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/threads"
)

// A ThreadReader reads threads as they are stored.
type ThreadReader interface {
	Project() threads.Project
	Inside() string
	RedactAs(as, text string) string
	List(ctx context.Context) ([]threads.Record, error)
	ListAll(ctx context.Context) ([]threads.Record, error)
	Head(ctx context.Context, id string) (threads.Record, error)
	Turns(ctx context.Context, head threads.Record, after int) ([]threads.Turn, error)
	Read(ctx context.Context, head threads.Record, after int) ([]threads.Turn, error)
	Page(ctx context.Context, head threads.Record, through uint64, most int) (threads.Page, error)
	Account(ctx context.Context, head threads.Record, after int) (*threads.Account, error)
	OpenAccount(ctx context.Context, head threads.Record) (*threads.Account, error)
	Ticks(ctx context.Context, thread string) (threads.Ticks, error)
	CheckResults(ctx context.Context, head threads.Record) ([]threads.CheckResult, error)
	RecordIn(entry bus.Entry) (threads.Record, bool, error)
	TickedIn(entry bus.Entry) (string, error)
}

// Threads are the operations on threads. Wherever a request names a thread, that may be its id,
// the start of its id, or its file.
type Threads struct {
	ThreadReader

	client    *threads.Client
	settings  *settings.Project
	conn      *bus.Conn
	mirror    *mirror.Mirror
	planner   *team.Planner
	links     *linking.Service
	checkouts *checkouts.Service
	runs      *Runs
	accounts  *threads.AccountCache
}

// Under returns the operations as an agent has them during its turn.
func (t *Threads) Under(grant string) *Threads {
	inTurn := *t
	inTurn.client = t.client.Under(grant)
	inTurn.ThreadReader = inTurn.client
	return &inTurn
}

// Guest returns what the processes of a turn may do with threads.
func (t *Threads) Guest(floor *threads.Floor) bus.Guest { return floor.Guest(t.writeFile) }

// Find returns the head of the thread with this id, the start of one, or this file.
// What has been written into its file is taken in first, so that it comes before what the caller does.
func (t *Threads) Find(ctx context.Context, name string) (threads.Record, error) {
	head, err := t.locate(ctx, name)
	if err != nil {
		return head, err
	}
	changed, err := t.mirror.TakeIn(ctx, head.State.ID)
	if err != nil {
		t.settings.Warnf("the thread's file is not taken in: %v", err)
	}
	if changed {
		return t.client.Head(ctx, head.State.ID)
	}
	return head, nil
}

func (t *Threads) locate(ctx context.Context, name string) (threads.Record, error) {
	if !strings.EqualFold(filepath.Ext(name), ".md") {
		return t.client.Find(ctx, name)
	}
	if t.mirror.ThreadAt(name) == "" {
		if _, err := t.mirror.Sync(ctx, false); err != nil {
			return threads.Record{}, err
		}
	}
	if id := t.mirror.ThreadAt(name); id != "" {
		return t.client.Head(ctx, id)
	}
	return threads.Record{}, bus.ErrInvalid.With("%s is not the file of a thread in %s", name, t.settings.Config.Threads.Dir)
}

// writeFile brings a thread's file up to date. The bus has it either way, so trouble is only a warning.
func (t *Threads) writeFile(ctx context.Context, id string) {
	if err := t.mirror.SyncThread(ctx, id); err != nil {
		t.settings.Warnf("the thread's file is not up to date: %v", err)
	}
}

// FindResumable returns the thread that a run is to continue: the one named, or else the latest that is not resolved.
func (t *Threads) FindResumable(ctx context.Context, name string) (threads.Record, error) {
	if name != "" {
		head, err := t.locate(ctx, name)
		if err == nil && len(head.State.Members) == 0 {
			err = bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.PostInstead}, "thread %s has no agents to run", head.State.ID)
		}
		return head, err
	}
	heads, err := t.client.List(ctx)
	if err != nil {
		return threads.Record{}, err
	}
	for _, head := range heads {
		if left, err := t.hasWorkLeft(ctx, &head.State); left || err != nil {
			return head, err
		}
	}
	return threads.Record{}, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.StartThread}, "%s has no thread to resume", t.settings.Config.Name)
}
