package ir

import "strconv"

// A Binder takes values apart. It makes up names that no source can spell.
type Binder struct{ count int }

// Temporary returns a new name.
func (b *Binder) Temporary() *Node {
	b.count++
	return New(Name, "#"+strconv.Itoa(b.count))
}

// Bind declares the names in a pattern, which was parsed as if it were an expression.
func (b *Binder) Bind(pattern, value *Node) *Node {
	switch {
	case pattern.Is(Name):
		return New(Declare, pattern.Text, value).At(int(pattern.Line))
	case pattern.Is(Assign): // A default.
		return b.Bind(pattern.Kid(0), New(Either, "", value, pattern.Kid(1)))
	case !pattern.Is(List) && !pattern.Is(Object):
		return New(Assign, "", pattern, value)
	}
	whole := b.Temporary()
	code := []*Node{New(Declare, whole.Text, value)}
	for i, part := range pattern.Kids {
		switch {
		case part.Is(Field):
			code = append(code, b.Bind(part.Kid(0), Dot(whole, part.Text)))
		case part.Is(Spread) && pattern.Op == Object:
			code = append(code, b.Bind(part.Kid(0), whole))
		case part.Is(Spread):
			code = append(code, b.Bind(part.Kid(0), nil))
		case part != nil:
			code = append(code, b.Bind(part, Dot(whole, strconv.Itoa(i))))
		}
	}
	return New(Group, "", code...)
}

// Each returns a loop that binds a pattern to each item of a collection.
func (b *Binder) Each(pattern, collection, body *Node) *Node {
	return New(Loop, "", collection, Statements(Group, b.Bind(pattern, New(Name, Item)), body))
}
