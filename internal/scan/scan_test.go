package scan

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/workspace/ignore"
)

func mounting(prefix string) string {
	return "require('express')().use('" + prefix + "', require('./orders'))"
}

func shop(t *testing.T) Options {
	t.Helper()
	return Options{Cache: filepath.Join(t.TempDir(), "new", "cache"), Root: project(t, map[string]string{
		"app.js":    mounting("/v1"),
		"orders.js": "module.exports = require('express').Router().get('/orders/:id', h)",
		"types.ts":  "export interface Order { id: string; total: number }",
		"a.prisma":  "model Order {\n  total Int\n  id String @id\n}",
	})}
}

func wantPaths(t *testing.T, opts Options, parsed int, paths ...string) {
	t.Helper()
	result := mustScan(t, opts)
	var got []string
	for _, route := range result.Routes {
		got = append(got, route.Path)
	}
	if !cmp.Equal(got, paths) || result.Parsed != parsed {
		t.Errorf("parsed %d files and found %q, want %d and %q", result.Parsed, got, parsed, paths)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEntriesHaveGromesShapes(t *testing.T) {
	opts := shop(t)
	write(t, opts.Root, "lost.js", "require('express').Router().post('/z', h)")
	write(t, opts.Root, "package.json", `{"dependencies": {"koa": "2"}}`)
	write(t, opts.Root, "go.mod", "module shop")
	const want = `{"Routes":[` +
		`{"method":"GET","path":"/v1/orders/:id","source":"","file":"orders.js","line":1,"params":["id"],"confidence":0.95},` +
		`{"method":"POST","path":"/z","source":"","file":"lost.js","line":1,"params":[],"confidence":0.6,"unresolved_prefix":true}],` +
		`"Types":[{"name":"Order","source":"","file":"types.ts","line":1,"definition":"id: string; total: number","exported":true,"confidence":0.98}],` +
		`"Schemas":[{"name":"Order","type":"prisma","source":"","file":"a.prisma","line":1,"shape":{"total":"Int","id":"String @id"},"confidence":0.95}],` +
		`"Frameworks":["express","koa"],"Languages":["go","javascript"],"Files":7,"Parsed":%d,"Warnings":[]}`
	for _, parsed := range []int{7, 0} {
		result := mustScan(t, opts)
		got, err := json.Marshal(result)
		must(t, err)
		var back Result
		must(t, json.Unmarshal(got, &back))
		if diff := cmp.Diff(fmt.Sprintf(want, parsed), string(got)) + cmp.Diff(result, back); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOnlyChangedFilesAreParsed(t *testing.T) {
	opts := shop(t)
	wantPaths(t, opts, 4, "/v1/orders/:id")
	wantPaths(t, opts, 0, "/v1/orders/:id")
	write(t, opts.Root, "app.js", mounting("/next"))
	wantPaths(t, opts, 1, "/next/orders/:id")
	must(t, os.Remove(filepath.Join(opts.Root, "app.js")))
	wantPaths(t, opts, 0, "/orders/:id")
	opts.Full = true
	wantPaths(t, opts, 3, "/orders/:id")
}

func TestAChangeWithinOneTickOfTheClockIsSeen(t *testing.T) {
	opts := shop(t)
	app, tick := filepath.Join(opts.Root, "app.js"), time.Now().Add(time.Hour)
	must(t, os.Chtimes(app, tick, tick))
	wantPaths(t, opts, 4, "/v1/orders/:id")
	write(t, opts.Root, "app.js", mounting("/v2"))
	must(t, os.Chtimes(app, tick, tick))
	wantPaths(t, opts, 1, "/v2/orders/:id")
}

func TestABadCacheIsRebuilt(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"changed":   func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("/v1"), []byte("/v9")) },
		"outdated":  func(data []byte) []byte { return bytes.Replace(data, []byte(cacheFormat), []byte("rota scan 0"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			opts := shop(t)
			mustScan(t, opts)
			data, err := os.ReadFile(opts.Cache)
			must(t, err)
			must(t, os.WriteFile(opts.Cache, spoil(data), 0o600))
			wantPaths(t, opts, 4, "/v1/orders/:id")
			wantPaths(t, opts, 0, "/v1/orders/:id")
		})
	}
}

func TestACacheThatCannotBeWrittenIsAWarning(t *testing.T) {
	opts := shop(t)
	opts.Cache = filepath.Join(opts.Root, "app.js", "cache")
	if got := mustScan(t, opts); len(got.Routes) != 1 || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "cache cannot be written") {
		t.Errorf("got %+v", got)
	}
}

func TestIgnoreRulesApply(t *testing.T) {
	opts := shop(t)
	for _, name := range []string{"dist/a.js", "sub/private.js", "mine.js"} {
		write(t, opts.Root, name, "require('express')().get('/"+name+"', h)")
	}
	wantPaths(t, opts, 7, "/dist/a.js", "/mine.js", "/sub/private.js", "/v1/orders/:id")
	write(t, opts.Root, ".gitignore", "dist/")
	write(t, opts.Root, "sub/.rotaignore", "private.js")
	wantPaths(t, opts, 0, "/mine.js", "/v1/orders/:id")

	root, err := filepath.EvalSymlinks(opts.Root)
	must(t, err)
	opts.Ignore, err = ignore.New(ignore.Options{Root: root, UserFile: filepath.Join(project(t, map[string]string{"rules": "mine.js"}), "rules")})
	must(t, err)
	wantPaths(t, opts, 0, "/v1/orders/:id")
}

func TestLinksAndPipesAreLeftAlone(t *testing.T) {
	opts := shop(t)
	outside := project(t, map[string]string{"a.js": "require('express')().get('/outside', h)"})
	must(t, os.Symlink(outside, filepath.Join(opts.Root, "folder")))
	must(t, os.Symlink(filepath.Join(outside, "a.js"), filepath.Join(opts.Root, "link.js")))
	must(t, syscall.Mkfifo(filepath.Join(opts.Root, "pipe.js"), 0o600))
	wantPaths(t, opts, 4, "/v1/orders/:id")
}

func TestAMissingRootIsAnError(t *testing.T) {
	if _, err := Project(t.Context(), Options{Root: filepath.Join(t.TempDir(), "none")}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

// A countdown is cancelled once it has been asked often enough.
type countdown struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestCancellingAtAnyPointFailsAndCachesNothing(t *testing.T) {
	opts := shop(t)
	write(t, opts.Root, "long.js", strings.Repeat("f()\n", 10_000))
	for checks := int64(0); ; checks++ {
		ctx := &countdown{}
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		ctx.left.Store(checks)
		_, err := Project(ctx, opts)
		if ctx.left.Load() >= 0 {
			if err != nil || checks == 0 {
				t.Errorf("after %d checks: %v", checks, err)
			}
			return
		}
		if _, missing := os.Stat(opts.Cache); !errors.Is(err, context.Canceled) || missing == nil {
			t.Fatalf("after %d checks: got %v, and %v for the cache", checks, err, missing)
		}
	}
}

// large has ten routes in each of its files.
func large(t testing.TB, files int) Options {
	root, app := t.TempDir(), "const app = require('express')()\n"
	for i := range files {
		app += fmt.Sprintf("app.use('/r%d', require('./r%[1]d'))\n", i)
		text := "const router = module.exports = require('express').Router()\n"
		for j := range 10 {
			text += fmt.Sprintf("router.get('/%d', async (req, res) => { res.json(await db.find({ id: req.params.id })) })\n", j)
		}
		name, past := fmt.Sprintf("r%d.js", i), time.Now().Add(-time.Hour)
		write(t, root, name, text)
		if err := os.Chtimes(filepath.Join(root, name), past, past); err != nil {
			t.Fatal(err)
		}
	}
	write(t, root, "app.js", app)
	return Options{Root: root, Cache: filepath.Join(t.TempDir(), "cache")}
}

func TestThereIsNoCap(t *testing.T) {
	if got := mustScan(t, large(t, 300)); len(got.Routes) != 3000 || len(got.Warnings) > 0 {
		t.Errorf("got %d routes and %q", len(got.Routes), got.Warnings)
	}
}

func BenchmarkProject(b *testing.B) {
	opts := large(b, 1000)
	for _, name := range []string{"full", "one changed", "unchanged"} {
		b.Run(name, func(b *testing.B) {
			opts.Full = name == "full"
			mustScan(b, opts)
			for i := 0; b.Loop(); i++ {
				if name == "one changed" {
					write(b, opts.Root, "changing.js", fmt.Sprint(i))
				}
				mustScan(b, opts)
			}
		})
	}
}
