// Package ir is the small language that Go, TypeScript and Python are all reduced to. It keeps what
// can carry a path or a router from one place to another, and drops the rest.
package ir

import "slices"

// A Node is an expression or a statement. Nil stands for a value about which nothing is known.
type Node struct {
	Op   Op
	Line int32
	Text string
	Kids []*Node
}

// An Op says what a node's text and kids mean.
type Op uint8

// The comments give the text, then the kids.
const (
	String  Op = iota + 1 // the value
	Name                  // a variable
	Member                // the name; the owner
	Index                 // -; the owner, the key
	Call                  // -; the callee, then arguments, of which a Field is a keyword argument
	Concat                // -; the parts
	Either                // -; alternatives, of which the first known one counts
	List                  // -; the items
	Object                // -; a type or nil, then Fields, Spreads and values by position
	Field                 // the name; the value, its source as a String if a schema may need it, a computed name
	Spread                // -; the value
	Func                  // the name; a List of Params, the body, the type of the result, decorators
	Param                 // the name, which starts with * if it takes the rest; the type, the default
	Class                 // the name; Lists of bases, members, decorators, and Fields with their source
	Method                // the receiver's type; the Func, the receiver's Name
	Import                // the path; in Go, the Name that the file gives it
	Declare               // the name; the value, the type
	Lazy                  // like Declare, but worked out when first used
	Export                // the name, or * for all of a module; the value
	Assign                // -; the target, the value
	Return                // -; the value
	Block                 // -; statements, with a scope of their own
	Group                 // -; statements, in the scope around them
	Loop                  // "pairs" if Item is a key and a value; the collection, the body
	Equal                 // -; a value, then the HTTP methods that it is compared with
	If                    // -; an Equal, what follows if it holds, and what if not
)

// Item is the variable that holds a Loop's current item. No source can spell it.
const Item = "#item"

// longestString keeps prose, markup and data out of the cache. No path is that long.
const longestString = 300

// New returns a node.
func New(op Op, text string, kids ...*Node) *Node { return &Node{Op: op, Text: text, Kids: kids} }

// Str returns a string constant.
func Str(value string) *Node {
	if len(value) > longestString {
		return nil
	}
	return New(String, value)
}

// Dot returns a member of owner, which may be unknown.
func Dot(owner *Node, name string) *Node { return New(Member, name, owner) }

// Statements returns a Block or a Group of those statements that can have an effect, or nil.
func Statements(op Op, list ...*Node) *Node {
	list = slices.DeleteFunc(list, (*Node).inert)
	switch {
	case len(list) == 0:
		return nil
	case len(list) == 1 && op == Group:
		return list[0]
	}
	return New(op, "", list...)
}

func (n *Node) inert() bool {
	return n == nil || n.Op == String || n.Op == Name || (n.Op == Member && n.Kid(0).inert())
}

// At sets the line.
func (n *Node) At(line int) *Node {
	n.Line = int32(line)
	return n
}

// Is reports whether the node is known and has that op.
func (n *Node) Is(op Op) bool { return n != nil && n.Op == op }

// Kid returns a kid, or nil if there is none.
func (n *Node) Kid(i int) *Node {
	if n == nil || i >= len(n.Kids) {
		return nil
	}
	return n.Kids[i]
}

// From returns the kids from the i-th on.
func (n *Node) From(i int) []*Node {
	if n == nil || i >= len(n.Kids) {
		return nil
	}
	return n.Kids[i:]
}

// Find returns the first node, at any depth, that has that op and text.
func (n *Node) Find(op Op, text string) *Node {
	if n == nil || (n.Op == op && n.Text == text) {
		return n
	}
	for _, kid := range n.Kids {
		if found := kid.Find(op, text); found != nil {
			return found
		}
	}
	return nil
}
