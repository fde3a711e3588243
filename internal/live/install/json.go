package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A document is JSON, perhaps with comments, that is edited without touching what else it holds.
type document struct {
	root   hujson.Value
	indent string
}

func parseDocument(text string) (*document, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	d := &document{root: root, indent: "  "}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		if at := strings.LastIndexByte(before, '\n'); at >= 0 && strings.TrimSpace(before[at:]) == "" {
			d.indent = cmp.Or(before[at+1:], d.indent)
		}
	}
	return d, nil
}

func (d *document) String() string { return string(d.root.Pack()) }

func (d *document) line(depth int) string { return "\n" + strings.Repeat(d.indent, depth) }

func (d *document) value(v any, depth int) hujson.Value {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	// Encoding cannot fail, since v is one of this package's own types.
	_ = encoder.Encode(v)
	value, _ := hujson.Parse(bytes.TrimSpace(text.Bytes()))
	return value
}

// memberAt finds the last of a key that is repeated, which is the one that the harnesses read.
func memberAt(o *hujson.Object, name string) int {
	for i, m := range slices.Backward(o.Members) {
		if m.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// at returns the value under these keys, or nil.
func (d *document) at(path ...string) *hujson.Value {
	v := &d.root
	for _, name := range path {
		o, ok := v.Value.(*hujson.Object)
		if !ok || memberAt(o, name) < 0 {
			return nil
		}
		v = &o.Members[memberAt(o, name)].Value
	}
	return v
}

// opening returns what goes before a new last item, and changes what closes its container to match.
// A comment after the last item stays on that one's line.
func (d *document) opening(closing *hujson.Extra, depth int, empty bool) hujson.Extra {
	rest := string(*closing)
	at := strings.LastIndexByte(rest, '\n')
	switch {
	case at >= 0:
		*closing = hujson.Extra(rest[at:])
		return hujson.Extra(rest[:at] + d.line(depth))
	case empty:
		*closing = hujson.Extra(rest + d.line(depth-1))
		return hujson.Extra(d.line(depth))
	}
	return hujson.Extra(" ")
}

// passCommentsOn undoes opening for an item that goes: the comments before it pass to what follows.
func passCommentsOn(before hujson.Extra, next *hujson.Extra, emptied bool) {
	comments := strings.TrimRight(string(before), " \t")
	*next = hujson.Extra(strings.TrimSuffix(comments, "\n") + string(*next))
	if emptied && strings.TrimSpace(string(*next)) == "" {
		*next = nil
	}
}

// keepComma gives an object's new last value the trailing comma of the old, if that had one.
func keepComma(old hujson.Value, last *hujson.Value) {
	if old.AfterExtra != nil && last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}

// ensure returns the value under these keys. If there is none it adds missing, with objects above it.
func (d *document) ensure(missing any, path ...string) (*hujson.Value, error) {
	if v := d.at(path...); v != nil {
		if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() == 'n' {
			v.Value = d.value(missing, len(path)).Value
		}
		return v, nil
	}
	depth := len(path)
	parent, err := d.ensure(struct{}{}, path[:depth-1]...)
	if err != nil {
		return nil, err
	}
	o, ok := parent.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("its %q is not an object", strings.Join(path[:depth-1], "."))
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(path[depth-1])}, Value: d.value(missing, depth)}
	member.Name.BeforeExtra = d.opening(&o.AfterExtra, depth, len(o.Members) == 0)
	member.Value.BeforeExtra = hujson.Extra(" ")
	if n := len(o.Members); n > 0 {
		keepComma(o.Members[n-1].Value, &member.Value)
	}
	o.Members = append(o.Members, member)
	return d.at(path...), nil
}

// set leaves a value alone that is equal already, and keeps the other keys of an object.
func (d *document) set(v any, path ...string) error {
	slot, err := d.ensure(v, path...)
	if err != nil {
		return err
	}
	want := d.value(v, len(path))
	if o, ok := want.Value.(*hujson.Object); ok {
		for _, m := range o.Members {
			err = cmp.Or(err, d.set(json.RawMessage(m.Value.Pack()), append(slices.Clone(path), m.Name.Value.(hujson.Literal).String())...))
		}
	} else if compact(*slot) != compact(want) {
		slot.Value = want.Value
	}
	return err
}

// compact is the same for equal values, however a formatter has spaced, escaped and sorted them.
func compact(v hujson.Value) string {
	v = v.Clone()
	v.Minimize()
	var plain any
	_ = json.Unmarshal(v.Pack(), &plain)
	text, _ := json.Marshal(plain)
	return string(text)
}

// remove takes a key out, and then each object above it that is left with nothing in it.
func (d *document) remove(path ...string) {
	parent := d.at(path[:len(path)-1]...)
	if d.at(path...) == nil {
		return
	}
	o := parent.Value.(*hujson.Object)
	i := memberAt(o, path[len(path)-1])
	next := &o.AfterExtra
	if i+1 < len(o.Members) {
		next = &o.Members[i+1].Name.BeforeExtra
	}
	if i > 0 && i == len(o.Members)-1 {
		keepComma(o.Members[i].Value, &o.Members[i-1].Value)
	}
	passCommentsOn(o.Members[i].Name.BeforeExtra, next, len(o.Members) == 1)
	o.Members = slices.Delete(o.Members, i, i+1)
	if len(o.Members) == 0 && o.AfterExtra == nil && len(path) > 1 {
		d.remove(path[:len(path)-1]...)
	}
}

// setItem makes v the one item of a list for which ours is true. A nil v takes them all out.
func (d *document) setItem(v any, ours func(compact string) bool, path ...string) error {
	slot := d.at(path...)
	err := error(nil)
	if v != nil {
		slot, err = d.ensure([]string{}, path...)
	}
	if slot == nil {
		return err
	}
	list, ok := slot.Value.(*hujson.Array)
	if !ok && v == nil {
		return nil
	} else if !ok {
		return fmt.Errorf("its %q is not a list", strings.Join(path, "."))
	}
	want := d.value(v, len(path)+1)
	had := len(list.Elements)
	kept := slices.IndexFunc(list.Elements, func(item hujson.Value) bool { return v != nil && compact(item) == compact(want) })
	for i := had - 1; i >= 0; i-- {
		next := &list.AfterExtra
		if i != kept && ours(compact(list.Elements[i])) {
			if i+1 < len(list.Elements) {
				next = &list.Elements[i+1].BeforeExtra
			}
			passCommentsOn(list.Elements[i].BeforeExtra, next, len(list.Elements) == 1)
			list.Elements = slices.Delete(list.Elements, i, i+1)
		}
	}
	if v != nil && kept < 0 {
		want.BeforeExtra = d.opening(&list.AfterExtra, len(path)+1, len(list.Elements) == 0)
		list.Elements = append(list.Elements, want)
	} else if had > 0 && len(list.Elements) == 0 && list.AfterExtra == nil {
		d.remove(path...)
	}
	return nil
}
