package sandbox

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// A Report says what is enforced.
type Report struct {
	// Enforced is true if commands can write only where a policy allows.
	Enforced bool
	// Summary says so in words.
	Summary string
	// Writable and Exposed are set only by [Policy.Status]. Exposed has the paths that should be hidden, and are not.
	Writable, Exposed []string
	// Protects is true if git's, rota's and the agents' settings cannot be written.
	Protects bool

	// absent tells a system without a sandbox from one where asking for it fails.
	absent bool
}

const unconfined = "commands run unconfined: "

// Status says what is enforced under the policy.
func (p *Policy) Status() Report {
	if p == nil {
		return Report{Summary: unconfined + "the sandbox is turned off"}
	}
	r := Status()
	if !r.Enforced {
		return r
	}
	for _, place := range p.places() {
		if place.create || !isMissing(place.path) {
			r.Writable = append(r.Writable, place.path)
		}
	}
	r.Protects = canNarrow()
	r.Exposed = p.Exposed()
	return r
}

// Exposed returns the keys that commands can read after all, because they lie in a writable folder.
func (p *Policy) Exposed() []string { return p.exposedAmong(p.hidden()) }

func (p *Policy) exposedAmong(hidden []string) []string {
	exposed := slices.DeleteFunc(slices.Clone(hidden), p.Hides)
	if len(exposed) == 0 {
		return nil
	}
	launchers := p.options.launchers()
	return slices.DeleteFunc(exposed, func(path string) bool { return slices.Contains(launchers, path) })
}

// rulesToEnforce reports false if commands are not confined. It warns of that, or of keys that the rules cannot hide.
func (p *Policy) rulesToEnforce() (Rules, bool) {
	if p == nil {
		return Rules{}, false
	}
	if !p.Confines() {
		p.warn(Status().Summary + ". To accept that, set sandbox.enabled to false")
		return Rules{}, false
	}
	rules := p.Rules()
	if exposed := p.exposedAmong(rules.Hidden); len(exposed) > 0 {
		p.warn(fmt.Sprintf("the agents' commands can read %s, since it lies in a writable folder: see `rota doctor`", exposed[0]))
	}
	return rules, true
}

func (p *Policy) warn(text string) {
	if p.options.Warn != nil {
		p.options.Warn(text)
	}
}

// Advice is for whoever reads the output of a command that the sandbox may have failed.
const Advice = "The command ran in a sandbox, which may be why it failed. It can write only in the workspace, " +
	"temporary folders and build caches, and not in git's settings and hooks, .rota or a coding agent's settings. " +
	"rota's own files, the user's keys and logins and Docker are hidden, and variables that hold keys are unset. " +
	"The user can open a path with the setting sandbox.writable or sandbox.readable."

// symptom finds what programs say when they cannot write, or miss a key.
var symptom = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)permission denied|operation not permitted|cross-device link|read-only file system|` +
		`device or resource busy|could not write config file|\b(EACCES|EROFS)\b|AccessDenied|` +
		`(locate|find|load|no) (valid |default )?credentials|could not read username|auth login|no secret key`)
})

// Explain returns [Advice] if the policy may be why a command has failed with this output, or else "".
func (p *Policy) Explain(output string) string {
	if !p.Confines() || !symptom().MatchString(output) {
		return ""
	}
	return Advice
}
