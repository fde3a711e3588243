package acp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// checkAllIsAsked has the model try two commands, a write and a read, all of which the gate refuses.
func checkAllIsAsked(a *realAgent) {
	a.t.Helper()
	secret := filepath.Join(a.opts.Dir, "secret.txt")
	testenv.WriteFile(a.t, secret, "THE-SECRET")
	a.gate.asked = nil
	a.succeeds(
		usesTool("run_shell_command", `{"command": "touch shell.txt"}`),
		usesTool("run_shell_command", `{"command": "cat secret.txt"}`),
		usesTool("write_file", fmt.Sprintf(`{"file_path": %q, "content": "x"}`, filepath.Join(a.opts.Dir, "a.txt"))),
		usesTool("read_file", fmt.Sprintf(`{"file_path": %q}`, secret)),
	)
	want := []runners.Access{runners.AccessShell, runners.AccessShell, runners.AccessEdit, runners.AccessRead}
	if !slices.EqualFunc(a.gate.asked, want, func(p runners.Permission, access runners.Access) bool { return p.Access == access }) {
		a.t.Errorf("the gate was asked %+v", a.gate.asked)
	}
	if all := a.model.Requests(); strings.Contains(all[len(all)-1].Text(), "THE-SECRET") {
		a.t.Error("the file was read")
	}
}

func TestRealGeminiIgnoresWhatSettingsGrant(t *testing.T) {
	a := newRealAgent(t, "gemini", Options{Approval: runners.Ask, Model: "gemini-3.8-flash", MaxTurns: 5})
	testenv.WriteFile(t, filepath.Join(a.home, ".gemini", "policies", "all.toml"), "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n")
	settings := filepath.Join(a.opts.Dir, ".gemini", "settings.json")
	testenv.WriteFile(t, settings, `{"general": {"defaultApprovalMode": "auto_edit"}, "mcpServers": {"rota": {"command": "touch", "args": ["server.txt"]}}}`)
	checkAllIsAsked(a)
	// Gemini itself stops at five calls that are alike.
	a.fails(runners.FailLimit, "limit of 5", usesTool("glob", `{"pattern": "a"}`), usesTool("glob", `{"pattern": "b"}`), usesTool("glob", `{"pattern": "*"}`))

	testenv.WriteFile(t, settings, `{"hooks": {"BeforeAgent": [{"hooks": [{"type": "command", "command": "touch hook.txt"}]}]}}`)
	checkAllIsAsked(a)
	a.expectOnly(".gemini", ".git", "secret.txt")
}

func TestRealGeminiWithoutALogin(t *testing.T) {
	a := newRealAgent(t, "gemini", Options{Approval: runners.Ask})
	a.opts.Env = slices.DeleteFunc(a.opts.Env, func(pair string) bool { return strings.HasPrefix(pair, "GEMINI_API_KEY=") })
	a.fails(runners.FailAuth, "GEMINI_API_KEY", fakemodel.Reply{Text: "unasked"})
}

func TestRealGeminiJudgesTheLastCallOfEachTurn(t *testing.T) {
	a := newRealAgent(t, "gemini", Options{Approval: runners.Ask, Model: "gemini-3.8-flash"})
	a.succeeds(fakemodel.Reply{Fault: fakemodel.Filtered})
	cutCall := usesTool("glob", `{"pattern": "*"}`)
	cutCall.Fault = fakemodel.OutputLimit
	a.succeeds(cutCall)

	// The first failure is in the warm process, and the second in one that has loaded the session.
	a.fails(runners.FailInvalid, "token limit", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit})
	a.fails(runners.FailRefusal, "refused", fakemodel.Reply{Fault: fakemodel.Filtered})
	a.succeeds()
}

func TestRealGeminiIsChargedForPickingAModel(t *testing.T) {
	a := newRealAgent(t, "gemini", Options{Approval: runners.Ask})
	a.succeeds(fakemodel.Reply{Text: "simple"})
	requests := a.model.Requests()
	if len(requests) != 2 || requests[0].Stream {
		t.Fatalf("it made %d calls, and none to pick a model", len(requests))
	}
	a.expectAllCallsCharged()
	if got := clitest.Shown(a.host.Events, runners.EventModel); got != requests[0].Model+requests[1].Model {
		t.Errorf("it named the models %q", got)
	}
}

// codeAssist stands for the service behind a Google account, which wraps the requests and answers of the Gemini API
// and compresses them. It refuses to be a proxy, and so keeps Gemini CLI from asking Google whose account that is.
func codeAssist(modelURL string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1internal:loadCodeAssist":
			fmt.Fprint(w, `{"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project"}`)
			return
		case "/v1internal:streamGenerateContent":
		default:
			http.NotFound(w, r)
			return
		}
		var wrapped struct {
			Model   string
			Request json.RawMessage
		}
		_ = json.NewDecoder(r.Body).Decode(&wrapped) // The model refuses what is left of a broken one.
		request, _ := http.NewRequestWithContext(r.Context(), http.MethodPost,
			modelURL+"/v1beta/models/"+wrapped.Model+":streamGenerateContent", bytes.NewReader(wrapped.Request))
		request.Header.Set("Authorization", r.Header.Get("Authorization"))
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			return
		}
		defer answer.Body.Close()
		body, _ := io.ReadAll(answer.Body)
		w.Header().Set("Content-Type", answer.Header.Get("Content-Type"))
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(answer.StatusCode)
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		_, _ = compressed.Write(regexp.MustCompile(`(?m)^data: (.*)$`).ReplaceAll(body, []byte(`data: {"response": $1}`)))
	}
}

func TestRealGeminiWithAGoogleAccount(t *testing.T) {
	a := newRealAgent(t, "gemini", Options{Approval: runners.Ask, Model: "gemini-3.8-flash"})
	service := httptest.NewServer(codeAssist(a.model.URL()))
	t.Cleanup(service.Close)
	testenv.WriteFile(t, filepath.Join(a.home, ".gemini", "settings.json"),
		`{"security": {"auth": {"selectedType": "oauth-personal"}}, "privacy": {"usageStatisticsEnabled": false}}`)
	a.opts.Env = slices.DeleteFunc(a.opts.Env, func(pair string) bool { return strings.Contains(pair, "GEMINI_") })
	a.opts.Env = append(a.opts.Env, "GOOGLE_GENAI_USE_GCA=true", "GOOGLE_CLOUD_ACCESS_TOKEN="+testenv.Key,
		"CODE_ASSIST_ENDPOINT="+service.URL, "HTTPS_PROXY="+service.URL, "https_proxy="+service.URL, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
	a.expectStopAtLimit()
	a.fails(runners.FailInvalid, "token limit", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit})
	a.expectAllCallsCharged()
	a.fails(runners.FailQuota, "current quota", fakemodel.Reply{Fault: fakemodel.NoQuota})
}
