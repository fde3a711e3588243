package acp

import (
	"errors"
	"reflect"
	"testing"

	"github.com/rota-agents/rota/runners"
)

func TestWhatTheGateIsAsked(t *testing.T) {
	for fields, want := range map[string]runners.Permission{
		`"title":"t","kind":"execute","rawInput":{"command":"ls","cwd":"/workspace/sub"}`: {Access: runners.AccessShell, Command: "ls"},
		`"title":"t","kind":"execute","rawInput":{"command":"ls","workdir":"/it's"}`:      {Access: runners.AccessShell, Command: `cd '/it'\''s' && ls`},
		`"title":"t","kind":"execute"`:                              {Access: runners.AccessOther, Preview: "t"},
		`"title":"t","kind":"edit","rawInput":{"file":"a"}`:         {Access: runners.AccessOther, Preview: `{"file":"a"}`},
		`"title":"t","kind":"move","locations":[{"path":"/a"}]`:     {Access: runners.AccessOther, Preview: "t"},
		`"title":"t","kind":"read","locations":[{"path":"/a.env"}]`: {Access: runners.AccessRead, Paths: []string{"/a.env"}, Preview: "t"},
		`"title":"t","kind":"edit","locations":[{"path":"/a"},{"path":"/b"}],"content":[{"path":"/b","oldText":"1\n2\n3\n","newText":"1\ntwo\n3\n"}]`: {
			Access: runners.AccessEdit, Paths: []string{"/a", "/b"}, Preview: "--- /b\n+++ /b\n-2\n+two\n",
		},
	} {
		a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, asks(fields), speaks("ok"), endsTurn})
		a.replies("task", "ok")
		if want.Tool = "t"; !reflect.DeepEqual(a.granter.asked, []runners.Permission{want}) {
			t.Errorf("%s gave %+v", fields, a.granter.asked)
		}
	}
}

func TestPermissionIsGivenForOneCall(t *testing.T) {
	onlyAlways := requests("session/request_permission", `{"toolCall":{"toolCallId":"d"},"options":[{"optionId":"always","kind":"allow_always"}]}`)
	for allow, option := range map[bool]string{true: `"once"`, false: `"no"`} {
		a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, asks(`"title":"t"`), onlyAlways, speaks("ok"), endsTurn})
		a.granter.allow = allow
		a.replies("task", "ok")
		a.expectHeard(0, "initialize", "session/new", "session/prompt", option, `"cancelled"`)
	}
}

func TestOnlyTeamToolsPassTheGate(t *testing.T) {
	for fields, option := range map[string]string{
		`"title":"mcp__rota__thread_post"`:                  `"once"`,
		`"title":"rota_thread_post","kind":"other"`:         `"once"`,
		`"title":"mcp__rota__other"`:                        `"no"`,
		`"title":"mcp__rota__thread_post","kind":"execute"`: `"no"`,
	} {
		a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, asks(fields), speaks("ok"), endsTurn})
		a.MCP = &runners.MCPServer{Command: []string{"rota", "mcp"}, Tools: []string{"thread_post"}}
		a.replies("task", "ok")
		a.expectHeard(0, "initialize", "session/new", "session/prompt", option)
	}
}

func TestAnErrorFromTheGateEndsTheTurn(t *testing.T) {
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, asks(`"title":"t"`), speaks("ok"), endsTurn})
	a.granter.err = errors.New("the grant is over")
	if _, err := a.run("task"); !errors.Is(err, a.granter.err) {
		t.Errorf("got %v", err)
	}
}

func TestFilesAreNotServedUnlessOffered(t *testing.T) {
	write := requests("fs/write_text_file", `{"path":"/workspace/a","content":"x"}`)
	a := newFakeAgent(t, "acp", Options{}, []string{greets, creates, write, speaks("ok"), endsTurn})
	a.granter.allow = true
	a.replies("task", "ok")
	a.expectHeard(0, "initialize", "session/new", "session/prompt", "-32601")
}
