package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Condition is CQL2 about a change to a feature. It names a column as old.name or
// new.name, or bare for the new value, which on a delete is the old one. Unless
// columns have those names, it also has operation, layer, origin, scn and gid.
// It is for one goroutine.
type Condition struct {
	// Context, unless nil, ends what Holds is computing.
	Context context.Context

	bounded bool
	text    string
	// optional has the names that are null in a layer that lacks them.
	optional []string
	compiled []*compiled
}

// compiled is a condition for one schema.
type compiled struct {
	schema    *sdo.Schema
	evaluator *expr.Evaluator
	// Each of the names has a column in row, which its filler adds a record's value to.
	names   []string
	fillers []func(*sdo.Column, *lcr.Record)
	row     sdo.Batch
	passed  []int32
}

// NewCondition reads a condition, which must suit one of the schemas, if there are
// any. What it names there is null in the records of a schema that lacks it.
func NewCondition(text string, schemas ...sdo.Schema) (*Condition, error) {
	c := &Condition{text: text}
	return c, c.check(schemas)
}

// NewBoundedCondition is NewCondition for a client's text. It stops when its Context ends, and
// fails where it would make much more text or geometry than it and the record have.
func NewBoundedCondition(ctx context.Context, text string, schemas ...sdo.Schema) (*Condition, error) {
	c := &Condition{Context: ctx, text: text, bounded: true}
	return c, c.check(schemas)
}

func (c *Condition) check(schemas []sdo.Schema) (err error) {
	for i := range schemas {
		var first *compiled
		if first, err = c.compile(&schemas[i]); err == nil {
			c.optional = first.names
			break
		}
	}
	return err
}

// maxBytes returns the limit for an input of some size, or 0 for none. It is low, since
// each of many streams keeps what its condition has made.
func (c *Condition) maxBytes(input int) int {
	if !c.bounded {
		return 0
	}
	return 512<<10 + 16*input
}

// Holds reports whether a record passes. One on a layer always does.
func (c *Condition) Holds(r *lcr.Record) (bool, error) {
	if c.text == "" || !r.Operation.OnFeature() {
		return true, nil
	}
	at := slices.IndexFunc(c.compiled, func(k *compiled) bool { return k.schema.Equal(r.Schema) })
	if at < 0 {
		k, err := c.compile(r.Schema)
		if err != nil {
			return false, err
		}
		const kept = 16
		at, c.compiled = 0, append([]*compiled{k}, c.compiled[:min(len(c.compiled), kept)]...)
	}
	k := c.compiled[at]
	k.schema = r.Schema
	k.row.Reset()
	for i, fill := range k.fillers {
		fill(&k.row.Columns[i], r)
	}
	k.evaluator.Context, k.evaluator.MaxBytes = c.Context, c.maxBytes(k.row.Size())
	var err error
	if k.passed, err = k.evaluator.SelectRows(&k.row, 1, k.passed[:0]); err != nil {
		return false, fmt.Errorf("the condition, for feature %d: %w", r.GID, err)
	}
	return len(k.passed) > 0, nil
}

func systemOf(definition string) (*crs.CRS, error) {
	if definition == "" {
		return nil, nil
	}
	return crs.Parse(definition)
}

func (c *Condition) compile(schema *sdo.Schema) (*compiled, error) {
	k := &compiled{schema: schema}
	if c.text == "" {
		return k, nil
	}
	system, err := systemOf(schema.CRS)
	if err != nil {
		return nil, err
	}
	scope := expr.Scope{CRS: system, Context: c.Context, MaxBytes: c.maxBytes(len(c.text))}
	scope.Resolve = func(name string) (int, expr.Type, error) {
		field, fill, err := resolve(schema, name)
		if err != nil && slices.Contains(c.optional, name) {
			return -1, expr.Type{}, nil
		} else if err != nil {
			return 0, expr.Type{}, err
		}
		if !slices.Contains(k.names, name) {
			k.names, k.fillers = append(k.names, name), append(k.fillers, fill)
			k.row.Columns = append(k.row.Columns, sdo.Column{Type: field.Type})
		}
		t, err := expr.TypeOf(sdo.Schema{CRS: schema.CRS, Fields: []sdo.Field{field}}, 0)
		return slices.Index(k.names, name), t, err
	}
	e, err := expr.CompileCondition(c.text, scope)
	if err != nil {
		return nil, fmt.Errorf("the condition: %w", err)
	}
	k.evaluator = e.NewEvaluator()
	return k, nil
}

func resolve(schema *sdo.Schema, name string) (sdo.Field, func(*sdo.Column, *lcr.Record), error) {
	columns, side := expr.SchemaScope(*schema), ""
	at, _, err := columns.Resolve(name)
	if prefix, rest, dotted := strings.Cut(name, "."); err != nil && dotted &&
		(strings.EqualFold(prefix, "old") || strings.EqualFold(prefix, "new")) {
		side = strings.ToLower(prefix)
		at, _, err = columns.Resolve(rest)
	}
	if err == nil {
		return schema.Fields[at], func(c *sdo.Column, r *lcr.Record) {
			row := r.New
			if side == "old" || side == "" && !row.Exists() {
				row = r.Old
			}
			if row.Exists() {
				c.AppendFrom(&row.Batch.Columns[at], row.At)
			} else {
				c.AppendNull()
			}
		}, nil
	}
	switch strings.ToLower(name) {
	case "operation":
		return sdo.Field{Type: sdo.Text}, func(c *sdo.Column, r *lcr.Record) { c.AppendString(r.Operation.String()) }, nil
	case "layer":
		return sdo.Field{Type: sdo.Text}, func(c *sdo.Column, r *lcr.Record) { c.AppendString(r.Layer) }, nil
	case "origin":
		return sdo.Field{Type: sdo.Text}, func(c *sdo.Column, r *lcr.Record) {
			if r.Origin != "" {
				c.AppendString(r.Origin)
			}
			c.PadTo(1)
		}, nil
	case "scn":
		return sdo.Field{Type: sdo.Integer}, func(c *sdo.Column, r *lcr.Record) { c.AppendInt(r.SCN) }, nil
	case "gid":
		return sdo.Field{Type: sdo.Integer}, func(c *sdo.Column, r *lcr.Record) { c.AppendInt(r.GID) }, nil
	}
	return sdo.Field{}, nil, err
}
