package headless

import (
	"regexp"
	"sync"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

// startupGrace is how long a CLI that seems to have asked a question has to go on by itself.
const startupGrace = 15 * time.Second

var (
	loginQuestion = lazyPattern(`waiting for (auth|login|sign)|(enter|paste) (the |your )?(\w+ )?(code|api key|token)|` +
		`(open|visit)\w* .*(browser|url).* (authoriz|authenticat|log ?in|sign in)|opening (authentication|browser)|` +
		`select (a )?login method|please (log|sign) ?in`)
	otherQuestion = lazyPattern(`do you trust|trust (this|the) \w+\?|[\[(]y(es)?/no?[\])]|press (enter|any key)`)
)

func lazyPattern(words string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + words) })
}

// startup stops a CLI that asks a person something before it has begun to work.
type startup struct {
	// grace counts from a question to the next event.
	grace *child.Watchdog
}

// see handles output that is not an event.
func (s *startup) see(r *Report, data []byte) {
	if r.prompted || r.closed || s.grace != nil || len(data) == 0 {
		return
	}
	text := child.Plain(string(data[max(0, len(data)-maxNotice):]))
	var stuck *runners.Failure
	switch {
	case loginQuestion().MatchString(text):
		stuck = newFailure(runners.FailAuth, "it is waiting for someone to log in: "+text)
	case otherQuestion().MatchString(text):
		stuck = newFailure(runners.FailPermission,
			"it is waiting for an answer; start it once by hand in the workspace and give one: "+text)
	default:
		return
	}
	s.grace = child.Watch(min(startupGrace, r.patience/2), func(error) { r.stop(stuck) })
}

// end notes that the CLI is not stuck.
func (s *startup) end() {
	if s.grace != nil {
		s.grace.Pause()
		s.grace = nil
	}
}
