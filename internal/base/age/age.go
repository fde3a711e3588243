// Package age reads lengths of time that may be given in days and weeks.
package age

import (
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours, whatever the calendar says.
const Day = 24 * time.Hour

// longest keeps sums of ages far from overflow.
const longest = 36500 * Day

// Parse reads an age such as 90m, 12h, 2d, 1w or 1d12h. It reports false for anything else, and for a negative one.
func Parse(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	weeks, rest, weeksOK := cutUnit(text, "w", 7*Day)
	days, rest, daysOK := cutUnit(rest, "d", Day)
	if text == "" || !weeksOK || !daysOK {
		return 0, false
	}
	if rest == "" {
		return weeks + days, true
	}
	hours, err := time.ParseDuration(rest)
	return weeks + days + min(hours, longest), err == nil && hours >= 0
}

// cutUnit takes a number with this unit off the front of a text, if it has the unit.
func cutUnit(text, suffix string, unit time.Duration) (amount time.Duration, rest string, ok bool) {
	number, rest, found := strings.Cut(text, suffix)
	if !found {
		return 0, text, true
	}
	n, err := strconv.ParseFloat(number, 64)
	isPlain := strings.Trim(number, "0123456789.") == ""
	return time.Duration(min(n*float64(unit), float64(longest))), rest, err == nil && isPlain
}
