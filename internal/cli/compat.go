package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// The flags of the claude command that rota lacks, by how many values they take.
const (
	claudeSwitches = `--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --background --bare --bg
		--brief --chrome --dangerously-skip-permissions --desktop --disable-slash-commands
		--exclude-dynamic-system-prompt-sections --fork-session --forward-subagent-text --ide --include-hook-events
		--include-partial-messages --mcp-debug --no-chrome --replay-user-messages --restricted --safe-mode
		--strict-mcp-config --tmux`
	claudeOneValue = `--agents --autocompact --debug-file --environment --fallback-model --input-format --json-schema
		--max-thinking-tokens --name -n --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir
		--plugin-url --remote-control-session-name-prefix --session-id --setting-sources --settings
		--system-prompt-snapshot`
	claudeOptionalValue = `--cloud --debug -d --from-pr --prompt-suggestions --remote-control --teleport --worktree -w`
	claudeToolLists     = `--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools`
	claudeOtherLists    = `--add-dir --betas --file`
)

func listed(list, flag string) bool { return slices.Contains(strings.Fields(list), flag) }

// A rewriter prepares the arguments of `rota PROMPT` for a parser that knows neither claude's
// flags nor optional values.
type rewriter struct {
	own *pflag.FlagSet
	// elsewhere is set if the prompt may come from a pipe or a terminal.
	elsewhere bool

	args, warnings []string
	words          int
	// printsFirst is set if -p came before the first word.
	printsFirst bool
	// spare is the last values of an ignored flag that do not look like its own, and so may be the prompt.
	spare []string
}

func (r *rewriter) rewrite(rest []string) {
	for len(rest) > 0 && rest[0] != "--" {
		rest = rest[1+r.take(rest[0], rest[1:]):]
	}
	if r.words == 0 && len(rest) <= 1 {
		rest = append(rest, r.spare...)
	}
	r.args = append(r.args, rest...)
}

// take deals with one argument, and returns how many of the following ones belong to it.
func (r *rewriter) take(arg string, following []string) int {
	name, _, attached := strings.Cut(arg, "=")
	values := following
	if i := slices.IndexFunc(following, func(next string) bool { return strings.HasPrefix(next, "-") }); i >= 0 {
		values = following[:i]
	}
	switch {
	case listed(claudeSwitches, name):
		values = nil
	case listed(claudeOneValue, name):
		values = following[:min(1, len(following))]
	case listed(claudeOptionalValue, name):
		values = values[:min(1, len(values))]
	case !listed(claudeToolLists, name) && !listed(claudeOtherLists, name):
		return r.keep(arg, following, values)
	}
	taken := len(values)
	if attached {
		values = []string{arg[len(name)+1:]}
		taken = 0
	}
	own := len(values)
	for ; !attached && own > 0 && r.mayBePrompt(name, values[:own]); own-- {
		r.spare = values[own-1:]
	}
	r.warn(name, strings.Join(values[:own], " "))
	return taken
}

const toolRule = `(mcp__\S+|[A-Z]\w*\(.*\)|Agent|Bash|Edit|Glob|Grep|LS|Monitor|MultiEdit|Notebook\w+|Read|Skill|Task\w*|Todo\w+|Web\w+|Write)`

func hasSpace(text string) bool { return strings.ContainsFunc(text, unicode.IsSpace) }

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// mayBePrompt reports whether the last of a flag's values looks more like a prompt.
func (r *rewriter) mayBePrompt(flag string, values []string) bool {
	last := values[len(values)-1]
	switch {
	case listed(claudeOptionalValue, flag):
		return hasSpace(last) || !r.elsewhere
	case len(values) < 2:
		return false
	case listed(claudeToolLists, flag):
		return !matches(`^(`+toolRule+`[, ]*)+$`, last) && (!r.elsewhere || !matches(`^[A-Z][a-z]+[A-Z]\w*$`, last))
	}
	_, missing := os.Stat(last)
	return missing != nil && !matches(`^[./~]`, last) && (hasSpace(last) || (!r.elsewhere && !strings.ContainsAny(last, "/:-")))
}

func (r *rewriter) keep(arg string, following, values []string) int {
	r.args = append(r.args, arg)
	r.printsFirst = r.printsFirst || (r.words == 0 && (arg == "-p" || arg == "--print"))
	var flag *pflag.Flag
	switch {
	case !strings.HasPrefix(arg, "-") || arg == "-":
		r.words++
	case strings.HasPrefix(arg, "--"):
		flag = r.own.Lookup(arg[2:])
	case strings.Trim(arg[1:len(arg)-1], "pic") == "":
		// In a group such as -pr, only the last letter can take a value.
		flag = r.own.ShorthandLookup(arg[len(arg)-1:])
	}
	switch {
	case flag == nil:
	case flag.Name == "resume" && len(values) > 0 && !hasSpace(values[0]):
		r.args = append(r.args, "--resume="+values[0])
		return 1
	case flag.NoOptDefVal == "" && len(following) > 0:
		r.args = append(r.args, following[0])
		return 1
	}
	return 0
}

func (r *rewriter) warn(flag, value string) {
	outcome := "is ignored"
	editing := matches(`\b(Write|Edit)($|[ ,])`, value)
	switch {
	// A script that held claude back must not find rota free to write. A later --approval still wins.
	case flag == "--permission-mode" && value == "plan", flag == "--tools" && !editing && value != "default", strings.HasPrefix(flag, "--disallowed") && editing:
		outcome = "is taken as --approval read_only"
		r.args = append([]string{"--approval=read_only"}, r.args...)
	case listed(claudeToolLists+" --permission-mode --dangerously-skip-permissions --restricted", flag):
		outcome += "; use --approval and the `allow` setting"
	}
	r.warnings = append(r.warnings, fmt.Sprintf("%s is a flag of claude that rota lacks, and %s", flag, outcome))
}

// formatIn finds the output format even in arguments that do not parse.
func formatIn(args []string) string {
	format := formatText
	for i, arg := range args {
		value, attached := strings.CutPrefix(arg, "--output-format=")
		switch {
		case arg == "--":
			return format
		case arg == "--json" && format == formatText:
			format = formatJSON
		case attached:
			format = hyphenated(value)
		case arg == "--output-format" && i+1 < len(args):
			format = hyphenated(args[i+1])
		}
	}
	return format
}
