package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// generateSample makes the table of the samples, after replacing each old text in them with its new one.
func generateSample(t *testing.T, oldNew ...string) (string, error) {
	read := func(name, version, file string) release {
		data, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		r, err := readWheel(fstest.MapFS{
			strings.ReplaceAll(name, "-", "_") + "-" + version + ".dist-info/licenses/LICENSE": {Data: []byte("MIT\n\nCopyright " + name + "\n")},
			file: {Data: []byte(strings.NewReplacer(oldNew...).Replace(string(data)))},
		}, name, file)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	table, err := generate(read("genai-prices", "1.2", "data.py"), read("litellm", "3.4", "litellm.json"), time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC))
	return string(table), err
}

func TestTheTableOfASample(t *testing.T) {
	table, err := generateSample(t)
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for line := range strings.Lines(table) {
		if line != "\n" && line[0] != '#' {
			rows = append(rows, strings.Join(strings.Fields(line), " "))
		}
	}
	want := []string{
		"anthropic/claude-verse-1 200000 - - 1 5 - 1.25",
		"anthropic/claude-verse-1 200000 - 1000 2 5 - 1.25",
		"anthropic/claude-verse-1 200000 - 2000 2 7.5 - 1.25",
		"bedrock/claude-verse-1 - - - 1.1 5.5 - -",
		"deepseek/deepseek-one - - - 1 2 - -",
		"deepseek/deepseek-one - 00:30-04:00 - 2 4 - -",
		"gemini/gemini-1 1000000 - - 1 2 - -",
		"gemini/gemini-1 1000000 2027-01-01 - 2 4 0.0028 -",
		"moonshot/kimi-k1 - - - 0 0 - -",
		"openai/gpt-1-sol 272000 - - 1 2 - -",
		"qwen/qwen1-max 32000 - - 0.4 1.6 - -",
		"qwen/qwen1-plus - - - 0.03 0.13 0.006 -",
		"qwen/qwen1-plus - - 32000 0.1 0.4 - 0.125",
		"xai/grok-1 - - - 1 2 - -",
		"zai/glm-1 200000 - - 1 2 - -",
		"openai/gpt-1 = openai/gpt-1-sol",
	}
	if diff := cmp.Diff(want, rows); diff != "" {
		t.Error(diff)
	}
	for _, credit := range []string{"2026-12-31", "genai-prices 1.2 ", "litellm 3.4 ", "\n# Copyright genai-prices\n", "\n# Copyright litellm\n"} {
		if !strings.Contains(table, credit) {
			t.Errorf("the table lacks %q", credit)
		}
	}
}

func TestAChangeOfFormatIsAnErrorAndNeverAWrongTable(t *testing.T) {
	for _, test := range []struct{ old, changed, want string }{
		{"providers:", "vendors:", "no variable providers"},
		{"\n]\n", "", "breaks off"},
		{"Decimal('1.25')", "Decimal('1.25') * 2", "cannot read the Python"},
		{"datetime.UTC", "PACIFIC", "datetime.time"},
		{"start_date=", "weekdays=", "weekdays"},
		{"'x-ai'", "'xai'", "no provider x-ai"},
		{"input_mtok", "input", "no prices for anthropic"},
		{"dashscope/", "alibaba/", "litellm 3.4: it has no prices for dashscope"},
	} {
		if _, err := generateSample(t, test.old, test.changed); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
