package expr

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paulmach/orb"

	"cartouche/sdo"
)

// Kind says what a Node is.
type Kind uint8

// The kinds of node.
const (
	KindLiteral   Kind = iota
	KindName           // a column
	KindParameter      // $1 or $name, without the sign
	KindCall           // a function, or an operator by its sign or words: "and", "<", "in", "is null"
	KindStar           // t.*, with t in Path, or (x).*, with x in Args
	KindSubquery       // by its Name "scalar", "exists", "array", "any" or "all"
)

// Node is an expression as it was written. A tree is never changed: Rewrite copies it.
type Node struct {
	Kind Kind
	// Name is in lower case for a call. A dotted name is whole and unquoted, as left.name.
	Name string
	// Path has the parts of a name, in SQL only.
	Path []string
	// Ref is for a planner, which may keep in a copy of a name a pointer to what that refers to.
	// Equal then goes by it.
	Ref any
	// Quoted marks a name that can be nothing but a column.
	Quoted bool
	// Args has, for "any" and "all", the value that is compared with the subquery's.
	// count(*) has none.
	Args []*Node

	// The parts of an aggregate or window function. OrderBy is that of WITHIN GROUP, if that is set.
	Distinct, WithinGroup bool
	Filter                *Node
	OrderBy               []Item
	Over                  *Window

	// Query is what Parser.Subquery returned. Operator is the comparison of "any" and "all":
	// IN is "any" with "=", and NOT IN is a "not" around that.
	Query    any
	Operator string

	// The node is the bytes from Start to End of its source, and an error points to At.
	Start, At, End int

	source  string
	literal *term
	label   string // the name of a result column, where that is not Name
	// weakLabel marks the name of a type or of CASE, which a cast replaces.
	weakLabel    bool
	height, size int
}

// Item is an entry of a list of fields, summaries or sort keys.
type Item struct {
	Node *Node
	Name string
	// Aliased says that the name was given with AS.
	Aliased                bool
	Descending, NullsFirst bool
}

// Window is what follows OVER. Name, if set, is the named window that it starts from.
type Window struct {
	Name        string
	PartitionBy []*Node
	OrderBy     []Item
	// Frame is nil if none is written.
	Frame *Frame
}

// Frame is the rows of a window that a function sees.
type Frame struct {
	Mode       string // "rows", "range" or "groups"
	Start, End Bound
	Exclude    string // "", "current row", "group" or "ties"
}

// Bound is one end of a frame.
type Bound struct {
	// Side is -1 for PRECEDING, 0 for CURRENT ROW and 1 for FOLLOWING.
	Side int
	// Offset is nil for UNBOUNDED and CURRENT ROW.
	Offset *Node
}

// Call returns a call of a function or operator.
func Call(name string, args ...*Node) *Node { return &Node{Kind: KindCall, Name: name, Args: args} }

// Name returns a reference to the column that has a name.
func Name(name string) *Node {
	return &Node{Kind: KindName, Name: name, Path: []string{name}, Quoted: true}
}

// Cast returns a node's value as one of a type. A geometry is converted to the type's system, if it has one.
func Cast(n *Node, to Type) *Node {
	cast := Call("cast", n, &Node{literal: null(to.Type).as(to)})
	cast.source, cast.Start, cast.At, cast.End, cast.label = n.source, n.Start, n.At, n.End, n.ColumnName()
	return cast
}

// Literal returns a copy of one row of a column, as a value of a type.
func Literal(c *sdo.Column, row int, t Type) *Node {
	value := &sdo.Column{Type: c.Type}
	value.AppendFrom(c, row)
	return &Node{literal: constant(value).as(t)}
}

// Value returns a literal for nil, a number, bool, string, []byte or time.Time, a geometry of
// package sdo or orb, or a slice of one of those, which is an array. A *Node is itself. A string
// is read as whatever it meets, like quoted text, and a geometry is in the system of literals.
func Value(v any) (*Node, error) {
	switch v := v.(type) {
	case nil:
		return &Node{literal: untypedNull()}, nil
	case *Node:
		return v, nil
	case []byte:
		value := &sdo.Column{Type: sdo.Binary}
		value.AppendBytes(v)
		return &Node{literal: constant(value)}, nil
	case time.Time:
		return &Node{literal: constantInt(sdo.Instant, v.UnixMicro())}, nil
	case *sdo.Geometry:
		value := &sdo.Column{Type: sdo.Shape}
		value.AppendGeometry(v)
		literal := constant(value)
		literal.systemless = true
		return &Node{literal: literal}, v.CheckFinite()
	case sdo.Geometry:
		return Value(&v)
	case orb.Geometry:
		return Value(sdo.FromOrb(v))
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.String:
		return &Node{literal: quotedText(r.String())}, nil
	case r.Kind() == reflect.Bool:
		return &Node{literal: constantInt(sdo.Boolean, truth(r.Bool()))}, nil
	case r.CanInt():
		return &Node{literal: constantInt(sdo.Integer, r.Int())}, nil
	case r.CanUint() && r.Uint() <= math.MaxInt64:
		return &Node{literal: constantInt(sdo.Integer, int64(r.Uint()))}, nil
	case r.CanFloat():
		return &Node{literal: writtenReal(r.Float(), strconv.FormatFloat(r.Float(), 'g', -1, 64))}, nil
	case r.Kind() == reflect.Slice:
		array := Call("array")
		for i := range r.Len() {
			item, err := Value(r.Index(i).Interface())
			if err != nil {
				return nil, err
			}
			array.Args = append(array.Args, item)
		}
		return array, nil
	}
	return nil, fmt.Errorf("%.40v, of type %[1]T, cannot be a value of an expression", v)
}

// Literal returns the value of a literal, as a column of one row, or nil for any other node.
func (n *Node) Literal() *sdo.Column {
	if n.Kind != KindLiteral {
		return nil
	}
	return n.literal.value
}

// IsCall reports whether the node is a call by one of the names.
func (n *Node) IsCall(names ...string) bool {
	return n != nil && n.Kind == KindCall && slices.Contains(names, n.Name)
}

// And joins conditions. It passes over nils, and gives nil for none.
func And(parts ...*Node) *Node {
	var all []*Node
	for _, part := range parts {
		all = append(all, part.Conjuncts()...)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return Call("and", all...)
}

// Conjuncts returns the parts that AND joins at the top of a condition. Nil has none.
func (n *Node) Conjuncts() (parts []*Node) {
	if n == nil {
		return nil
	}
	if !n.IsCall("and") {
		return []*Node{n}
	}
	for _, arg := range n.Args {
		parts = append(parts, arg.Conjuncts()...)
	}
	return parts
}

// children returns where the node keeps each of its operands.
func (n *Node) children() (all []**Node) {
	for k := range n.Args {
		all = append(all, &n.Args[k])
	}
	all = append(all, &n.Filter)
	for k := range n.OrderBy {
		all = append(all, &n.OrderBy[k].Node)
	}
	if w := n.Over; w != nil {
		for k := range w.PartitionBy {
			all = append(all, &w.PartitionBy[k])
		}
		for k := range w.OrderBy {
			all = append(all, &w.OrderBy[k].Node)
		}
		if w.Frame != nil {
			all = append(all, &w.Frame.Start.Offset, &w.Frame.End.Offset)
		}
	}
	return all
}

// Walk visits a node and, if visit returns true, its operands, filter, order and window.
// It does not enter a subquery's Query.
func (n *Node) Walk(visit func(*Node) bool) {
	if n == nil || !visit(n) || n.Kind < KindCall {
		return
	}
	for _, child := range n.children() {
		(*child).Walk(visit)
	}
}

// Rewrite goes from the top down. Where replace returns another node, that stands in the place of
// the whole subtree. Where it returns nil or the node itself, the operands are rewritten.
// A subtree with no change is shared, not copied.
func (n *Node) Rewrite(replace func(*Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if other := replace(n); other != nil && other != n {
		return other
	}
	made, changed := *n, false
	made.Args, made.OrderBy = slices.Clone(n.Args), slices.Clone(n.OrderBy)
	if w := n.Over; w != nil {
		made.Over = &Window{Name: w.Name, PartitionBy: slices.Clone(w.PartitionBy), OrderBy: slices.Clone(w.OrderBy)}
		if w.Frame != nil {
			made.Over.Frame = new(*w.Frame)
		}
	}
	for _, child := range made.children() {
		rewritten := (*child).Rewrite(replace)
		changed = changed || rewritten != *child
		*child = rewritten
	}
	if !changed {
		return n
	}
	return &made
}

// Equal reports whether two trees are the same, wherever they were written.
func (n *Node) Equal(o *Node) bool { return n == o || n != nil && o != nil && n.key() == o.key() }

// ReadsClock reports whether the value may depend on when the expression is compiled.
func (n *Node) ReadsClock() (reads bool) {
	n.Walk(func(n *Node) bool {
		named := n.Kind == KindCall || n.Kind == KindName && !n.Quoted
		reads = reads || named && isClock(strings.ToLower(n.Name)) || n.IsCall("now")
		return !reads
	})
	return reads
}

// isClock reports whether a bare word means the present, if no column has that name.
func isClock(word string) bool {
	return word == "sysdate" || word == "systimestamp" || word == "current_date" || word == "current_timestamp"
}

// IsVolatile reports whether the value may differ each time that it is computed.
func (n *Node) IsVolatile() (volatile bool) {
	n.Walk(func(n *Node) bool {
		volatile = volatile || n.IsCall("random", "gen_random_uuid") || n.IsCall("st_generatepoints") && len(n.Args) == 2
		return !volatile
	})
	return volatile
}

// Text returns the node as it was written or, for one that a program made, its String.
func (n *Node) Text() string {
	if n.source == "" {
		return n.String()
	}
	return n.source[n.Start:n.End]
}

// Errorf returns an *Error at the node's position.
func (n *Node) Errorf(format string, args ...any) error {
	return n.position().wrap(fmt.Errorf(format, args...))
}

func (n *Node) position() position { return position{n.source, n.At} }

// ColumnName returns the name that PostgreSQL gives to a result column with no alias.
func (n *Node) ColumnName() string {
	switch {
	case n.label != "":
		return n.label
	case n.Kind == KindName && len(n.Path) > 0:
		return n.Path[len(n.Path)-1]
	case n.Kind == KindName:
		return n.Name
	}
	return unnamedColumn
}

const unnamedColumn = "?column?"
