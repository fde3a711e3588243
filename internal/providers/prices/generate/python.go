package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// pythonToken matches a string, a name or number, or any other character.
var pythonToken = regexp.MustCompile(`'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|[\w.-]+|\S`)

// decodePython reads the list that a Python file assigns to a variable, as if it were JSON. The list may hold only
// literals and calls. A call with named arguments becomes an object, Decimal a number, and a date or time a string.
func decodePython(source []byte, variable string, target any) error {
	start := regexp.MustCompile(`(?m)^` + variable + `\b.* = `).FindIndex(source)
	if start == nil {
		return fmt.Errorf("it has no variable %s", variable)
	}
	r := pythonReader{tokens: pythonToken.FindAllString(string(source[start[1]:]), -1)}
	value, err := r.value()
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, target)
}

type pythonReader struct{ tokens []string }

// skip passes the next token, if it is this one.
func (r *pythonReader) skip(token string) bool {
	if len(r.tokens) == 0 || r.tokens[0] != token {
		return false
	}
	r.tokens = r.tokens[1:]
	return true
}

func (r *pythonReader) value() (any, error) {
	if len(r.tokens) == 0 {
		return nil, errors.New("the data breaks off")
	}
	token := r.tokens[0]
	r.tokens = r.tokens[1:]
	switch {
	case token == "[":
		list, _, err := r.items("]")
		return list, err
	case token == "{":
		_, named, err := r.items("}")
		return named, err
	case token == "None":
		return nil, nil
	case len(token) > 1 && strings.ContainsAny(token[:1], `'"`):
		// Escapes stay as they are, since only descriptions and patterns have any.
		return token[1 : len(token)-1], nil
	case r.skip("("):
		return r.call(token)
	}
	if number, err := strconv.ParseFloat(token, 64); err == nil {
		return number, nil
	}
	return token, nil
}

// items reads up to a closing bracket, and returns the values without a name and those with one.
func (r *pythonReader) items(end string) ([]any, map[string]any, error) {
	var list []any
	named := map[string]any{}
	for !r.skip(end) {
		item, err := r.value()
		if err != nil {
			return nil, nil, err
		}
		if r.skip("=") || r.skip(":") {
			named[fmt.Sprint(item)], err = r.value()
		} else {
			list = append(list, item)
		}
		if err != nil {
			return nil, nil, err
		}
		if !r.skip(",") && len(r.tokens) > 0 && r.tokens[0] != end {
			return nil, nil, fmt.Errorf("cannot read the Python at %q", r.tokens[:min(len(r.tokens), 10)])
		}
	}
	return list, named, nil
}

func (r *pythonReader) call(function string) (any, error) {
	args, named, err := r.items(")")
	switch {
	case err != nil:
		return nil, err
	case len(args) == 0:
		return named, nil
	case function == "Decimal":
		return strconv.ParseFloat(fmt.Sprint(args[0]), 64)
	case function == "datetime.date" && len(args) == 3:
		return fmt.Sprintf("%04.0f-%02.0f-%02.0f", args...), nil
	case function == "datetime.time" && len(args) == 2 && named["tzinfo"] == "datetime.UTC":
		return fmt.Sprintf("%02.0f:%02.0f", args...), nil
	}
	return nil, fmt.Errorf("cannot read a call of %s with %v and %v", function, args, named)
}
