package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	diskProgram = regexp.MustCompile(`^(mkfs(\..*)?|newfs(_.*)?|mke2fs|mkdosfs|mkswap|wipefs|blkdiscard|[cs]?fdisk|s?gdisk|parted)$`)
	diskVerb    = regexp.MustCompile(`(?i)^(erase|partition|reformat|zero|random|secureErase)`)
	interpreter = regexp.MustCompile(`^(python[0-9.]*|perl|ruby|node|php|csh|tcsh)$`)
)

// checkProgram refuses the programs that no work in a repository needs.
func (in *inspector) checkProgram(c call) {
	o := parseOptions(c.args, "")
	switch {
	case oneOf(c.name, "sudo sudoedit su doas pkexec run0 runuser"):
		in.refuse("takes another user's privileges", "Do the work as this user, or ask the user to run it.")
	case diskProgram.MatchString(c.name), c.name == "diskutil" && diskVerb.MatchString(o.operand(0)):
		in.refuse("formats or partitions a disk", "If that is needed, ask the user to run it.")
	case stopsMachine(c.name, o):
		in.refuse("shuts down or restarts the machine", "If that is needed, ask the user to run it.")
	case c.name == "kill" && len(c.args) > 1 && slices.Contains(c.args[1:], "-1"):
		in.refuse("signals every process of the user", "Name the processes that you started by their ids.")
	case interpreter.MatchString(c.name) && runsDownload(c):
		in.refuseDownload()
	}
}

func stopsMachine(name string, o options) bool {
	switch name {
	case "shutdown", "reboot", "halt", "poweroff":
		return true
	case "init", "telinit":
		return oneOf(o.operand(0), "0 1 6")
	case "systemctl", "loginctl", "launchctl":
		return oneOf(o.operand(0), "poweroff reboot soft-reboot halt kexec suspend hibernate rescue emergency")
	}
	return false
}

// runsDownload reports whether an interpreter takes its program, and not just its data, from the network.
func runsDownload(c call) bool {
	const inline = "-c -e -E -m -p -r --eval --print"
	o, _ := leadingOptions(c.args, inline)
	if programs := o.values(inline); len(programs) > 0 {
		return slices.Contains(programs, downloaded)
	}
	return o.operand(0) == downloaded || (isInput(o.operand(0)) && strings.Contains(c.input, downloaded))
}

func (in *inspector) refuseDownload() {
	in.refuse("runs a download as a program, unread", "Save it to a file, read it, and then run that file.")
}

// isForkBomb reports whether a function calls itself in the background, or at both ends of a pipe.
func isForkBomb(decl *syntax.FuncDecl) bool {
	recurs := func(stmt *syntax.Stmt) bool {
		for node := range syntax.Preorder(stmt) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == decl.Name.Value {
				return true
			}
		}
		return false
	}
	for node := range syntax.Preorder(decl.Body) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Background && recurs(node) {
				return true
			}
		case *syntax.BinaryCmd:
			if (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && recurs(node.X) && recurs(node.Y) {
				return true
			}
		}
	}
	return false
}
