package vendors_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/runners"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestEveryVendorCLIIsDescribedPinnedAndTested(t *testing.T) {
	pins, err := os.ReadFile("../../.ci/package.json")
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/runners.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, cli := range vendors.CLIs() {
		if cli.New == nil || len(cli.SettingsPaths) == 0 {
			t.Errorf("%s needs New and SettingsPaths", cli.Name)
		}
		name, onNPM := strings.CutPrefix(cli.Install, "npm install -g ")
		if onNPM && !strings.Contains(string(pins), `"`+name+`": "`+cli.Tested+`"`) {
			t.Errorf("pin %s in .ci/package.json, and make its Tested, %q, the same", name, cli.Tested)
		}
		if !strings.Contains(string(manual), "| `"+cli.Name+"` | "+cli.Tested+" |") {
			t.Errorf("docs/runners.md should say that %s is tested with %s", cli.Name, cli.Tested)
		}
		if !slices.ContainsFunc(testenv.Vendors, func(v testenv.Vendor) bool { return v.Name == cli.Name }) {
			t.Errorf("write internal/testutil/testenv/vendor_%s.go, so that the contract tests run it", cli.Name)
		}
	}
}

func TestTheTestedRangeIsTheVersionAndItsLaterPatches(t *testing.T) {
	vendor := vendors.Vendor{Name: "cli", Tested: "2.1.9"}
	for stated, outside := range map[string]string{
		"2.1.9": "", "2.1.10 (Claude Code)": "", "cli 2.1.9 (4220f3b2)": "", "": "", "local": "",
		"2.1.8": "2.1.8", "codex-cli 2.2.9": "2.2.9", "v2.10.9-preview.1": "2.10.9", "12.1.9\x1b[2J": "12.1.9",
	} {
		want := ""
		if outside != "" {
			want = "cli is at version " + outside + ", and rota is tested with 2.1.9"
		}
		if got := vendor.Untested(stated); got != want {
			t.Errorf("%q gives %q, want %q", stated, got, want)
		}
	}
}

func TestTheTableSaysWhichRunnersTakeSteering(t *testing.T) {
	for _, vendor := range vendors.CLIs() {
		runner, err := vendor.New(runners.CLIOptions{Command: []string{"true"}, Dir: t.TempDir(), Approval: runners.ReadOnly})
		if err != nil {
			t.Fatalf("%s: %v", vendor.Name, err)
		}
		steerable, ok := runner.(runners.Steerable)
		if takes := ok && steerable.TakesSteering(); takes != vendor.Steerable {
			t.Errorf("%s takes steering: %v, but the table says %v", vendor.Name, takes, vendor.Steerable)
		}
	}
}
