package providers

import (
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	system "github.com/zalando/go-keyring"
)

// stock fills the mock keyring, and returns the pair that says that there is a session bus.
func stock(t *testing.T, accounts ...string) string {
	t.Cleanup(system.MockInit)
	for _, account := range accounts {
		if err := system.Set(keyringService, account, account+"-key\n"); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+t.TempDir()+"/none")
	return "DBUS_SESSION_BUS_ADDRESS=unix:path=none"
}

func TestKeysFromTheKeyring(t *testing.T) {
	c := Catalog{Getenv: environment(stock(t, "openai", "xai", "box"), "XAI_API_KEY"), Providers: map[string]Settings{"box": {BaseURL: own}}}
	for choice, want := range map[Choice]string{
		{Model: "gpt-6-sol"}:                   "keyring openai-key",
		{Model: "box/m"}:                       "keyring box-key",
		{Model: "grok-4"}:                      "environment XAI_API_KEY",
		{Model: "other", BaseURL: own}:         "none ",
		{Model: "box/m", BaseURL: router}:      "none ",
		{Model: "gpt-4o", KeyVariable: "MINE"}: "none ",
	} {
		if r, _ := c.Resolve(choice); string(r.KeySource)+" "+r.Key() != want {
			t.Errorf("%+v: got %s %q", choice, r.KeySource, r.Key())
		}
	}
	var found, lacking []string
	for _, status := range c.Keys() {
		if status.Source != FromNowhere {
			found = append(found, status.Provider)
		} else if status.Fix != "" {
			lacking = append(lacking, status.Provider)
		}
	}
	if got := strings.Join(found, " ") + "; " + strings.Join(lacking, " "); got != "openai xai box; anthropic gemini deepseek qwen zai openrouter" {
		t.Errorf("got %q", got)
	}
}

func TestTheKeyringIsNotAskedWithoutABus(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS needs no bus")
	}
	c := Catalog{Getenv: environment(stock(t, "openai"))}
	for _, address := range []string{"", "autolaunch:"} {
		t.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
		if r, _ := c.Resolve(Choice{Model: "gpt-4o"}); r.KeySource != FromNowhere {
			t.Errorf("%q: the key came from the %s", address, r.KeySource)
		}
	}
}

func TestAStalledKeyringIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := make(chan string, 2)
		ring := &keyring{lookup: func(_, account string) (string, error) {
			asked <- account
			<-t.Context().Done()
			return "late", nil
		}}
		status, key := new(Catalog).findKey(keySearch{account: "openai", required: true}, ring)
		if key += ring.get("xai"); key != "" || len(asked) != 1 || !strings.Contains(status.Fix, "did not answer") {
			t.Errorf("got %q and %+v after %d lookups", key, status, len(asked))
		}
	})
}
