package realmodel

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const (
	question = "What is the capital of France?"
	// usualWindow is Ollama's default on most machines.
	usualWindow = 4096
)

func TestAPromptStreamsAndASessionContinues(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, usualWindow)
		first := p.run(0, "-p", question)
		t.Logf("the answer is %q", first.Result)
		pieces := first.texts["token"]
		if len(pieces) < 2 || strings.TrimSpace(strings.Join(pieces, "")) != strings.TrimSpace(first.Result) {
			t.Errorf("the answer %q came as %q", first.Result, pieces)
		}
		second := p.run(0, "-c", "-p", "What is the capital of Italy?")
		mentions(t, "the second request", p.calls()[1].request, question, first.Result, "Italy")
		// rota would take a count that leaves out the cached part for a sign of a cut.
		if second.Usage.Input <= first.Usage.Input {
			t.Errorf("the server counted %d tokens, and then only %d", first.Usage.Input, second.Usage.Input)
		}
		p.checkCounts(first.Usage.plus(second.Usage))
	})
}

func TestAToolIsCalledAndItsResultGoesBack(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 2*usualWindow)
		testenv.WriteFile(t, filepath.Join(p.dir, "note"), "The parcel is in Lyon.\n")
		p.steer(k.call("read_file", "note"), done)
		o := p.run(0, "-p", "Where is the parcel?")
		calls := p.calls()
		if len(calls) != 2 || len(o.texts["tool_use"]) != 1 {
			t.Fatalf("there were %d model calls, and these lines: %q", len(calls), o.texts)
		}
		id := regexp.MustCompile(`"tool_calls":\[\{[^}]*?"id":("\w+")`).FindStringSubmatch(calls[0].answer)
		if id == nil {
			t.Fatalf("the server gave the call no id:\n%s", calls[0].answer)
		}
		mentions(t, "the second request", calls[1].request, "The parcel is in Lyon.", `"tool_call_id":`+id[1])
		p.checkCounts(o.Usage)
	})
}

func TestOllamasOwnDefaultWindowIsFound(t *testing.T) {
	p := newProject(t, ollama, 0)
	p.configure("")
	p.env = append(p.env, "OLLAMA_HOST="+p.url)
	o := p.run(1, "-P", "ollama", "-m", model, "-p", strings.Repeat("A word. ", 10_000))
	running, _ := get(p.serverURL + "/api/ps")
	window := regexp.MustCompile(`"context_length":(\d+)`).FindStringSubmatch(running)
	if window == nil {
		t.Fatalf("the model was not loaded: %s", running)
	}
	mentions(t, "the error", o.Result, "in a window of "+window[1]+":", ollama.fix)
}

func TestAWindowThatIsLargerThanAssumedIsUsed(t *testing.T) {
	p := newProject(t, ollama, 2*usualWindow)
	p.configure("")
	p.env = append(p.env, "OLLAMA_HOST="+p.url)
	o := p.run(0, "-P", "ollama", "-m", model, "-p", strings.Repeat("Paris is the capital of France. ", 100)+question)
	p.checkCounts(o.Usage)
}

func TestAWindowThatIsTooSmallForRotaIsNamed(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 1024)
		o := p.run(1, "--context-tokens", "100000", "-p", question)
		mentions(t, "the error", o.Result, "the system prompt and tools alone", "in a window of 1024:", k.fix)
		mentions(t, "the notices", o.notices(), "1024 tokens, not the 100000")
		if calls := p.calls(); len(calls) > 0 {
			t.Errorf("the model was called %d times", len(calls))
		}
	})
}

// withLowEstimates makes rota take a text for a tenth of its usual size, and believe in a large window.
func (p *project) withLowEstimates() {
	p.configure("base_url: " + p.url + "/v1\nmodel: " + model + "\ntoken_ratio: 0.1\nmodels: {" + model + ": {context_window: 100000}}\n")
}

func TestAPromptThatOnlyTheServerFindsTooLongIsRefused(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 1024)
		p.withLowEstimates()
		o := p.run(1, "-p", question+digits(1500))
		mentions(t, "the error", o.Result, "too long", k.fix)
		if calls := p.calls(); len(calls) != 1 || calls[0].status != http.StatusBadRequest || o.Usage != (tokens{}) {
			t.Errorf("there were %d calls, and rota counts %+v", len(calls), o.Usage)
		}
	})
}

func TestAResultThatOverflowsIsSummarisedAndTheTaskStays(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 1024)
		p.withLowEstimates()
		testenv.WriteFile(t, filepath.Join(p.dir, "numbers"), strings.Repeat(digits(50)+"\n", 60))
		p.steer(k.call("read_file", "numbers"), done, done, done, done, done, done)
		o := p.run(0, "-p", question)
		mentions(t, "the notices", o.notices(), "as too long", "compacted the context")
		calls := p.calls()
		if calls[1].status != http.StatusBadRequest {
			t.Errorf("the server took the whole file, with status %d", calls[1].status)
		}
		var accepted string
		for _, call := range calls {
			if call.status == http.StatusOK {
				accepted += call.request
			}
		}
		mentions(t, "what the server accepted", accepted, "0123456789")
		mentions(t, "the last request", calls[len(calls)-1].request, question, "My notes", "numbers")
		p.checkCounts(o.Usage)
	})
}

func TestCancellingStopsTheServer(t *testing.T) {
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 2*usualWindow)
		p.steer(k.endless)
		command := p.command(t.Context(), "-p", question, "--output-format", "stream-json")
		stdout, err := command.StdoutPipe()
		check(t, err)
		check(t, command.Start())
		pieces := 0
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if !strings.Contains(lines.Text(), `"type":"token"`) {
				continue
			}
			pieces++
			if pieces == 5 {
				check(t, command.Process.Signal(os.Interrupt))
			}
		}
		if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
			t.Fatalf("rota gave %v after %d pieces", err, pieces)
		}
		if counted := p.calls()[0].counted(); counted.Output > 0 {
			t.Fatalf("the answer ended by itself, after %d tokens", counted.Output)
		}

		// The only slot would be busy for minutes yet.
		began := time.Now()
		client := http.Client{Timeout: 15 * time.Second}
		next, err := client.Post(p.serverURL+"/v1/chat/completions", "application/json",
			strings.NewReader(`{"model":"`+model+`","max_tokens":1,"messages":[{"role":"user","content":"Hi"}]}`))
		check(t, err)
		defer next.Body.Close()
		t.Logf("the next call was answered in %s", time.Since(began).Round(time.Millisecond))
		if next.StatusCode != http.StatusOK {
			t.Errorf("the next call gave %s", next.Status)
		}
	})
}

func TestAThreadOfTwoAgentsKeepsToItsTokenLimit(t *testing.T) {
	const limit = 1500
	onEachServer(t, func(t *testing.T, k kind) {
		p := newProject(t, k, 2*usualWindow)
		agent := "{runner: native, base_url: " + p.url + "/v1, model: " + model + "}"
		p.configure("agents: {ann: " + agent + ", bob: " + agent + "}\n")
		var answers []steering
		for i := range 50 {
			answers = append(answers, says(strconv.Itoa(i)))
		}
		p.steer(answers...)
		o := p.run(3, "run", "-a", "ann", "-a", "bob", "--rounds", "50", "--max-tokens", strconv.Itoa(limit), question)
		spent := map[string]tokens{}
		for _, turn := range o.Turns {
			spent[turn.Agent] = spent[turn.Agent].plus(turn.Usage)
		}
		if o.Reason != "budget" || spent["ann"].Output == 0 || spent["bob"].Output == 0 || spent["ann"].plus(spent["bob"]) != o.Usage {
			t.Errorf("the thread ended for the reason %q, with %+v in all and %+v in its turns", o.Reason, o.Usage, spent)
		}
		calls := p.calls()
		// The call that crosses the limit must be the last.
		total := o.Usage.Input + o.Usage.Output
		last := calls[len(calls)-1].counted()
		if before := total - last.Input - last.Output; before >= limit || total < limit {
			t.Errorf("the last call took the thread from %d to %d tokens", before, total)
		}
		p.checkCounts(o.Usage)
	})
}
