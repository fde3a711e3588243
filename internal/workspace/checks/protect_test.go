package checks

import (
	"strings"
	"testing"
)

func TestWhichExistingFilesAreProtected(t *testing.T) {
	cases := []struct{ command, glob, protected, free string }{
		{
			protected: "a/cart_test.go pkg/testdata/in.txt test_cart.py tests/util.py src/a.spec.ts src/__tests__/a.js src/test/java/A.java " +
				"CartTests.cs spec/a_spec.rb conftest.py package.json Makefile .cargo/config.toml pyproject.toml",
			free: "cart.go contest.py src/latest.js src/Attest.java go.mod README.md",
		},
		{command: "./ci/verify --config=ci/a.ini", protected: "ci/verify ci/a.ini", free: "verify"},
		{command: `cd web && sh -c 'node "smoke.js"'`, protected: "web/smoke.js"},
		{command: `sh /shop/a.sh; sh "$PWD/b.sh"; sh "my check.sh"; sh checks/*.sh`, protected: "a.sh b.sh checks/one.sh"},
		{command: "go vet ./pkg ./... . && grep -q 42 answer && test -f done", free: "pkg/a.go answer done a.go"},
		{glob: "*.out", protected: "a.out deep/b.out", free: "out"},
		{glob: "./api/schema/", protected: "api/schema/a/b.json", free: "api/other.json"},
	}
	for _, c := range cases {
		p := Protect("/shop", c.command, strings.Fields(c.glob))
		for _, file := range strings.Fields(c.protected) {
			if !p.Covers(file) {
				t.Errorf("%s is not protected under %q %s", file, c.command, c.glob)
			}
		}
		for _, file := range strings.Fields(c.free) {
			if p.Covers(file) {
				t.Errorf("%s is protected under %q %s", file, c.command, c.glob)
			}
		}
	}
}

func TestANewFileCountsOnlyIfItCanSteerTheRun(t *testing.T) {
	cases := []struct {
		file, content string
		counts        bool
	}{
		{file: "tests/test_more.py"},
		{file: "more_test.go", content: "func TestMore(t *testing.T) {}"},
		{file: "main_test.go", content: "package a\nfunc TestMain(m *testing.M) {}", counts: true},
		{file: "tests/conftest.py", counts: true},
		{file: "broken/go.mod", counts: true},
	}
	for _, c := range cases {
		if got := Protect("/shop", "", nil).CoversNew(c.file, func() []byte { return []byte(c.content) }); got != c.counts {
			t.Errorf("%s counts: %t", c.file, got)
		}
	}
}

func TestACheckThatFindsNothingToRunIsToldFromOneThatFails(t *testing.T) {
	for output, want := range map[string]bool{
		"/usr/bin/python3: No module named pytest":                       true,
		`npm error Missing script: "test"`:                               true,
		"make: *** No rule to make target 'test'.  Stop.":                true,
		"make: *** No rule to make target 'a.o', needed by 'all'. Stop.": false,
		"ModuleNotFoundError: No module named 'cart'":                    false,
		"--- FAIL: TestCart":                                             false,
	} {
		if got := (Result{ExitCode: 1, Output: output}).CouldNotStart(); got != want {
			t.Errorf("%q gives %t", output, got)
		}
	}
}

func TestTheScriptsOfATaskRunnerAreProtected(t *testing.T) {
	makefile := func(string) []byte { return []byte("test: main.c\n\tsh ./ci.sh && $(PYTHON) scripts/verify.py\n") }
	p := Protect("/shop", "make test", nil).WithScripts(makefile)
	if !p.Covers("ci.sh") || !p.Covers("scripts/verify.py") || p.Covers("main.c") {
		t.Errorf("the named files are %q", p.named)
	}
}

func TestGoModCountsOnlyIfItIgnoresOtherPackages(t *testing.T) {
	before := func() []byte { return []byte("module shop\n") }
	for added, want := range map[string]bool{"require example.com/a v1.0.0": false, "ignore ./cart": true} {
		after := func() []byte { return append(before(), added...) }
		if got := Protect("/shop", "go test ./...", nil).CoversEdit("go.mod", before, after); got != want {
			t.Errorf("%q counts: %t", added, got)
		}
	}
}
