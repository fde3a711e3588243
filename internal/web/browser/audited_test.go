package browser

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
)

// visitedPages and auditedPages have the names of the console's pages as their keys.
var visitedPages, auditedPages sync.Map

const pageName = `(document.body?.dataset.page ?? "")`

// everyPageWasAudited names each page that a test has visited and that none has given to axe-core. Only a run of all
// tests can tell.
func everyPageWasAudited() bool {
	if flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() != "" {
		return true
	}
	var missed []string
	for name := range visitedPages.Range {
		if _, wasAudited := auditedPages.Load(name); !wasAudited && name != "" {
			missed = append(missed, fmt.Sprint(name))
		}
	}
	if len(missed) > 0 {
		slices.Sort(missed)
		fmt.Fprintf(os.Stderr, "FAIL: no test calls audit on the pages %q\n", missed)
	}
	return len(missed) == 0
}
