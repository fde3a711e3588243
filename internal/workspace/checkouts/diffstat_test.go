package checkouts

import (
	"testing"

	"github.com/rota-agents/rota/internal/view"
)

func TestLinesThatLookLikeLabelsAreCounted(t *testing.T) {
	counts := lineCounts{}
	counts.addPatch("--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n--- a/comment\n+++ b/other\n same\n" +
		"Files a/x.png and b/x.png differ (binary)\n" +
		"--- \"a/tab\\tname\"\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n\\ No newline at end of file\n")
	counts.addPatch("--- /dev/null\n+++ b/q.sql\n@@ -0,0 +1,2 @@\n+one\n+two\n")
	want := map[string]view.FileChange{"q.sql": {Path: "q.sql", Added: 3, Removed: 1}, "tab\tname": {Path: "tab\tname", Removed: 1}}
	for path, got := range counts {
		if *got != want[path] || len(counts) != len(want) {
			t.Errorf("%q is %+v, among %d", path, *got, len(counts))
		}
	}
	if len(counts) == 0 {
		t.Error("nothing is counted")
	}
}
