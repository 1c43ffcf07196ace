package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/window"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Subset is the rules and transformations that a source applies for one
// destination. Its maps are by layer, and follow layers and columns that are renamed.
type Subset struct {
	// Where has CQL2 conditions. That of layer.EveryLayer is for those with none.
	Where map[string]string `json:"where,omitempty"`
	// Region is WKB in the system RegionCRS. A feature must meet it, unless its
	// layer is a plain table.
	Region    []byte              `json:"region,omitempty"`
	RegionCRS string              `json:"region_crs,omitempty"`
	Drop      map[string][]string `json:"drop,omitempty"`
	// Rename leads from a column's name at the source to that at the destination.
	Rename map[string]map[string]string `json:"rename,omitempty"`
}

// IsWhole reports whether everything passes as it is.
func (s *Subset) IsWhole() bool { return len(s.Where)+len(s.Region)+len(s.Drop)+len(s.Rename) == 0 }

// AddRule adds a CQL2 condition to those that a layer's features must meet. A subset is stored and
// sent as text, so each condition must be whole by itself, lest its brackets pair with another's.
func (s *Subset) AddRule(name, condition string) error {
	if _, err := expr.Parse(condition, expr.CQL2); err != nil {
		return err
	}
	if earlier := s.Where[name]; earlier != "" {
		condition = "(" + earlier + ") and (" + condition + ")"
	}
	if s.Where == nil {
		s.Where = map[string]string{}
	}
	s.Where[name] = condition
	return nil
}

// hasRulesOf reports whether two subsets are the same, but for their regions.
func (s *Subset) hasRulesOf(o *Subset) bool {
	return maps.Equal(s.Where, o.Where) && maps.EqualFunc(s.Drop, o.Drop, slices.Equal) &&
		maps.EqualFunc(s.Rename, o.Rename, maps.Equal)
}

// layers returns the ones that the subset names.
func (s *Subset) layers() []string {
	return slices.Concat(slices.Collect(maps.Keys(s.Where)), slices.Collect(maps.Keys(s.Drop)),
		slices.Collect(maps.Keys(s.Rename)))
}

// subsetFilter applies a subset to the records of a feed.
type subsetFilter struct {
	*Subset
	Naming
	compiled map[string]*layerFilter
	// ctx is that of the call that the filter serves.
	ctx context.Context
}

// layerFilter is a subset compiled for one layer's schema.
type layerFilter struct {
	*columnMap
	where  *expr.Evaluator
	passed map[*sdo.Batch][]int32
	region *window.Prepared
	tester window.Tester
}

// newSubsetFilter returns one that changes the naming as it goes.
func newSubsetFilter(ctx context.Context, s *Subset, naming Naming) *subsetFilter {
	return &subsetFilter{s, naming, map[string]*layerFilter{}, ctx}
}

// maxRuleBytes bounds the text and geometry that a rule makes at once. Whoever sets a group up
// chooses its rules, and may be a client of the service.
const maxRuleBytes = 64 << 20

// compile returns the rule for a layer, or nil if it has none. No column counts as
// the one that the subset calls without.
func (s *subsetFilter) compile(name string, schema *sdo.Schema, system *crs.CRS, without string) (*expr.Evaluator, error) {
	condition := cmp.Or(s.Where[s.layerOf(name)], s.Where[layer.EveryLayer])
	if condition == "" {
		return nil, nil
	}
	named := sdo.Schema{Fields: slices.Clone(schema.Fields)}
	if system != nil {
		named.CRS = system.String()
	}
	for i, field := range schema.Fields {
		original := s.columnOf(name, field.Name)
		displaced := original == field.Name && slices.ContainsFunc(schema.Fields, func(f sdo.Field) bool {
			return f.Name != original && s.columnOf(name, f.Name) == original
		})
		if displaced || original == without {
			original = ""
		}
		named.Fields[i].Name = original
	}
	scope := expr.SchemaScope(named)
	scope.CRS, scope.Context, scope.MaxBytes = system, s.ctx, maxRuleBytes
	compiled, err := expr.CompileCondition(condition, scope)
	if err != nil {
		return nil, fmt.Errorf("the rule for layer %s: %w", name, err)
	}
	evaluator := compiled.NewEvaluator()
	evaluator.Context, evaluator.MaxBytes = s.ctx, maxRuleBytes
	return evaluator, nil
}

// invalidatedBy reports whether a change to a layer changes which features pass, with no records of them.
func (s *subsetFilter) invalidatedBy(r *lcr.Record) bool {
	if r.Operation == lcr.DropColumn {
		system, _ := crs.Parse(r.Schema.CRS) // nil if there is none
		_, err := s.compile(r.Layer, r.Schema, system, s.columnOf(r.Layer, r.Column))
		return err != nil
	}
	return r.Operation == lcr.SetCRS && r.Column == "" && len(s.Region) > 0 && s.RegionCRS != ""
}

func (s *subsetFilter) forLayer(name string, schema *sdo.Schema) (*layerFilter, error) {
	if m := s.compiled[name]; m != nil && m.isFrom(schema) {
		return m, nil
	}
	if err := s.checkColumns(name, schema); err != nil {
		return nil, err
	}
	to := &sdo.Schema{CRS: schema.CRS}
	for i, field := range schema.Fields {
		if i > 0 && field.Type != sdo.Shape {
			field.Name = s.outward(name, field.Name)
		}
		if to.Index(field.Name) >= 0 {
			return nil, fmt.Errorf("layer %s would have two columns %q at the destination", name, field.Name)
		} else if field.Name != "" {
			to.Fields = append(to.Fields, field)
		}
	}
	m := &layerFilter{columnMap: newColumnMap(schema, to, func(column string) string { return s.outward(name, column) }),
		passed: map[*sdo.Batch][]int32{}}
	var system *crs.CRS
	var err error
	if schema.CRS != "" {
		if system, err = crs.Parse(schema.CRS); err != nil {
			return nil, fmt.Errorf("the coordinate system of %s: %w", name, err)
		}
	}
	m.where, err = s.compile(name, schema, system, "")
	if err != nil {
		return nil, err
	}
	if len(s.Region) > 0 && schema.Geometry() >= 0 {
		if m.region, err = s.regionIn(s.ctx, system); err != nil {
			return nil, fmt.Errorf("the region, for layer %s: %w", name, err)
		}
	}
	s.compiled[name] = m
	return m, nil
}

// regionIn prepares the region for a layer's system.
func (s *Subset) regionIn(ctx context.Context, system *crs.CRS) (_ *window.Prepared, err error) {
	var region sdo.Geometry
	if err := region.RestoreWKB(s.Region); err != nil {
		return nil, err
	}
	w := window.Of(region, nil)
	if s.RegionCRS != "" {
		if w.CRS, err = crs.Parse(s.RegionCRS); err != nil {
			return nil, err
		}
	}
	return w.Prepare(ctx, window.Layer{CRS: system})
}

// refuseDegrees refuses a region with no system that a window on one of the layers would refuse.
func (s *Subset) refuseDegrees(ctx context.Context, layers []*layer.Layer) error {
	if len(s.Region) == 0 || s.RegionCRS != "" {
		return nil
	}
	var region sdo.Geometry
	if err := region.RestoreWKB(s.Region); err != nil {
		return err
	}
	for _, l := range layers {
		system, err := crs.Of(l)
		if err != nil {
			return err
		}
		extent := func() (sdo.Box, error) {
			summary, err := l.Summary(ctx)
			return summary.Box(), err
		}
		err = window.RefuseDegrees("the area", region.Box(), l.Name, window.Layer{CRS: system, Extent: extent})
		if err != nil {
			return err
		}
	}
	return nil
}

// forget lets go of the rows that have been through the filter.
func (s *subsetFilter) forget() {
	for _, m := range s.compiled {
		clear(m.passed)
		clear(m.views)
	}
}

// project returns a row as the destination has it, which may be not at all.
func (m *layerFilter) project(row lcr.Row) (lcr.Row, error) {
	if !row.Exists() {
		return row, nil
	}
	if passes, err := m.passes(row); !passes {
		return lcr.Row{}, err
	}
	return m.row(row), nil
}

// choose returns the rows of a batch that meet the rule. One for which it has no value does not.
func (m *layerFilter) choose(rows *sdo.Batch) ([]int32, error) {
	passed, err := m.where.Select(rows, nil)
	if _, ofRow := errors.AsType[*expr.RowError](err); err == nil || ofRow {
		for _, failure := range m.where.Failures() {
			if errors.Is(failure.Err, expr.ErrTooLong) { // the rule has a value, which is out of reach
				return nil, fmt.Errorf("the group's rule: %w", failure.Err)
			}
		}
		return passed, m.where.Context.Err() // a row may have failed only for that
	}
	if !errors.Is(err, expr.ErrTooLarge) || rows.Len() == 1 {
		return nil, fmt.Errorf("the group's rule: %w", err)
	}
	passed = nil
	one := sdo.NewBatch(m.from.Fields)
	for at := range rows.Len() {
		one.Reset()
		one.AppendRow(rows, at)
		if chosen, err := m.choose(one); err != nil {
			return nil, err
		} else if len(chosen) > 0 {
			passed = append(passed, int32(at))
		}
	}
	return passed, nil
}

// passes reports whether a row meets the rule and the region. The rule is put to its whole batch at once.
func (m *layerFilter) passes(row lcr.Row) (_ bool, err error) {
	if m.where != nil {
		passed, known := m.passed[row.Batch]
		if !known {
			if passed, err = m.choose(row.Batch); err != nil {
				return false, err
			}
			m.passed[row.Batch] = passed
		}
		if _, found := slices.BinarySearch(passed, int32(row.At)); !found {
			return false, nil
		}
	}
	if m.region == nil {
		return true, nil
	}
	holds, _ := m.tester.Holds(m.region, row.Geometry()) // a feature that is not on the Earth is in no region
	return holds, nil
}

// check refuses a subset that does not suit a layer.
func (s *subsetFilter) check(name string, schema *sdo.Schema) error {
	known := attributesOf(schema)
	for _, column := range slices.Concat(s.Drop[name], slices.Collect(maps.Keys(s.Rename[name]))) {
		if len(s.Former) == 0 && !slices.Contains(known, column) {
			return fmt.Errorf("the attributes of layer %s: %w", name, expr.NoSuchColumn(column, known))
		}
	}
	_, err := s.forLayer(name, schema)
	return err
}
