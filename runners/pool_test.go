package runners_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/runners"
)

type process struct{ closes atomic.Int32 }

func (p *process) Close() { p.closes.Add(1) }

func TestAPoolClosesEachProcessThatItDoesNotHandBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := runners.NewPool(2, time.Minute)
		var crowdedOut, taken, expired, last, late process
		expect := func(p *process, closes int32) {
			t.Helper()
			if synctest.Wait(); p.closes.Load() != closes {
				t.Errorf("closed %d times, want %d", p.closes.Load(), closes)
			}
		}
		pool.Put("a", &crowdedOut)
		pool.Put("b", &taken)
		pool.Put("c", &expired)
		expect(&crowdedOut, 1)
		if pool.Take("a") != nil || pool.Take("b") != &taken || pool.Take("b") != nil {
			t.Error("Take gave the wrong process")
		}
		time.Sleep(time.Minute - time.Second)
		pool.Put("d", &last)
		expect(&expired, 0)
		time.Sleep(time.Second)
		expect(&expired, 1)
		pool.Close()
		pool.Put("e", &late)
		expect(&last, 1)
		expect(&late, 1)
		expect(&taken, 0)
	})
}
