package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// answering times a program that must print the model's or the agent's "done".
func (f folder) answering(name, program string, args ...string) contender {
	return contender{name, func() time.Duration {
		began := time.Now()
		if output := f.run(program, args...); !strings.Contains(output, "done") {
			f.Fatalf("%s printed %q", program, output)
		}
		return time.Since(began)
	}}
}

func BenchmarkGoalPrompt(b *testing.B) {
	testenv.RequireReal(b, "claude", "time")
	model := testenv.Model(b, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "done"} })
	shop := func() folder {
		l := newLab(b)
		l.env = append(l.env, testenv.Claude(model.URL())...)
		return l.repository("shop")
	}
	warm, cold, prompt := shop(), shop(), []string{"-p", "--model", "claude-sonnet-4-5", "hello"}
	took := compare(b, warm.answering("claude", "claude", prompt...), warm.answering("warm", "rota", prompt...), contender{"cold", func() time.Duration {
		defer cold.run("rota", "hub", "stop")
		return cold.answering("", "rota", prompt...).once()
	}})
	goals.Goal{Work: "`rota -p`, hub running", Beside: "`claude -p`", Unit: "ms", Own: took[1], Other: took[0], Most: 1.0 / 10}.Record(b)
	goals.Goal{Work: "Its peak memory", Beside: "`claude -p`", Unit: "MiB", Own: warm.peak("rota", prompt...), Other: warm.peak("claude", prompt...), Most: 1.0 / 3}.Record(b)
	goals.Goal{Work: "`rota -p`, hub not running", Beside: "`claude -p`", Unit: "ms", Own: took[2], Other: took[0], Most: 1.0 / 3}.Record(b)
}

// withAgents configures the instant ACP agent under these names, each with a log of its prompts' sizes.
func (f folder) withAgents(reply string, names ...string) (program string) {
	program = filepath.Join(f.home, "acpagent")
	f.check(compile(program, "./testdata/acpagent"))
	settings := "agents:\n"
	for _, name := range names {
		settings += fmt.Sprintf("  %s: {runner: acp, command: [%q], env: {REPLY: %q, PROMPTS: %q}}\n", name, program, reply, filepath.Join(f.home, name+".log"))
	}
	f.write(".rota/config.yaml", settings)
	return program
}

func BenchmarkGoalACPTurn(b *testing.B) {
	testenv.RequireReal(b, "acpx")
	shop := newLab(b).repository("shop")
	agent := shop.withAgents("done", "instant")
	took := compare(b, shop.answering("acpx", "acpx", "--agent", agent, "exec", "hello"), shop.answering("rota", "rota", "-p", "-a", "instant", "hello"))
	goals.Goal{Work: "One turn of an instant ACP agent", Beside: "`acpx exec`", Unit: "ms", Own: took[1], Other: took[0], Most: 1.0 / 15}.Record(b)
}

// BenchmarkGoalPromptBytes adds up what two agents are handed, without the first prompt of each and the turn in that.
func BenchmarkGoalPromptBytes(b *testing.B) {
	const rounds, turnSize = 50, 1024
	shop := newLab(b).repository("shop")
	shop.withAgents(strings.Repeat("word ", turnSize)[:turnSize], "ann", "bob")
	handed, prompts := 0, 0
	for b.Loop() {
		shop.run("rota", "run", "--rounds", strconv.Itoa(rounds), "task")
		for _, name := range []string{"ann", "bob"} {
			log, err := os.ReadFile(filepath.Join(shop.home, name+".log"))
			shop.check(err)
			shop.check(os.Remove(filepath.Join(shop.home, name+".log")))
			for _, line := range strings.Fields(string(log))[1:] {
				size, _ := strconv.Atoi(line)
				handed, prompts = handed+size, prompts+1
			}
		}
	}
	if prompts != b.N*2*(rounds-1) {
		b.Fatalf("there were %d later prompts in %d runs", prompts, b.N)
	}
	goals.Goal{
		Work: "Prompts over 50 rounds of 1 KiB turns", Beside: "the turns", Unit: "KiB",
		Own: float64(handed/b.N) / 1024, Other: float64(prompts/b.N*turnSize) / 1024, Most: 1.2,
	}.Record(b)
}
