package headless

import (
	"context"

	"github.com/rota-agents/rota/runners"
)

// Replay takes a turn from what a CLI once printed, and starts no process. It lets a parser be fuzzed.
func Replay(ctx context.Context, turn runners.Turn, parser Parser, stdout, stderr []byte) (string, error) {
	bill, err := admit(ctx, turn)
	if err != nil {
		return "", err
	}
	p := &Program{product: Product{Name: "the recording"}}
	cli := newProcess(Launch{Parser: parser})
	cli.stop = func(error) {}
	o := p.begin(ctx, turn, bill, cli)
	cli.takeStderr(stderr)
	cli.takeStdout(stdout)
	cli.flush()
	cli.detach()
	parser.End(o.report, o.stderr.String())
	return p.outcome(ctx, o, nil)
}
