// Package conflict merges the edits that several sites make to one feature.
//
// Every edit has a Dot, which orders it among all others. A Version holds the dot
// of the edit that last wrote each column of a feature, and the row of a deleted
// one. Under Latest each column and the feature's existence go to the highest dot,
// so the result does not depend on the order in which sites hear of the edits.
// Old values tell which of them were in conflict.
package conflict

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/sdo"
)

// Method decides between two edits that did not know of each other.
type Method string

// The methods.
const (
	Latest    Method = "latest"
	Priority  Method = "priority"  // the site of higher rank, and then the latest
	Overwrite Method = "overwrite" // the edit that arrives
	Discard   Method = "discard"   // the one that is here
	Minimum   Method = "minimum"   // of the first column
	Maximum   Method = "maximum"
	Additive  Method = "additive" // both differences count
)

// byValue reports whether the method looks at values, and so cannot settle a delete.
func (m Method) byValue() bool { return m == Minimum || m == Maximum || m == Additive }

// Rule gives a method to a group of columns, which are then one value. With no
// columns it is for each other column by itself, and for inserts and deletes.
type Rule struct {
	// Layer is empty for all layers.
	Layer   string   `json:"layer,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Method  Method   `json:"method"`
}

// ParseRule reads METHOD, LAYER:METHOD or LAYER:COLUMN,COLUMN=METHOD.
func ParseRule(text string) (r Rule, err error) {
	if layer, rest, found := strings.Cut(text, ":"); found {
		r.Layer, text = strings.TrimSpace(layer), rest
	}
	if columns, method, found := strings.Cut(text, "="); found {
		for column := range strings.SplitSeq(columns, ",") {
			r.Columns = append(r.Columns, strings.TrimSpace(column))
		}
		text = method
	}
	r.Method = Method(strings.ToLower(strings.TrimSpace(text)))
	return r, r.check()
}

func (r Rule) check() error {
	switch {
	case !slices.Contains([]Method{Latest, Priority, Overwrite, Discard, Minimum, Maximum, Additive}, r.Method):
		return fmt.Errorf("%.40q is not a method: use latest, priority, overwrite, discard, minimum, maximum or additive",
			r.Method)
	case r.Method.byValue() && len(r.Columns) == 0:
		return fmt.Errorf("the method %s is for columns: write LAYER:COLUMN=%[1]s", r.Method)
	case r.Layer == "" && len(r.Columns) > 0:
		return fmt.Errorf("name the layer of the columns: LAYER:%s=%s", strings.Join(r.Columns, ","), r.Method)
	}
	return nil
}

// Check refuses rules that do not suit a layer.
func Check(rules []Rule, layer string, schema sdo.Schema) error {
	taken := map[string]bool{}
	for _, r := range rules {
		if err := r.check(); err != nil {
			return err
		}
		for i, name := range r.Columns {
			switch place := schema.Index(name); {
			case r.Layer != layer:
			case place <= 0:
				return fmt.Errorf("layer %s has no column %q to resolve", layer, name)
			case taken[name]:
				return fmt.Errorf("column %s of %s is in two column groups", name, layer)
			case (i == 0 || r.Method == Additive) && !r.Method.suits(schema.Fields[place].Type):
				return fmt.Errorf("the method %s does not go with column %s of %s, which is of type %s",
					r.Method, name, layer, schema.Fields[place].Type)
			default:
				taken[name] = true
			}
		}
	}
	return nil
}

func (m Method) suits(t sdo.Type) bool {
	if m == Additive {
		return t.IsNumber()
	}
	return !m.byValue() || !t.IsGeometry()
}

// group is columns that are written together.
type group struct {
	columns []int
	method  Method
}

// groupsOf puts every column but the gid in a group, and returns the layer's own method.
func groupsOf(rules []Rule, layer string, schema *sdo.Schema) (groups []group, method Method) {
	method = Latest
	for _, name := range [...]string{"", layer} {
		for _, r := range rules {
			if r.Layer == name && len(r.Columns) == 0 {
				method = r.Method
			}
		}
	}
	grouped := make([]bool, len(schema.Fields))
	for _, r := range rules {
		g := group{method: r.Method}
		for _, name := range r.Columns {
			// A column may have been dropped, or have come back with another type.
			if i := schema.Index(name); r.Layer == layer && i > 0 && !grouped[i] &&
				(r.Method.suits(schema.Fields[i].Type) || r.Method != Additive && len(g.columns) > 0) {
				g.columns, grouped[i] = append(g.columns, i), true
			}
		}
		if len(g.columns) > 0 {
			groups = append(groups, g)
		}
	}
	for i := 1; i < len(grouped); i++ {
		if !grouped[i] {
			groups = append(groups, group{[]int{i}, method})
		}
	}
	return groups, method
}
