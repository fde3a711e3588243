package planfile

import (
	"encoding/json"
	"errors"
	"strings"
)

// A scalar is an id, which may be written as a string or as a number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var number json.Number
	if data[0] != '"' && json.Unmarshal(data, &number) == nil {
		*s = scalar(number)
		return nil
	}
	var text string
	err := json.Unmarshal(data, &text)
	*s = scalar(strings.TrimSpace(text))
	return err
}

// unmarshal decodes a JSON value that starts on a line of a file.
func unmarshal(file string, line int, text string, target any) error {
	err := json.Unmarshal([]byte(text), target)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return errorAt(file, line+lineAt(text, int(syntax.Offset)-1)-1, "this is not valid JSON (%w): correct it, or have the tool write the file again", syntax)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The error's own text names Go's types, which mean nothing to the file's author.
		if mismatch.Field == "" {
			return errorAt(file, line, `a JSON %s cannot stand here: a task is an object such as {"id": "1", "title": "Add the refund model"}`, mismatch.Value)
		}
		return errorAt(file, line, "a JSON %s cannot stand in this task's %q: correct it, or have the tool write the file again", mismatch.Value, mismatch.Field)
	}
	return err
}
