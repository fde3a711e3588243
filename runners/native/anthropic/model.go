package anthropic

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// thinking is the way in which a model is asked to think.
type thinking int

const (
	// unasked is for a model that cannot think, or of which nothing is known.
	unasked thinking = iota
	// budgeted models think only if they are given a number of tokens for it.
	budgeted
	// adaptive models decide themselves, guided by the effort, and refuse a budget.
	adaptive
)

// traits are what a request must heed of its model.
type traits struct {
	// outputLimit is the most tokens of an answer, including its thinking.
	outputLimit int
	thinking    thinking
	// refusesEffort is true of a model that takes an effort only as a budget for thinking.
	refusesEffort bool
}

// claudeName also finds the name within a cloud's or a gateway's spelling, and takes no date for a minor version.
var claudeName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`claude-([a-z]+)-(\d+)(?:[-.](\d\d?)\b)?`)
})

// traitsOf goes by a model's version, so that one which is newer than rota is treated like the latest.
func traitsOf(model string) traits {
	match := claudeName().FindStringSubmatch(strings.ToLower(model))
	if match == nil {
		// Other makers serve this API too, and it requires some bound.
		return traits{outputLimit: 32_000}
	}
	isOpus := match[1] == "opus"
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3]) // zero if there is none
	switch {
	case major > 4, minor >= 6:
		return traits{outputLimit: 128_000, thinking: adaptive}
	case isOpus && minor < 5:
		return traits{outputLimit: 32_000, thinking: budgeted, refusesEffort: true}
	}
	return traits{outputLimit: 64_000, thinking: budgeted, refusesEffort: !isOpus}
}
