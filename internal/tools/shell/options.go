package shell

import (
	"slices"
	"strings"
)

// options are a program's arguments, sorted as getopt would.
type options struct {
	flags    []flag
	operands []string
}

type flag struct{ name, value string }

// parseOptions reads flags wherever they stand. Those named in valued, with spaces between, take a value.
func parseOptions(args []string, valued string) options {
	var o options
	for len(args) > 0 {
		next, ended := leadingOptions(args, valued)
		o.flags = append(o.flags, next.flags...)
		if ended || len(next.operands) == 0 {
			o.operands = append(o.operands, next.operands...)
			break
		}
		o.operands = append(o.operands, next.operands[0])
		args = next.operands[1:]
	}
	return o
}

// leadingOptions reads flags up to the first operand, and reports whether "--" ended them.
func leadingOptions(args []string, valued string) (o options, ended bool) {
	takesValue := func(name string) bool { return slices.Contains(strings.Fields(valued), name) }
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && !ended {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			ended = true
			continue
		case arg[1] == '-':
			name, value, _ := strings.Cut(arg, "=")
			o.flags = append(o.flags, flag{name: name, value: value})
		default:
			o.flags = append(o.flags, shortFlags(arg, takesValue)...)
		}
		if last := &o.flags[len(o.flags)-1]; last.value == "" && takesValue(last.name) && len(args) > 0 && !strings.HasSuffix(arg, "=") {
			last.value = args[0]
			args = args[1:]
		}
	}
	o.operands = args
	return o, ended
}

func shortFlags(group string, takesValue func(string) bool) []flag {
	var flags []flag
	for i := 1; i < len(group); i++ {
		name := "-" + group[i:i+1]
		if takesValue(name) {
			return append(flags, flag{name: name, value: group[i+1:]})
		}
		flags = append(flags, flag{name: name})
	}
	return flags
}

// values returns the value of each use of the named flags. A long one may be abbreviated.
func (o options) values(names string) []string {
	var values []string
	for _, f := range o.flags {
		if slices.ContainsFunc(strings.Fields(names), func(name string) bool {
			return name == f.name || (len(f.name) > len("--") && strings.HasPrefix(name, f.name))
		}) {
			values = append(values, f.value)
		}
	}
	return values
}

func (o options) has(names string) bool { return len(o.values(names)) > 0 }

// operand returns "" if there are too few.
func (o options) operand(i int) string {
	if i < len(o.operands) {
		return o.operands[i]
	}
	return ""
}

// after returns the operands that follow the first n.
func (o options) after(n int) []string { return o.operands[min(n, len(o.operands)):] }

// oneOf reports whether word is among the names, which have spaces between them.
func oneOf(word, names string) bool { return slices.Contains(strings.Fields(names), word) }
