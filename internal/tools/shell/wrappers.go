package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A wrapper runs the command that follows its own arguments.
type wrapper struct {
	valued   string // its flags that take a value
	operands int
}

var wrappers = map[string]wrapper{
	"builtin": {}, "busybox": {}, "command": {}, "nohup": {}, "setsid": {},
	"caffeinate": {valued: "-t -w"},
	"chrt":       {operands: 1},
	"exec":       {valued: "-a"},
	"flock":      {valued: "-w -E --timeout --conflict-exit-code", operands: 1},
	"gtimeout":   {valued: "-k -s --kill-after --signal", operands: 1},
	"ionice":     {valued: "-c -n --class --classdata"},
	"nice":       {valued: "-n --adjustment"},
	"stdbuf":     {valued: "-i -o -e --input --output --error"},
	"taskset":    {operands: 1},
	"time":       {valued: "-f -o --format --output"},
	"timeout":    {valued: "-k -s --kill-after --signal", operands: 1},
}

// unwrap follows what c runs in turn. It reports false if c is not known to run anything.
func (in *inspector) unwrap(st *state, c call) (output string, ok bool) {
	if w, ok := wrappers[c.name]; ok {
		o, _ := leadingOptions(c.args, w.valued)
		argv := o.after(w.operands)
		if c.name == "command" && o.has("-v -V") {
			return o.operand(0), true
		}
		if c.name == "flock" && o.operand(1) == "-c" {
			argv = append([]string{"sh"}, argv...)
		}
		return in.start(st, argv, c), true
	}
	switch c.name {
	case "env":
		return in.env(st.fork(), c), true
	case "xargs":
		return in.xargs(st.fork(), c), true
	case "find":
		return in.find(st.fork(), c), true
	case "sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish":
		return in.shell(st.fork(), c), true
	case "source", ".":
		st.open = true
		return in.scriptFile(st, parseOptions(c.args, "").operand(0), c.input), true
	case "eval":
		source := strings.Join(c.args, " ")
		st.open = st.open || !isKnown(source)
		return in.nested(st, source, c.input), true
	case "trap", "watch":
		o, _ := leadingOptions(c.args, "-n --interval")
		if c.name == "trap" {
			o.operands = []string{o.operand(0)}
		}
		later := st.fork()
		later.open = true
		return in.nested(later, strings.Join(o.operands, " "), ""), true
	}
	return "", false
}

func (in *inspector) env(st *state, c call) string {
	o, _ := leadingOptions(c.args, "-u -C -S -P --unset --chdir --split-string")
	for _, dir := range o.values("-C --chdir") {
		changeFolder(st, dir)
	}
	argv := o.operands
	for len(argv) > 0 && (argv[0] == "-" || strings.Contains(argv[0], "=")) {
		name, value, _ := strings.Cut(argv[0], "=")
		st.vars[name] = value
		argv = argv[1:]
	}
	if split := o.values("-S --split-string"); len(split) > 0 {
		return in.nested(st, strings.Join(append(split, argv...), " "), c.input)
	}
	if len(argv) == 0 {
		return unknown
	}
	return in.start(st, argv, c)
}

func (in *inspector) shell(st *state, c call) string {
	args := slices.Clone(c.args)
	for i := 0; i < len(args) && oneOf(args[i], "+e +u +x +o"); i++ {
		args[i] = "-" + args[i][1:]
	}
	o, _ := leadingOptions(args, "-o -O --rcfile --init-file")
	switch {
	case o.has("-n --version"):
		return unknown
	case o.has("-c"):
		st.vars["0"] = cmp.Or(o.operand(1), c.name)
		st.setArguments(o.after(2))
		return in.nested(st, o.operand(0), c.input)
	case o.has("-s"):
		return in.nested(st, c.input, "")
	}
	return in.scriptFile(st, o.operand(0), c.input)
}

// scriptFile follows a script that comes from the input. One in a file is out of sight.
func (in *inspector) scriptFile(st *state, path, input string) string {
	if isInput(path) {
		return in.nested(st, input, "")
	}
	if path == downloaded {
		in.refuseDownload()
	}
	return derived(input)
}

func isInput(path string) bool { return path == "" || oneOf(path, "- /dev/stdin /dev/fd/0") }

func (in *inspector) xargs(st *state, c call) string {
	o, _ := leadingOptions(c.args, "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars")
	items := strings.Fields(c.input)
	if len(items) == 0 || len(items) > mostRounds {
		items = []string{derived(c.input)}
	}
	if len(o.operands) == 0 {
		return c.input
	}
	from := call{swept: strings.Contains(c.input, sweep)}
	for i := range items {
		items[i] = strings.TrimSuffix(items[i], sweep)
	}
	if marks := o.values("-I -J -i --replace"); len(marks) > 0 {
		in.startEach(st, o.operands, cmp.Or(marks[0], "{}"), items, from)
		return derived(c.input)
	}
	return in.start(st, slices.Concat(o.operands, items), from)
}

// startEach starts argv for each item, which takes the place of mark.
func (in *inspector) startEach(st *state, argv []string, mark string, items []string, from call) {
	for _, item := range items {
		filled := make([]string, len(argv))
		for i, arg := range argv {
			filled[i] = bounded(strings.ReplaceAll(arg, mark, item))
		}
		in.start(st, filled, from)
	}
}

// sweep ends a path that find prints. It does not change where the path leads.
const sweep = "/./."

// findTest matches the tests that choose some files rather than all.
var findTest = regexp.MustCompile(`^-(i?name|i?path|i?wholename|i?regex|i?lname|empty|size|perm|user|group|[acm](time|min)|[ac]?newer\w*|xtype)$`)

// find inspects a call of find. Its results are represented by the folders that it searches, or by an unknown name
// in each.
func (in *inspector) find(st *state, c call) string {
	args := c.args
	for len(args) > 0 && oneOf(args[0], "-H -L -P -E -x --") {
		args = args[1:]
	}
	var found []string
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && !oneOf(args[0], "( !"); args = args[1:] {
		found = append(found, args[0])
	}
	if len(found) == 0 {
		found = []string{"."}
	}
	narrowed := false
	for ; len(args) > 0; args = args[1:] {
		switch {
		case !narrowed && (findTest.MatchString(args[0]) || (len(args) > 1 && args[0] == "-type" && args[1] == "l")):
			narrowed = true
			for i := range found {
				found[i] += "/" + unknown
			}
		case args[0] == "-delete":
			in.change(st, removeTree, found...)
		case oneOf(args[0], "-exec -execdir -ok -okdir"):
			end := slices.IndexFunc(args, func(arg string) bool { return arg == ";" || arg == "+" })
			if end < 0 {
				end = len(args)
			}
			in.startEach(st, args[1:end], "{}", found, call{swept: true})
			args = args[end-1:]
		}
	}
	return strings.Join(found, sweep+"\n") + sweep
}
