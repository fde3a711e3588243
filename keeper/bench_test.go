package keeper_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const few, many = 100, 10_000

func tagNumber(i int) string { return fmt.Sprintf("area-%d/note-%d", i%50, i) }

// textNumber has about 1 KB, and one in a hundred has the word "Topic7.".
func textNumber(i int) string {
	return strings.Repeat("Carts expire after two days. ", 35) + fmt.Sprintf("Topic%d.", i%100)
}

func filled(b *testing.B, count int) notebook {
	n := open(b)
	for i := range count {
		n.save(tagNumber(i), textNumber(i))
	}
	return n
}

// compare runs two operations in turn, so that other load on the machine slows both alike.
// It reports the median of each, and the ratios of the second's median and mean to the first's.
func compare(b *testing.B, names [2]string, operations ...func()) {
	var times [2][]time.Duration
	var total, median [2]float64
	for b.Loop() {
		for _, i := range rand.Perm(2) {
			start := time.Now()
			operations[i]()
			took := time.Since(start)
			times[i], total[i] = append(times[i], took), total[i]+took.Seconds()
		}
	}
	for i, name := range names {
		slices.Sort(times[i])
		median[i] = times[i][len(times[i])/2].Seconds()
		b.ReportMetric(median[i]*1e6, "µs/"+name)
	}
	b.ReportMetric(median[1]/median[0], "median-ratio")
	b.ReportMetric(total[1]/total[0], "mean-ratio")
	b.ReportMetric(0, "ns/op")
}

// Each size has a server of its own, and each operation takes a note at random.
func BenchmarkScale(b *testing.B) {
	small, large := filled(b, few), filled(b, many)
	sizes := [2]string{"100-notes", "10000-notes"}
	b.Run("get", func(b *testing.B) {
		compare(b, sizes, func() { small.get(tagNumber(rand.N(few))) }, func() { large.get(tagNumber(rand.N(many))) })
	})
	b.Run("save", func(b *testing.B) {
		save := func(n notebook, i int) { n.save(tagNumber(i), textNumber(i)) }
		compare(b, sizes, func() { save(small, rand.N(few)) }, func() { save(large, rand.N(many)) })
	})
	b.Run("search", func(b *testing.B) {
		found := func(count int) {
			if count != many/100 {
				b.Fatalf("found %d notes", count)
			}
		}
		search := func() { found(len(strings.Fields(large.search("topic7.")))) }
		search()
		compare(b, [2]string{"warm-search", "read-all"}, search, func() {
			count := 0
			for i := range many {
				if strings.Contains(strings.ToLower(large.get(tagNumber(i)).Content), "topic7.") {
					count++
				}
			}
			found(count)
		})
	})
}
