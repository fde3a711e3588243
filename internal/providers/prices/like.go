package prices

import (
	"cmp"
	"slices"
	"strings"
)

// A relative is a listed model of the same maker as one that is not listed.
type relative struct {
	Listing
	name    string
	version float64
}

// Like stands in for a model that is newer than the table. It has the prices of the dearest of the model's closest
// relatives, which must not be shown as the model's own, and the window of its predecessor, if it has one.
func Like(maker, model string) Listing {
	name := Family(model)
	version := versionOf(name)
	series := seriesOf(name)
	sameBrand := func(r relative) bool { return brandOf(r.name) == brandOf(name) }
	sameSeries := func(r relative) bool { return seriesOf(r.name) == series }
	sameGeneration := func(r relative) bool { return version > 0 && int(r.version) == int(version) }

	all := modelsOf(maker)
	if len(all) == 0 {
		return Listing{}
	}
	family := narrow(narrow(all, sameBrand), sameSeries)
	like := slices.MaxFunc(narrow(family, sameGeneration), byPrice).Listing
	like.ContextWindow = 0
	earlier := filter(family, func(r relative) bool {
		return sameBrand(r) && r.ContextWindow > 0 && 0 < r.version && r.version <= version
	})
	if len(earlier) > 0 {
		like.ContextWindow = slices.MaxFunc(earlier, byVersion).ContextWindow
	}
	return like
}

// modelsOf returns those of a maker's models that have a price.
func modelsOf(maker string) (models []relative) {
	for key, listing := range loadTable().listings {
		if name, found := strings.CutPrefix(key, maker+"/"); found && listing.Priced() {
			models = append(models, relative{Listing: listing, name: name, version: versionOf(name)})
		}
	}
	return models
}

func filter(models []relative, keep func(relative) bool) []relative {
	return slices.DeleteFunc(slices.Clone(models), func(r relative) bool { return !keep(r) })
}

// narrow returns the models that are closer, or all if none is.
func narrow(models []relative, isCloser func(relative) bool) []relative {
	if closer := filter(models, isCloser); len(closer) > 0 {
		return closer
	}
	return models
}

func byPrice(a, b relative) int {
	first := a.rates(0)
	second := b.rates(0)
	return cmp.Or(cmp.Compare(*first.Output, *second.Output), cmp.Compare(*first.Input, *second.Input), cmp.Compare(a.name, b.name))
}

// byVersion prefers the larger of two windows, because a provider's refusal corrects only one that is too large.
func byVersion(a, b relative) int {
	return cmp.Or(cmp.Compare(a.version, b.version), cmp.Compare(a.ContextWindow, b.ContextWindow))
}
