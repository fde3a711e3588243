package web

import (
	"cmp"
	"html/template"
	"regexp"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/view"
)

// threadFuncs are those that the pages of threads add to [templateFuncs].
func threadFuncs() template.FuncMap {
	return template.FuncMap{"why": view.WhyEnded, "rights": rights, "zoned": zoned, "since": since}
}

// rights words an approval mode, which templates have both as such and as a string.
func rights(mode any) string {
	name, _ := mode.(string)
	typed, _ := mode.(approval.Mode)
	return map[approval.Mode]string{
		approval.ReadOnly: "only reads", approval.Ask: "asks first", approval.AutoEdit: "edits freely", approval.FullAuto: "never asks",
	}[cmp.Or(typed, approval.Mode(name))]
}

var timeOfDay = regexp.MustCompile(`\b\d\d:\d\d(:\d\d)?\b`)

// zoned adds the zone to each time in rota's own words. The browser may be at the far end of a tunnel.
func zoned(text string) string {
	return timeOfDay.ReplaceAllString(text, "$0 "+time.Now().Format("MST"))
}

// since is in whole seconds.
func since(t time.Time) time.Duration { return max(0, time.Since(t).Truncate(time.Second)) }
