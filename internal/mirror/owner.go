package mirror

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

const ownerFile = "bus.json"

// An owner is the one bus that a workspace's files follow.
//
// A bus that the files have not met takes them over, since that is how a lost, restored or moved store goes on.
// If the bus before it then comes back, both are in use. Each would take the other's writes for somebody's edits,
// without end, so the one that came back is refused.
type owner struct {
	// Store is when the bus's events began, as in [origin].
	Store int64  `json:"store"`
	Name  string `json:"name"`
	// Former lists the stores that the files followed before.
	Former []int64 `json:"former,omitempty"`
}

// readOwner returns a zero owner if the file is missing or damaged.
func readOwner(runtime folder) (o owner) {
	found, err := runtime.read(ownerFile, bounded.Small)
	if err != nil || json.Unmarshal(found.data, &o) != nil {
		return owner{}
	}
	return o
}

// refuses reports whether the files have left this store for another bus. A bus of the same name is no other,
// but one whose earlier store has been put back.
func (o owner) refuses(store int64, name string) bool {
	return o.Name != name && slices.Contains(o.Former, store)
}

var errOtherBus = &bus.Error{Code: "other_bus", Message: "the files follow another bus"}

func (o owner) refusal() error {
	return errOtherBus.Advising(bus.Advice{Kind: nextstep.TakeOverFiles}, "the files under %s follow another bus now, %s, so this one leaves them alone", projects.Dir, o.Name)
}

func (m *Mirror) store(ctx context.Context) (int64, error) {
	born, err := m.Conn.Born(ctx, bus.Events())
	return born.UnixMilli(), err
}

// own makes this bus the owner of the files. If it may not be, own reports false and sets p.displaced.
func (p *pass) own(ctx context.Context) (bool, error) {
	store, err := p.store(ctx)
	if err != nil {
		return false, err
	}
	o := readOwner(p.runtime)
	if o.Store == store {
		return true, nil
	}
	if o.refuses(store, p.BusName) && !p.takeOver {
		p.displaced = o.refusal()
		p.refusef("%v", p.displaced)
		return false, nil
	}
	if o.Store == 0 {
		// Earlier releases named the store only in the state.
		o.Store = p.loadState().Store
	}
	former := slices.DeleteFunc(append(o.Former, o.Store), func(other int64) bool { return other == store || other == 0 })
	data, err := json.Marshal(owner{Store: store, Name: p.BusName, Former: former})
	if err == nil {
		err = p.runtime.overwrite(ownerFile, data)
	}
	return err == nil, err
}

// TakeOver makes the files follow this bus again, after they have left it for another.
func (m *Mirror) TakeOver(ctx context.Context) error {
	_, err := m.settle(ctx, func(p *pass) error {
		p.takeOver = true
		_, err := p.own(ctx)
		return err
	})
	return err
}

// isDisplaced reports whether the files follow another bus, and warns if so. It takes no lock on them.
func (m *Mirror) isDisplaced(ctx context.Context) bool {
	runtime, err := m.peek(runtimeDir)
	if err != nil {
		return false
	}
	defer runtime.Close()
	o := readOwner(runtime)
	if store, err := m.store(ctx); err != nil || !o.refuses(store, m.BusName) {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.warnf("%v", o.refusal())
	return true
}
