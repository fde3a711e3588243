package endpoint

import (
	"cmp"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// longestWait is beyond any allowance's period, and far from overflow.
const longestWait = 400 * 24 * time.Hour

// retryAt is when the server says that a request may succeed, or the zero time.
func (p problem) retryAt() time.Time {
	return cmp.Or(retryAfter(p.header), p.resetsAt, timeInWords(p.message))
}

// resetAt is when a used-up quota is renewed, or the zero time.
func (p problem) resetAt() time.Time {
	const shortestBelieved = 5 * time.Minute
	at := p.retryAt()
	// Gemini asks for a wait of seconds even when a day's quota is gone. That is renewed at midnight in California.
	if p.violates("perday", "daily") && time.Until(at) < shortestBelieved {
		year, month, day := time.Now().In(pacific()).Date()
		return time.Date(year, month, day+1, 0, 0, 0, 0, pacific())
	}
	return at
}

var pacific = sync.OnceValue(func() *time.Location {
	if zone, err := time.LoadLocation("America/Los_Angeles"); err == nil {
		return zone
	}
	return time.FixedZone("PST", -8*60*60)
})

// retryAfter reads the wait that a response asks for, as a number or as a date.
func retryAfter(header http.Header) time.Time {
	value := header.Get("Retry-After")
	date, _ := http.ParseTime(value) // anything else gives the zero time
	return cmp.Or(afterNumber(header.Get("Retry-After-Ms"), time.Millisecond), afterNumber(value, time.Second), ifAhead(date))
}

// afterNumber returns the time after so many units, or the zero time if the text is no such number.
func afterNumber(text string, unit time.Duration) time.Time {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || n < 0 {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(min(n*float64(unit), float64(longestWait))))
}

// afterDuration is afterNumber for a text such as "1m20.5s".
func afterDuration(text string) time.Time {
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 {
		return time.Time{}
	}
	return time.Now().Add(wait)
}

// sinceEpoch reads a count of units since 1970, and returns the zero time unless that lies ahead.
func sinceEpoch(text string, unit time.Duration) time.Time {
	n, err := strconv.ParseInt(strings.Trim(text, `"`), 10, 64)
	if err != nil || n > math.MaxInt64/int64(unit) {
		return time.Time{}
	}
	return ifAhead(time.Unix(0, n*int64(unit)))
}

func ifAhead(at time.Time) time.Time {
	if time.Until(at) <= 0 {
		return time.Time{}
	}
	return at
}

// timeInWords finds a wait or a reset in a message, for the servers that have no field for it.
func timeInWords(message string) time.Time {
	find := func(pattern string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(message); match != nil {
			return match[1]
		}
		return ""
	}
	// A date that is not there gives the zero time. Z.ai's is in China's time, which it does not say.
	anthropic, _ := time.Parse("2006-01-02 at 15:04", find(`regain access on ([\d-]+ at [\d:]+) UTC`))
	zai, _ := time.ParseInLocation(time.DateTime, find(`limit will reset at ([\d-]+ [\d:]+)`), time.FixedZone("CST", 8*60*60))
	return cmp.Or(
		afterDuration(find(`(?i)(?:retry|try again) in ((?:[\d.]+(?:ms|[hms]))+)\b`)),       // Gemini, OpenAI, Groq
		afterNumber(find(`(?i)(?:retry|try again) (?:in|after) (\d+) second`), time.Second), // Azure
		ifAhead(anthropic),
		ifAhead(zai),
	)
}
