package bench

import (
	"slices"
	"testing"
	"time"
)

// A contender does its job once, and returns how long the part that counts took.
type contender struct {
	name string
	once func() time.Duration
}

// compare lets the contenders take turns, so that a busy machine slows them alike. It reports the
// median of each, and for each after the first how many times longer than the first it took.
// It returns the medians in milliseconds.
func compare(b *testing.B, contenders ...contender) (medians []float64) {
	// rest lets what one has left to do end before the next starts.
	const rest = 100 * time.Millisecond
	for _, c := range contenders {
		c.once()
	}
	times := make([][]time.Duration, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			time.Sleep(rest)
			times[i] = append(times[i], c.once())
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		medians = append(medians, median(times[i]).Seconds()*1000)
		if b.ReportMetric(medians[i], c.name+"-ms"); i > 0 {
			b.ReportMetric(medians[i]/medians[0], c.name+"/"+contenders[0].name)
		}
	}
	return medians
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
