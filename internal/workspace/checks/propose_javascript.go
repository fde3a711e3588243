package checks

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	// proposalPlaceholder matches a script that only prints or exits, as the one that npm init writes.
	proposalPlaceholder = regexp.MustCompile(`^(\s*(echo\b("[^"]*"|'[^']*'|[^&|;"'])*|exit( \d+)?|true|false|:)\s*(&&|\|\||;)?)*\s*$`)
	// proposalWatch matches a script that asks for a watch mode.
	proposalWatch = regexp.MustCompile(`--watch(All)?(=true)?([\s"']|$)|\b(nodemon|vitest (watch|dev)|cypress open)\b|\b(mocha|vitest|ava|tsc)\b[^&|;\n]* -w\b`)
	// proposalWatchOff matches the flag that turns a watch mode off.
	proposalWatchOff = regexp.MustCompile(`--watch(All)?[= ]false|--no-watch`)
	// proposalWatchOutsideCI matches the programs that watch unless the variable CI is set.
	proposalWatchOutsideCI = regexp.MustCompile(`\bvitest\b|\b(react-scripts|craco|react-app-rewired)\b.* test\b`)
	// proposalScriptCall matches where one script of a package.json may name another.
	proposalScriptCall = regexp.MustCompile(`\b(?:(?:npm|pnpm|yarn|bun) run|yarn|pnpm) +([\w:.-]+)|([\w.-]+:[\w:.-]+)`)
)

// proposalOnceFlags are for the programs that watch unless a flag tells them not to.
var proposalOnceFlags = []struct{ program, flag string }{
	{program: "ng test", flag: "--watch=false"},
	{program: "karma start", flag: "--single-run"},
}

// A proposalPackage is a package.json.
type proposalPackage struct {
	PackageManager string `json:"packageManager"`
	// Scripts are raw, because people keep comments there as lists.
	Scripts map[string]json.RawMessage `json:"scripts"`
}

func proposeNode(r proposalRoot) string {
	var pkg proposalPackage
	valid := proposalJSON(r.text("package.json"), &pkg)
	if !valid {
		return ""
	}
	// The later names are where projects whose "test" watches keep a script that ends.
	for _, name := range []string{"test", "test:ci", "test:run", "test:once"} {
		script := pkg.expand(name)
		if !proposalPlaceholder.MatchString(script) && !proposalWatches(script) {
			return proposalRunOnce(pkg.manager(r), name, script)
		}
	}
	return ""
}

func proposalWatches(script string) bool {
	return proposalWatch.MatchString(proposalWatchOff.ReplaceAllString(script, ""))
}

// expand returns a script followed by those that it calls, each on a line.
func (p proposalPackage) expand(name string) string {
	var lines []string
	names := []string{name}
	for i := 0; i < len(names); i++ {
		var script string
		err := json.Unmarshal(p.Scripts[names[i]], &script)
		if err != nil {
			continue
		}
		lines = append(lines, script)
		for _, call := range proposalScriptCall.FindAllStringSubmatch(script, -1) {
			called := call[1] + call[2]
			if !slices.Contains(names, called) {
				names = append(names, called)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (p proposalPackage) manager(r proposalRoot) string {
	declared, _, _ := strings.Cut(p.PackageManager, "@")
	switch {
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, declared):
		return declared
	case r.has("pnpm-lock.yaml"):
		return "pnpm"
	case r.has("yarn.lock"):
		return "yarn"
	case r.has("bun.lock", "bun.lockb"):
		return "bun"
	}
	return "npm"
}

// proposalRunOnce returns the command that runs a script, without the watch mode that its programs have by default.
func proposalRunOnce(manager, name, script string) string {
	command := manager + " run " + name
	// "bun test" is bun's own test runner, and not the script.
	if name == "test" && manager != "bun" {
		command = manager + " test"
	}
	if proposalWatchOutsideCI.MatchString(script) {
		return "CI=true " + command
	}
	for _, once := range proposalOnceFlags {
		runsProgram := strings.Contains(" "+strings.ReplaceAll(script, "\n", " "), " "+once.program)
		endsAlready := strings.Contains(script, once.flag) || proposalWatchOff.MatchString(script)
		if !runsProgram || endsAlready {
			continue
		}
		if manager == "npm" {
			return command + " -- " + once.flag
		}
		return command + " " + once.flag
	}
	return command
}

func proposeDeno(r proposalRoot) string {
	var settings struct {
		Tasks struct {
			// Test is a command, or an object that holds one.
			Test json.RawMessage `json:"test"`
		} `json:"tasks"`
	}
	valid := proposalJSON(r.first("deno.json", "deno.jsonc"), &settings)
	switch {
	case !valid:
		return ""
	case settings.Tasks.Test == nil || proposalWatches(string(settings.Tasks.Test)):
		return "deno test"
	}
	return "deno task test"
}
