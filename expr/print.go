package expr

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/sdo"
)

// String spells the tree for people, as in an explained plan.
func (n *Node) String() string {
	var p printer
	p.node(n)
	return p.String()
}

// key is a spelling that only equal trees share.
func (n *Node) key() string {
	p := printer{exact: true}
	p.node(n)
	return p.String()
}

type printer struct {
	strings.Builder
	exact bool
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func (p *printer) node(n *Node) {
	switch {
	case n == nil:
	case n.Kind == KindLiteral:
		p.literal(n.literal)
	case n.Ref != nil && p.exact:
		fmt.Fprintf(p, "%p", n.Ref)
	case n.Kind == KindName && (p.exact || strings.ContainsFunc(n.Name, func(r rune) bool { return !inName(r) })):
		p.write(quote(n.Name, `"`))
	case n.Kind == KindName:
		p.write(n.Name)
	case n.Kind == KindParameter:
		p.write("$", n.Name)
	case n.Kind == KindStar && len(n.Args) > 0:
		p.operand(n.Args[0])
		p.write(".*")
	case n.Kind == KindStar:
		p.write(strings.Join(append(slices.Clone(n.Path), "*"), "."))
	case n.Kind == KindSubquery:
		p.subquery(n)
	case n.IsCall("cast") && len(n.Args) == 2 && n.Args[1].Kind == KindLiteral:
		p.operand(n.Args[0])
		if to := n.Args[1].literal; to.isText() {
			p.write("::", to.text())
		} else {
			p.write("::", to.fullType().String())
		}
	case n.IsCall("in", "is null") && len(n.Args) > 0:
		p.operand(n.Args[0])
		p.write(" ", n.Name)
		if len(n.Args) > 1 {
			p.write(" (")
			p.list(n.Args[1:])
			p.write(")")
		}
	case isInfix(n):
		for k, arg := range n.Args {
			if k > 0 {
				p.write(" ", n.Name, " ")
			}
			p.operand(arg)
		}
	default:
		p.call(n)
	}
}

func isInfix(n *Node) bool {
	return n.Kind == KindCall && len(n.Args) > 1 &&
		(!startsName(n.Name) || n.IsCall("and", "or") || n.IsCall("like", "ilike") && len(n.Args) == 2)
}

func (p *printer) operand(n *Node) {
	if !isInfix(n) && !n.IsCall("in", "is null") {
		p.node(n)
		return
	}
	p.write("(")
	p.node(n)
	p.write(")")
}

func (p *printer) literal(t *term) {
	switch text := string(t.value.AppendText(nil, 0)); {
	case !t.known():
		p.write("null")
	case t.typ.IsNumber() || t.typ == sdo.Boolean:
		p.write(text)
	default:
		p.write(quote(text, "'"))
	}
	if p.exact {
		fmt.Fprintf(p, "::%d.%d", t.typ, t.class)
	}
}

func (p *printer) subquery(n *Node) {
	if len(n.Args) > 0 {
		p.operand(n.Args[0])
		p.write(" ", n.Operator, " ")
	}
	p.write(strings.TrimPrefix(n.Name, "scalar"), "(subquery)")
	if p.exact {
		fmt.Fprintf(p, "%p%q", n.Query, n.source[n.Start:n.End])
	}
}

func (p *printer) list(nodes []*Node) {
	for k, n := range nodes {
		if k > 0 {
			p.write(", ")
		}
		p.node(n)
	}
}

func (p *printer) orders(items []Item) {
	separator := " order by "
	for _, item := range items {
		p.write(separator)
		separator = ", "
		p.node(item.Node)
		if item.Descending {
			p.write(" desc")
		}
		if item.NullsFirst {
			p.write(" nulls first")
		}
	}
}

func (p *printer) call(n *Node) {
	p.write(strings.TrimPrefix(n.Name, "unary "), "(")
	if n.Distinct {
		p.write("distinct ")
	}
	p.list(n.Args)
	if n.Name == "count" && len(n.Args) == 0 {
		p.write("*")
	}
	if n.WithinGroup {
		p.write(") within group (")
	}
	p.orders(n.OrderBy)
	p.write(")")
	if n.Filter != nil {
		p.write(" filter (where ")
		p.node(n.Filter)
		p.write(")")
	}
	if n.Over != nil {
		p.window(n.Over)
	}
}

func (p *printer) window(w *Window) {
	p.write(" over (", w.Name)
	if len(w.PartitionBy) > 0 {
		p.write(" partition by ")
		p.list(w.PartitionBy)
	}
	p.orders(w.OrderBy)
	if f := w.Frame; f != nil {
		p.write(" ", f.Mode, " between ")
		p.bound(f.Start)
		p.write(" and ")
		p.bound(f.End)
		if f.Exclude != "" {
			p.write(" exclude ", f.Exclude)
		}
	}
	p.write(")")
}

func (p *printer) bound(b Bound) {
	p.node(b.Offset)
	if b.Offset == nil && b.Side != 0 {
		p.write("unbounded")
	}
	p.write([...]string{" preceding", "current row", " following"}[b.Side+1])
}
