package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// An edition is the release that the pages belong to.
type edition struct{ version, date string }

// A page is roff. Cobra's own generator would take the help for Markdown, and show no names for
// the values of flags.
type page struct{ strings.Builder }

func manPage(cmd *cobra.Command, e edition) string {
	cmd.InitDefaultHelpFlag()
	var p page
	p.line(`.TH %s 1 "%s" "rota %s" "rota manual"`, strings.ToUpper(pageName(cmd)), e.date, e.version)
	p.line(".nh\n.ad l")
	p.line(".SH NAME\n%s \\- %s", escape(pageName(cmd)), escape(cmd.Short))
	p.line(".SH SYNOPSIS\n%s", escape(cmd.UseLine()))
	if cmd.HasAvailableSubCommands() {
		p.line(".br\n%s COMMAND", escape(cmd.CommandPath()))
	}
	p.line(".SH DESCRIPTION")
	p.prose(cmp.Or(cmd.Long, cmd.Short+"."))
	if len(cmd.Aliases) > 0 {
		p.prose("Also called: " + strings.Join(cmd.Aliases, ", ") + ".")
	}
	if cmd.HasAvailableSubCommands() {
		p.line(".SH COMMANDS")
	}
	for _, sub := range documented(cmd) {
		p.line(".TP\n.BR %s (1)\n%s", escape(pageName(sub)), escape(sub.Short))
	}
	p.flags("OPTIONS", cmd.LocalFlags())
	p.flags("GLOBAL OPTIONS", cmd.InheritedFlags())
	if cmd.HasExample() {
		p.line(".SH EXAMPLES")
		p.prose(cmd.Example)
	}
	if cmd.HasParent() {
		p.line(".SH SEE ALSO\n.BR %s (1)", escape(pageName(cmd.Parent())))
	}
	return p.String()
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func documented(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// prose fills paragraphs, and keeps indented lines as they are.
func (p *page) prose(text string) {
	p.line(".PP")
	for line := range strings.SplitSeq(strings.Trim(text, "\n"), "\n") {
		line = strings.ReplaceAll(line, "\t", "  ")
		switch {
		case line == "":
			p.line(".PP")
		case line[0] == ' ':
			p.line(".EX\n%s\n.EE", escape(line))
		default:
			p.line("%s", escape(line))
		}
	}
}

func (p *page) flags(heading string, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		p.line(".SH %s", heading)
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		names := "--" + f.Name
		if f.Shorthand != "" {
			names = "-" + f.Shorthand + ", " + names
		}
		value, usage := pflag.UnquoteUsage(f)
		if value != "" {
			value = ` \fI` + escape(value) + `\fR`
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		p.line(".TP\n\\fB%s\\fR%s\n%s", escape(names), value, escape(usage))
	})
}

// Roff would turn all of these into typographic signs, which no shell takes.
var signs = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.")

// escape keeps text from being read as roff, also at the start of a line.
func escape(text string) string { return signs.Replace("\n" + text)[1:] }
