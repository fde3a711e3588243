package files

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// tree maps paths to contents. A content of "-> x" is a symbolic link.
type tree map[string]string

type stampMap map[string]string

func (s stampMap) Stamp(_ context.Context, path string) (string, error) { return s[path], nil }

func (s stampMap) SetStamp(_ context.Context, path, stamp string) error {
	s[path] = stamp
	return nil
}

// An agent calls the tools in a workspace of its own.
type agent struct {
	testing.TB
	root   string
	tools  map[string]tool.Tool
	caller tool.Caller
}

func newAgent(t testing.TB, files tree) *agent {
	t.Helper()
	a := &agent{TB: t, root: t.TempDir(), tools: map[string]tool.Tool{}, caller: tool.Caller{Stamps: stampMap{}}}
	a.put(files)
	ws, err := firewall.Open(firewall.Options{Root: a.root})
	a.must(err)
	t.Cleanup(func() { a.must(ws.Close()) })
	for _, each := range Tools(ws) {
		a.tools[each.Spec.Name] = each
	}
	return a
}

func (a *agent) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a *agent) path(name string) string { return filepath.Join(a.root, name) }

// put changes files behind the agent's back.
func (a *agent) put(files tree) {
	a.Helper()
	for name, content := range files {
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			a.must(os.MkdirAll(filepath.Dir(a.path(name)), 0o755))
			a.must(os.RemoveAll(a.path(name)))
			a.must(os.Symlink(target, a.path(name)))
		} else {
			testenv.WriteFile(a, a.path(name), content)
		}
	}
}

func (a *agent) prepare(name string, args any) (tool.Action, error) {
	text, err := json.Marshal(args)
	a.must(err)
	return a.tools[name].Prepare(a.Context(), a.caller, string(text))
}

func (a *agent) call(name string, args any) (string, error) {
	action, err := a.prepare(name, args)
	if err != nil {
		return "", err
	}
	return action.Run(a.Context())
}

func (a *agent) ok(name string, args any) string {
	a.Helper()
	output, err := a.call(name, args)
	a.must(err)
	return output
}

// refused checks that a call fails, says each of wants, and changes nothing.
func (a *agent) refused(name string, args any, wants ...string) {
	a.Helper()
	before := a.files()
	output, err := a.call(name, args)
	if err == nil {
		a.Fatalf("%s %+v succeeded: %s", name, args, output)
	}
	a.says(err.Error(), wants...)
	a.holds(before)
}

func (a *agent) says(text string, wants ...string) {
	a.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			a.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (a *agent) equal(got, want any) {
	a.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		a.Errorf("-want +got:\n%s", diff)
	}
}

func (a *agent) holds(want tree) {
	a.Helper()
	a.equal(a.files(), want)
}

func (a *agent) files() tree {
	found := tree{}
	a.must(fs.WalkDir(os.DirFS(a.root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type().IsRegular():
			var data []byte
			data, err = os.ReadFile(a.path(name))
			found[name] = string(data)
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(a.path(name))
			found[name] = "-> " + target
		}
		return err
	}))
	return found
}

func (a *agent) mode(name string) fs.FileMode {
	a.Helper()
	info, err := os.Stat(a.path(name))
	a.must(err)
	return info.Mode()
}
