package ir

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// Branch returns both branches, unless the condition is a choice by HTTP method. Taking each branch
// of that would give a path methods that it does not have.
func Branch(condition, then, otherwise *Node) *Node {
	if condition.Is(Equal) {
		return New(If, "", condition, then, otherwise)
	}
	return Statements(Group, condition, then, otherwise)
}

// Compare returns an Equal if all the options look like HTTP methods, or else what has effects.
func Compare(subject *Node, options ...*Node) *Node {
	all := append([]*Node{subject}, options...)
	for _, option := range options {
		if option == nil || !facts.IsMethod(strings.ToUpper(strings.TrimPrefix(option.Text, "Method"))) {
			return Statements(Block, all...)
		}
	}
	return New(Equal, "", all...)
}

// A Case is one arm of a switch. The default has no options.
type Case struct {
	Options []*Node
	Body    *Node
}

// Cases are the arms of a switch.
type Cases []Case

// On returns the switch as branches.
func (cases Cases) On(value *Node) *Node {
	subject := New(Name, "#subject")
	code := []*Node{New(Declare, subject.Text, value)}
	var all []*Node
	for _, c := range cases {
		all = append(all, c.Options...)
		if len(c.Options) > 0 {
			code = append(code, Branch(Compare(subject, c.Options...), c.Body, nil))
		}
	}
	for _, c := range cases {
		if len(c.Options) == 0 {
			code = append(code, Branch(Compare(subject, all...), nil, c.Body))
			all = nil
		}
	}
	return Statements(Block, code...)
}
