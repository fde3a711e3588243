package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/vendors"
)

const programs = "Programs"

func (d *Doctor) programFindings(ctx context.Context) []Finding {
	clis := vendors.CLIs()
	ofCLIs := make([][]Finding, len(clis))
	var asking sync.WaitGroup
	for i, cli := range clis {
		asking.Go(func() { ofCLIs[i] = d.cliFindings(ctx, cli) })
	}
	git, _ := d.programFinding(ctx, "git", "install git, which undo and the git tools need")
	asking.Wait()
	return append([]Finding{git}, slices.Concat(ofCLIs...)...)
}

// programFinding also returns the words in which the program states its version.
func (d *Doctor) programFinding(ctx context.Context, name, install string) (f Finding, version string) {
	path, err := proc.Look(name, d.Settings.Root, os.Environ())
	if err != nil {
		return Finding{Section: programs, Name: name, Health: Absent, Detail: "not on PATH", Fix: install}, ""
	}
	version, err = d.versionOf(ctx, path)
	if err != nil {
		return Finding{Section: programs, Name: name, Health: Weak, Detail: fmt.Sprintf("%s --version failed: %v", path, err), Fix: install}, ""
	}
	return Finding{Section: programs, Name: name, Health: Fine, Detail: path + ", " + version}, version
}

func (d *Doctor) cliFindings(ctx context.Context, cli vendors.Vendor) []Finding {
	f, version := d.programFinding(ctx, cli.Name, cli.Install)
	if f.Health != Fine {
		return []Finding{f}
	}
	// A CLI that no agent uses breaks nothing.
	f.addLogin(d.Planner.LoginOf(cli.Name), Weak)
	untested := cli.Untested(version)
	if untested == "" {
		return []Finding{f}
	}
	return []Finding{f, {Section: programs, Name: cli.Name + "'s version", Health: Weak, Detail: untested, Fix: cli.UntestedFix()}}
}

// addLogin adds the state of a CLI's login. ifMissing is the verdict for one that surely has none.
func (f *Finding) addLogin(status login.Status, ifMissing Health) {
	switch status.State {
	case login.Present:
		f.Detail += ", logged in"
		return
	case login.Unknown:
		f.Detail += ", login unknown"
		return
	case login.Doubtful:
		f.Health = Weak
	case login.Missing:
		f.Health = ifMissing
	}
	f.Detail += "\n" + status.Problem
	f.Fix = status.Fix
}

func (d *Doctor) versionOf(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	out := clip.NewBuffer(200)
	err := proc.Run(ctx, proc.Command{Argv: []string{path, "--version"}, Dir: d.Settings.Root, Env: os.Environ(), Stdout: out})
	first, _, _ := strings.Cut(out.String(), "\n")
	return first, err
}
