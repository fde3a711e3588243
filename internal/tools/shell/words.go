package shell

import (
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Get makes a state the environment of an expansion. A variable that nothing has set is empty, as
// it will be for the shell: that is how `rm -rf $BUILD/` comes to mean the root.
func (s *state) Get(name string) expand.Variable {
	value, set := s.vars[name]
	switch {
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: s.arguments()}
	case name == "PWD":
		value = s.dir()
	case set:
	case name == "IFS" || strings.HasPrefix(name, "HOME "): // The second asks for a user's home.
		return expand.Variable{}
	case s.open || !syntax.ValidName(name) || strings.Contains(setByShell, " "+name+" "):
		value = unknown
	default:
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

const setByShell = " _ RANDOM UID EUID PPID BASHPID SECONDS HOSTNAME OSTYPE OLDPWD REPLY BASH_REMATCH BASH_SOURCE "

// Each lists nothing, since only ${!prefix*} asks.
func (s *state) Each(func(string, expand.Variable) bool) {}

func (s *state) dir() string {
	if len(s.dirs) == 1 {
		return s.dirs[0]
	}
	return "."
}

func (s *state) arguments() []string {
	var args []string
	for i := 1; s.vars[strconv.Itoa(i)] != ""; i++ {
		args = append(args, s.vars[strconv.Itoa(i)])
	}
	return args
}

func (s *state) setArguments(args []string) {
	for i := range s.arguments() {
		delete(s.vars, strconv.Itoa(i+1))
	}
	for i, arg := range args {
		s.vars[strconv.Itoa(i+1)] = arg
	}
}

// fields expands words as far as that can be known. Globs are left as they are.
func (in *inspector) fields(st *state, words ...*syntax.Word) []string {
	var all []string
	for _, word := range words {
		all = append(all, expandWith(in.expansion(st, word), word, []string{unknown}, func(c *expand.Config, w *syntax.Word) ([]string, error) {
			return expand.Fields(c, w)
		})...)
	}
	return all
}

// expandWith returns fallback for a word that cannot be expanded, on some of which the library panics.
func expandWith[T any](c *expand.Config, word *syntax.Word, fallback T, f func(*expand.Config, *syntax.Word) (T, error)) (result T) {
	defer func() {
		if recover() != nil {
			result = fallback
		}
	}()
	result, err := f(c, word)
	if err != nil {
		return fallback
	}
	return result
}

// expansion follows all the substitutions in word, whether or not expanding it would reach them.
func (in *inspector) expansion(st *state, word *syntax.Word) *expand.Config {
	outputs := map[syntax.Node]string{}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			outputs[node] = in.deeper(st.fork(), node.Stmts, "")
		case *syntax.ProcSubst:
			outputs[node] = derived(in.deeper(st.fork(), node.Stmts, ""))
		default:
			return true
		}
		return false
	})
	return &expand.Config{
		Env:       st,
		ProcSubst: func(node *syntax.ProcSubst) (string, error) { return outputs[node], nil },
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			_, err := io.WriteString(w, outputs[node])
			return err
		},
	}
}

// assign expands values in st, and stores them in into.
func (in *inspector) assign(st, into *state, assigns []*syntax.Assign) {
	for _, a := range assigns {
		value := ""
		if a.Value != nil && a.Index == nil {
			value = expandWith(in.expansion(st, a.Value), a.Value, unknown, expand.Literal)
		} else if a.Array != nil || a.Index != nil {
			value = derived(in.branches(st, a, ""))
		}
		if a.Name == nil || a.Naked {
			continue
		}
		if a.Append {
			value = st.vars[a.Name.Value] + value
		}
		into.vars[a.Name.Value] = bounded(value)
	}
}

// redirect checks a redirection, and returns the command's input after it.
func (in *inspector) redirect(st *state, r *syntax.Redirect, input string) string {
	if r.Hdoc != nil {
		if strings.ContainsAny(r.Word.Lit(), `\`) || r.Word.Lit() == "" { // A quoted delimiter stops expansion.
			return r.Hdoc.Lit()
		}
		return expandWith(in.expansion(st, r.Hdoc), r.Hdoc, unknown, expand.Document)
	}
	targets := in.fields(st, r.Word)
	text := strings.Join(targets, " ")
	switch {
	case isPlumbing(r, text):
	case writesFile(r):
		in.change(st, overwrite, targets...)
	case r.Op == syntax.WordHdoc:
		return text
	default:
		return derived(text)
	}
	return input
}
