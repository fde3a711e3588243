package native_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestFaultsAreTypedAndHaveNoEffects(t *testing.T) {
	tests := map[fakemodel.Fault]struct {
		kind     runners.FailureKind
		phrase   string
		requests int
		billed   bool
	}{
		fakemodel.Unauthorized: {runners.FailAuth, "check the key", 1, false},
		fakemodel.NoQuota:      {runners.FailQuota, "add credit", 1, false},
		fakemodel.UnknownModel: {runners.FailInvalid, "does not offer model test-model", 1, false},
		fakemodel.RateLimited:  {runners.FailRateLimit, "HTTP 429", 2, false},
		fakemodel.Overloaded:   {runners.FailOutage, "overloaded", 2, false},
		fakemodel.ServerError:  {runners.FailOutage, "HTTP 500", 2, false},
		fakemodel.CutStream:    {runners.FailOutage, "before the model had finished", 2, true},
		fakemodel.OutputLimit:  {runners.FailInvalid, "output limit", 1, true},
		fakemodel.Filtered:     {runners.FailRefusal, "refused", 1, true},
	}
	eachProvider(t, func(t *testing.T, p provider) {
		for fault, test := range tests {
			t.Run(string(fault), func(t *testing.T) {
				server := serve(t, fakemodel.Reply{
					Fault: fault,
					Text:  "All is well.", Calls: []fakemodel.Call{{Name: "write", Arguments: "{}"}},
				})
				host := &runnertest.Host{Tools: forbiddenTools(t)}
				message := mustFail(t, p.runner(server.URL()), briefly(host), test.kind, test.phrase)
				if strings.Contains(message, testKey) {
					t.Errorf("the key is in %q", message)
				}
				equal(t, "journal", outline(host.Messages), []string{"user: Go."})
				equal(t, "requests and admissions", []int{len(server.Requests()), host.Admitted}, []int{test.requests, test.requests})
				equal(t, "input and output billed",
					[]bool{host.Spent.InputTokens > 0, host.Spent.OutputTokens > 0}, []bool{test.billed, test.billed})
			})
		}
	})
}

func TestABrokenStreamIsRetriedAndPaidForOnce(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for _, fault := range []fakemodel.Fault{fakemodel.StreamError, fakemodel.CutStream} {
			broken := fakemodel.Reply{Fault: fault, Text: "Half", Calls: []fakemodel.Call{{Name: "write", Arguments: "{}"}}}
			host := &runnertest.Host{Tools: forbiddenTools(t)}
			mustRun(t, p.runner(serve(t, broken, done).URL()), briefly(host))
			equal(t, "journal", outline(host.Messages), []string{"user: Go.", "assistant: Done."})
			equal(t, "notices", len(textsOf(runners.EventNotice, host.Events)), 1)
			if input := host.Spent.InputTokens; input <= 100 || input > 200 {
				t.Errorf("two calls of at most 100 tokens were charged as %+v", host.Spent)
			}
		}
	})
}

func TestCancellationHangsUp(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		server, host := serve(t, fakemodel.Reply{Text: "This takes hours.", Pace: time.Hour}), &runnertest.Host{}
		ctx, cancel := context.WithCancel(t.Context())
		turn := host.Turn("", "Go.")
		turn.Emit = func(runners.Event) { cancel() }
		if _, err := p.runner(server.URL()).Run(ctx, turn); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-server.Requests()[0].Done
		equal(t, "journal", outline(host.Messages), []string{"user: Go."})
		equal(t, "output tokens", host.Spent.OutputTokens, 2)
	})
}
