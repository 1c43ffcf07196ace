package stream

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter"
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

// hasRulesOf reports whether two subsets are the same, but for their regions.
func (s *Subset) hasRulesOf(o *Subset) bool {
	return maps.Equal(s.Where, o.Where) && maps.EqualFunc(s.Drop, o.Drop, slices.Equal) && maps.EqualFunc(s.Rename, o.Rename, maps.Equal)
}

// layers returns the ones that the subset names.
func (s *Subset) layers() []string {
	return slices.Concat(slices.Collect(maps.Keys(s.Where)), slices.Collect(maps.Keys(s.Drop)), slices.Collect(maps.Keys(s.Rename)))
}

// fitting shows the rows of one schema in another, without copying them.
type fitting struct {
	from, to *sdo.Schema
	// places has, for each field of to, its place in from. Those that it lacks are null.
	places []int
	lacks  []bool // nil if none
	// surplus is the fields of from that have no place, and clash a name among them
	// that is in both with different types.
	surplus []int
	clash   string
	views   map[*sdo.Batch]*sdo.Batch // nil if rows fit as they are
}

// newFitting matches fields by the names that rename gives those of from.
func newFitting(from, to *sdo.Schema, rename func(string) string) *fitting {
	f := &fitting{from: from, to: to, places: slices.Repeat([]int{-1}, len(to.Fields))}
	f.places[0] = 0
	same := len(from.Fields) == len(to.Fields)
	for i := 1; i < len(from.Fields); i++ {
		place := to.Geometry()
		if from.Fields[i].Type != sdo.Shape {
			place = to.Index(rename(from.Fields[i].Name))
		}
		if place > 0 && to.Fields[place].Type != from.Fields[i].Type {
			f.clash, place = to.Fields[place].Name, -1
		}
		if same = same && place == i; place > 0 {
			f.places[place] = i
		} else {
			f.surplus = append(f.surplus, i)
		}
	}
	if slices.Contains(f.places, -1) {
		for _, place := range f.places {
			f.lacks = append(f.lacks, place < 0)
		}
	}
	if !same {
		f.views = map[*sdo.Batch]*sdo.Batch{}
	}
	return f
}

func sameName(column string) string { return column }

// suits reports whether the fitting, which may be nil, is for rows of a schema.
func (f *fitting) suits(schema *sdo.Schema) bool {
	if f == nil || !f.from.Equal(schema) {
		return false
	}
	f.from = schema // so that the next look is quick
	return true
}

func (f *fitting) row(row lcr.Row) lcr.Row {
	if f.views == nil || !row.Exists() {
		return row
	}
	view := f.views[row.Batch]
	if view == nil {
		view = sdo.NewBatch(f.to.Fields)
		for i, place := range f.places {
			if place >= 0 {
				view.Columns[i] = row.Batch.Columns[place]
			} else {
				view.Columns[i].PadTo(row.Batch.Len())
			}
		}
		f.views[row.Batch] = view
	}
	return lcr.Row{Batch: view, At: row.At}
}

// sieve applies a subset to the records of a feed.
type sieve struct {
	*Subset
	Naming
	meshes map[string]*mesh
}

// mesh is a subset compiled for one layer's schema.
type mesh struct {
	*fitting
	where  *expr.Evaluator
	passed map[*sdo.Batch][]int32
	region *filter.Shape
	tester filter.Tester
	shape  filter.Shape
}

// newSieve returns one that changes the naming as it goes.
func newSieve(s *Subset, naming Naming) *sieve {
	return &sieve{s, naming, map[string]*mesh{}}
}

// compile returns the rule for a layer, or nil if it has none. No column counts as
// the one that the subset calls without.
func (s *sieve) compile(name string, schema *sdo.Schema, system *crs.CRS, without string) (*expr.Evaluator, error) {
	condition := cmp.Or(s.Where[s.layerOf(name)], s.Where[layer.EveryLayer])
	if condition == "" {
		return nil, nil
	}
	named := sdo.Schema{Fields: slices.Clone(schema.Fields)}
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
	scope.CRS = system
	compiled, err := expr.CompileCondition(condition, scope)
	if err != nil {
		return nil, fmt.Errorf("the rule for layer %s: %w", name, err)
	}
	return compiled.NewEvaluator(), nil
}

// upsets reports whether a change to a layer changes which features pass, with no records of them.
func (s *sieve) upsets(r *lcr.Record) bool {
	if r.Operation == lcr.DropColumn {
		system, _ := crs.Parse(r.Schema.CRS) // nil if there is none
		_, err := s.compile(r.Layer, r.Schema, system, s.columnOf(r.Layer, r.Column))
		return err != nil
	}
	return r.Operation == lcr.SetCRS && r.Column == "" && len(s.Region) > 0 && s.RegionCRS != ""
}

func (s *sieve) mesh(name string, schema *sdo.Schema) (*mesh, error) {
	if m := s.meshes[name]; m != nil && m.suits(schema) {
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
	m := &mesh{fitting: newFitting(schema, to, func(column string) string { return s.outward(name, column) }), passed: map[*sdo.Batch][]int32{}}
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
		if m.region, err = s.regionIn(system); err != nil {
			return nil, fmt.Errorf("the region, for layer %s: %w", name, err)
		}
	}
	s.meshes[name] = m
	return m, nil
}

func (s *Subset) regionIn(system *crs.CRS) (*filter.Shape, error) {
	var region, converted sdo.Geometry
	if err := region.RestoreWKB(s.Region); err != nil || system == nil || s.RegionCRS == "" {
		return filter.Prepare(region), err
	}
	own, err := crs.Parse(s.RegionCRS)
	if err != nil || own.Equal(system) {
		return filter.Prepare(region), err
	}
	transform, err := crs.NewTransform(own, system)
	if err == nil {
		err = transform.Densified(&converted, &region)
	}
	return filter.Prepare(converted), err
}

// forget lets go of the rows that have been through the sieve.
func (s *sieve) forget() {
	for _, m := range s.meshes {
		clear(m.passed)
		clear(m.views)
	}
}

// sift returns a row as the destination has it, which may be not at all.
func (m *mesh) sift(row lcr.Row) lcr.Row {
	if !row.Exists() || !m.passes(row) {
		return lcr.Row{}
	}
	return m.row(row)
}

func (m *mesh) passes(row lcr.Row) bool {
	if m.where != nil {
		passed, known := m.passed[row.Batch]
		if !known {
			passed, _ = m.where.Select(row.Batch, nil) // a condition with no value is not met
			m.passed[row.Batch] = passed
		}
		if _, found := slices.BinarySearch(passed, int32(row.At)); !found {
			return false
		}
	}
	if m.region == nil {
		return true
	}
	m.shape.Reset(row.Geometry())
	return m.tester.Holds(filter.Intersects(), &m.shape, m.region)
}

// check refuses a subset that does not suit a layer.
func (s *sieve) check(name string, schema *sdo.Schema) error {
	known := attributesOf(schema)
	for _, column := range slices.Concat(s.Drop[name], slices.Collect(maps.Keys(s.Rename[name]))) {
		if len(s.Former) == 0 && !slices.Contains(known, column) {
			return fmt.Errorf("the attributes of layer %s: %w", name, expr.NoSuchColumn(column, known))
		}
	}
	_, err := s.mesh(name, schema)
	return err
}
