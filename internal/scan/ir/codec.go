package ir

import "encoding/binary"

// deepest bounds the recursion of everything that walks a decoded tree.
const deepest = 2000

// Encode returns the tree in a compact form. What is nested absurdly deep becomes unknown.
func Encode(n *Node) []byte { return encode(nil, n, 0) }

func encode(out []byte, n *Node, depth int) []byte {
	// The parameters of a function and the members of a class are never nil, so they need room.
	const room = 5
	if n == nil || depth > deepest || (depth > deepest-room && (n.Op == Func || n.Op == Class)) {
		return append(out, 0)
	}
	out = append(out, byte(n.Op))
	out = binary.AppendUvarint(out, uint64(n.Line))
	out = binary.AppendUvarint(out, uint64(len(n.Text)))
	out = append(out, n.Text...)
	out = binary.AppendUvarint(out, uint64(len(n.Kids)))
	for _, kid := range n.Kids {
		out = encode(out, kid, depth+1)
	}
	return out
}

// Decode undoes Encode. Damaged data gives a wrong tree, but no panic.
func Decode(data []byte) *Node {
	d := decoder{data: data, text: string(data)}
	return d.node(0)
}

type decoder struct {
	data []byte
	// text is data again, so that all nodes share one string.
	text string
	at   int
	// Nodes are allocated in batches.
	spare []Node
}

func (d *decoder) number() int {
	value, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 {
		d.at = len(d.data)
	}
	d.at += max(size, 0)
	return int(value & (1<<31 - 1))
}

func (d *decoder) count() int {
	value := d.number()
	return min(value, len(d.data)-d.at)
}

func (d *decoder) node(depth int) *Node {
	op := Op(d.number())
	if op == 0 || depth > deepest {
		return nil
	}
	if len(d.spare) == 0 {
		d.spare = make([]Node, min(256, 1+(len(d.data)-d.at)/8))
	}
	n := &d.spare[0]
	d.spare = d.spare[1:]
	n.Op = op
	n.Line = int32(d.number())
	length := d.count()
	n.Text = d.text[d.at : d.at+length]
	d.at += length
	n.Kids = make([]*Node, d.count())
	for i := range n.Kids {
		n.Kids[i] = d.node(depth + 1)
	}
	return n
}
