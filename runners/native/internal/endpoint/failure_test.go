package endpoint

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		const none = -1
		tests := []struct {
			seconds, milliseconds string
			want                  time.Duration
		}{
			{"", "", none},
			{"soon", "", none},
			{"-5", "", none},
			{"NaN", "", none},
			{date(-time.Hour), "", none},
			{"0", "", 0},
			{"1.5", "", 1500 * time.Millisecond},
			{"1", "250", 250 * time.Millisecond},
			{"1e300", "", longestWait},
			{date(30 * time.Second), "", 30 * time.Second},
		}
		for _, test := range tests {
			got := time.Duration(none)
			if at := retryAfter(http.Header{"Retry-After": {test.seconds}, "Retry-After-Ms": {test.milliseconds}}); !at.IsZero() {
				got = time.Until(at)
			}
			if got != test.want {
				t.Errorf("%+v: got %v", test, got)
			}
		}
	})
}
