package providers

import (
	"os"
	"runtime"
	"strings"
	"time"

	system "github.com/zalando/go-keyring"
)

const (
	keyringService = "rota"
	// keyringTimeout bounds the wait for a keyring that is broken, or locked and asking nobody.
	keyringTimeout = 3 * time.Second
)

// A keyring reads the operating system's store of secrets, until that fails to answer once.
type keyring struct {
	// lookup is nil on a machine without a keyring.
	lookup  func(service, account string) (string, error)
	stalled bool
}

func (c *Catalog) keyring() *keyring {
	// The library reads this process's environment, and runs dbus-launch if that names no bus.
	hasBus := func(getenv func(string) string) bool {
		return strings.HasPrefix(getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:")
	}
	if runtime.GOOS == "darwin" || (hasBus(c.getenv) && hasBus(os.Getenv)) {
		return &keyring{lookup: system.Get}
	}
	return &keyring{}
}

// get returns the key of an account, or "" if none can be had.
func (k *keyring) get(account string) string {
	if k.lookup == nil || k.stalled || account == "" {
		return ""
	}
	found := make(chan string, 1)
	// The library cannot be cancelled, so a lookup that stalls is left behind.
	go func() {
		key, _ := k.lookup(keyringService, account) // a keyring that fails is one without the key
		found <- strings.TrimSpace(key)
	}()
	select {
	case key := <-found:
		return key
	case <-time.After(keyringTimeout):
		k.stalled = true
		return ""
	}
}
