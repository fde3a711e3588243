package vendors_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/vendors"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestEveryVendorCLIIsDescribedPinnedAndTested(t *testing.T) {
	pins, err := os.ReadFile("../../.ci/package.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, cli := range vendors.CLIs() {
		if cli.New == nil || len(cli.SettingsPaths) == 0 {
			t.Errorf("%s needs New and SettingsPaths", cli.Name)
		}
		name, onNPM := strings.CutPrefix(cli.Install, "npm install -g ")
		if onNPM && !strings.Contains(string(pins), `"`+name+`"`) {
			t.Errorf("pin %s in .ci/package.json", name)
		}
		if !slices.ContainsFunc(testenv.Vendors, func(v testenv.Vendor) bool { return v.Name == cli.Name }) {
			t.Errorf("write internal/testutil/testenv/vendor_%s.go, so that the contract tests run it", cli.Name)
		}
	}
}
