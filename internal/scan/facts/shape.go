package facts

import (
	"bytes"
	"encoding/json"
	"errors"
)

// A Shape is a schema's fields in the order of the source. Its JSON form is an object.
type Shape []Field

// A Field is a name and the source text that describes its value.
type Field struct{ Name, Text string }

// NewShape lets a field take the place of an earlier one with the same name.
func NewShape(fields []Field) Shape {
	shape := Shape{}
	places := map[string]int{}
	for _, field := range fields {
		if i, ok := places[field.Name]; ok {
			shape[i] = field
		} else {
			places[field.Name] = len(shape)
			shape = append(shape, field)
		}
	}
	return shape
}

// MarshalJSON leaves it to the caller's encoder whether < and > are escaped.
func (s Shape) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i, field := range s {
		if i > 0 {
			out.WriteByte(',')
		}
		if err := encoder.Encode(field.Name); err != nil {
			return nil, err
		}
		out.WriteByte(':')
		if err := encoder.Encode(field.Text); err != nil {
			return nil, err
		}
	}
	out.WriteByte('}')
	return out.Bytes(), nil
}

// UnmarshalJSON keeps the order of the object's keys.
func (s *Shape) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	first, err := decoder.Token()
	if err != nil || first == nil {
		return err
	}
	if first != json.Delim('{') {
		return errors.New("a schema's shape must be an object")
	}
	*s = Shape{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		var field Field
		field.Name, _ = key.(string)
		if err := decoder.Decode(&field.Text); err != nil {
			return err
		}
		*s = append(*s, field)
	}
	return nil
}
