package runners

import (
	"slices"
	"sync"
	"time"
)

// A Pool keeps agents' processes alive between turns. It is safe for concurrent use.
// A nil Pool keeps nothing.
type Pool struct {
	most int
	idle time.Duration

	mu      sync.Mutex
	closed  bool
	kept    []*idleProcess
	closing sync.WaitGroup
}

// A Warm is a process that is waiting for its next turn. Close ends it and all that it started,
// and returns when they are gone.
type Warm interface{ Close() }

type idleProcess struct {
	key     string
	process Warm
	expiry  *time.Timer
}

// NewPool returns a pool that keeps at most this many processes, each for at most idle.
func NewPool(most int, idle time.Duration) *Pool { return &Pool{most: most, idle: idle} }

// Take removes the process kept under key and returns it, or nil. It may have died meanwhile.
func (p *Pool) Take(key string) Warm {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.kept, func(r *idleProcess) bool { return r.key == key })
	if i < 0 {
		return nil
	}
	r := p.kept[i]
	p.remove(r)
	return r.process
}

// Put hands a process over. The pool closes it when it has been idle too long, when newer ones
// need its place, or at once if it can keep none.
func (p *Pool) Put(key string, process Warm) {
	if p == nil || !p.keep(key, process) {
		process.Close()
	}
}

func (p *Pool) keep(key string, process Warm) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.most < 1 {
		return false
	}
	if i := slices.IndexFunc(p.kept, func(r *idleProcess) bool { return r.key == key }); i >= 0 {
		p.evict(p.kept[i])
	} else if len(p.kept) == p.most {
		p.evict(p.kept[0])
	}
	r := &idleProcess{key: key, process: process}
	r.expiry = time.AfterFunc(p.idle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.evict(r)
	})
	p.kept = append(p.kept, r)
	return true
}

func (p *Pool) remove(r *idleProcess) bool {
	i := slices.Index(p.kept, r)
	if i >= 0 {
		r.expiry.Stop()
		p.kept = slices.Delete(p.kept, i, i+1)
	}
	return i >= 0
}

func (p *Pool) evict(r *idleProcess) {
	if p.remove(r) {
		p.closing.Go(r.process.Close)
	}
}

// Close ends every process that is kept, and waits for them. It may be repeated.
func (p *Pool) Close() {
	if p == nil {
		return
	}
	p.mu.Lock()
	for p.closed = true; len(p.kept) > 0; {
		p.evict(p.kept[0])
	}
	p.mu.Unlock()
	p.closing.Wait()
}
