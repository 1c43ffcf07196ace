package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/internal/extsort"
	"cartouche/layer"
	"cartouche/sdo"
)

// role says which of a layer's tables a name stands for. Tables are stored in
// this order.
type role uint8

const (
	featureRole  role = iota // the attributes and, if the fields make one, the geometry
	settingsRole             // _sdolayer
	axesRole                 // _sdodim
	classicRole              // _sdogeom
)

var roleSuffixes = [...]string{"", "_sdolayer", "_sdodim", "_sdogeom"}

// target is one table, which any number of clauses fill.
type target struct {
	table, layer string
	role         role
	clauses      []*clause
	mode         mode

	existing *layer.Layer
	// known are the columns that the table has already.
	known []sdo.Field
	// hasRows says so of the layer's attribute and geometry tables.
	hasRows [2]bool
	// attributesOnly says that the layer's geometry comes from elsewhere.
	attributesOnly bool

	schema sdo.Schema
	// open marks the columns whose types this load chooses.
	open []bool
	// gid is the place of sdo_gid, or -1.
	gid int
	// ordinates is the width of classic rows.
	ordinates int
	system    *crs.CRS
	// srid is the EPSG code that every SDO_SRID must stand for, unless it is 0.
	// While seeksSRID is set, the first one sets it.
	srid      int64
	seeksSRID bool

	keys  keySet
	spool extsort.Sorter
	// tally counts the records of each outcome, over all clauses.
	tally [outcomes]int64
}

func newTarget(from *table) *target {
	t := &target{table: from.name, layer: from.name}
	if strings.HasSuffix(strings.ToLower(from.name), "_sdoindex") {
		fail(from.at, "table %s cannot be loaded: tiles are made as the geometry loads, so leave this step out", from.name)
	}
	for r, suffix := range roleSuffixes {
		if n := len(from.name) - len(suffix); n > 0 && strings.EqualFold(from.name[n:], suffix) {
			t.role, t.layer = role(r), from.name[:n]
		}
	}
	t.known = t.ownFields()
	return t
}

// ownFields returns the columns that Oracle gives every table of the kind.
func (t *target) ownFields() []sdo.Field {
	switch t.role {
	case settingsRole:
		return settingsFields()
	case axesRole:
		return axesFields()
	case classicRole:
		return sdo.Classic(layer.MaxClassicOrdinates).Fields()
	}
	return []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}
}

// look finds what the store has of the table.
func (t *target) look(ctx context.Context, tx *layer.Tx) (err error) {
	if t.existing, err = tx.Find(ctx, t.layer); t.existing == nil || err != nil {
		return err
	}
	t.layer = t.existing.Name
	for part := range t.hasRows {
		if _, t.hasRows[part], err = t.existing.Max(ctx, layer.Part(part), sdo.GIDField); err != nil {
			return err
		}
	}
	if t.role == featureRole {
		t.known = slices.DeleteFunc(slices.Clone(t.existing.Schema.Fields), func(f sdo.Field) bool {
			return f.Type == sdo.Shape
		})
	} else if t.role == classicRole && t.existing.HasGeometry() {
		fields, err := t.existing.GeometryFields(ctx)
		t.known = append(t.known, fields...)
		return err
	}
	return nil
}

func findField(fields []sdo.Field, name string) int {
	return sdo.Schema{Fields: fields}.IndexFold(name)
}

func (t *target) has(column string) bool { return findField(t.known, column) >= 0 }

// parts returns the layer's tables that the rows go to.
func (t *target) parts() []layer.Part {
	switch {
	case t.role == classicRole:
		return []layer.Part{layer.GeometryRows}
	case t.role != featureRole:
		return nil
	case t.schema.Geometry() >= 0:
		return []layer.Part{layer.AttributeRows, layer.GeometryRows}
	}
	return []layer.Part{layer.AttributeRows}
}

// filled reports whether the table had rows before the load. Settings never
// count, since a layer has them from the start.
func (t *target) filled() bool {
	return slices.ContainsFunc(t.parts(), func(part layer.Part) bool { return t.hasRows[part] })
}

// chooseMode replaces if any clause does, and else wants an empty table if any does.
func (t *target) chooseMode(p *plan, appending bool) {
	t.mode = appendMode
	for _, c := range t.clauses {
		switch {
		case appending:
		case p.job.Replace:
			t.mode = replaceMode
		case c.partition > 0 && c.mode.replaces() && t.hasRows != [2]bool{}:
			fail(c.partition, "%s of one partition is not supported, since it would empty the whole layer: "+
				"use APPEND, or leave out PARTITION", modeNames[c.mode])
		case c.mode.replaces() || c.mode == insertMode && c.partition == 0 && !t.mode.replaces():
			t.mode = c.mode
		}
	}
}

// sequenceBase returns the table's number of rows, for "count", or a column's highest value.
func (t *target) sequenceBase(ctx context.Context, measure, column string) (int64, error) {
	if t.mode != appendMode || !t.filled() {
		return 0, nil
	}
	if measure == "count" {
		return t.existing.CountRows(ctx, t.parts()[0])
	}
	i := findField(t.known, column)
	if i < 0 {
		return 0, nil
	}
	n, _, err := t.existing.Max(ctx, t.parts()[0], t.known[i].Name)
	return n, err
}

// define settles the schema, and which value of each clause fills each column.
func (t *target) define(p *plan) {
	lonLat, spatial := false, false
	if t.role == featureRole {
		lonLat, spatial = t.defineFeatures(p)
	} else {
		t.defineClassic()
	}
	for _, c := range t.clauses {
		for _, v := range c.values {
			t.addColumn(p, v)
		}
	}
	if spatial {
		name := sdo.UniqueName(sdo.GeometryField, func(name string) bool { return t.schema.Index(name) >= 0 })
		t.schema.Fields, t.open = append(t.schema.Fields, sdo.Field{Name: name, Type: sdo.Shape}), append(t.open, false)
	}
	if spatial || t.role == classicRole {
		t.chooseSystem(p, lonLat)
	}
	for i, field := range t.schema.Fields {
		if field.Type == sdo.WKB && t.open[i] {
			t.schema.Fields[i].CRS = t.schema.CRS
		}
	}
	for _, c := range t.clauses {
		c.columns = make([]*value, len(t.schema.Fields))
		for _, v := range c.values {
			i := findField(t.schema.Fields, v.name)
			if c.columns[i] != nil {
				fail(v.at, "column %s is filled twice", v.name)
			}
			c.columns[i] = v
			if v.exact != nil && t.schema.Fields[i].Type == sdo.Decimal {
				v.expr = v.exact
			}
		}
		if spatial {
			c.columns[len(c.columns)-1] = c.geometry
		}
	}
	t.gid = t.schema.Index(sdo.GIDField)
	if t.role == featureRole && !spatial && t.gid < 0 && t.hasRows[layer.GeometryRows] {
		p.note(fmt.Sprintf(
			"the rows for %s have no geometry and no SDO_GID, "+
				"so they are not joined to the geometries that the layer has", t.table))
	}
	if len(t.schema.Fields) == 0 ||
		!slices.ContainsFunc(t.clauses, func(c *clause) bool { return c.geometry != nil || len(c.values) > 0 }) {
		fail(t.clauses[0].at, "every field of table %s is a filler, so there is nothing to load", t.table)
	}
}

func (t *target) defineFeatures(p *plan) (lonLat, spatial bool) {
	beside := slices.ContainsFunc(p.targets, func(o *target) bool { return o.role == classicRole && o.layer == t.layer })
	joined := t.clauses[0].value(sdo.GIDField) != nil && t.hasRows == [2]bool{layer.GeometryRows: true}
	t.attributesOnly = beside || joined || t.mode == appendMode && t.existing != nil && !t.existing.HasGeometry()
	for _, c := range t.clauses {
		lonLat = c.chooseGeometry() || lonLat
		spatial = spatial || c.geometry != nil
		if spatial && beside {
			fail(c.at, "layer %s cannot take its geometry both from %s and from _SDOGEOM rows", t.layer, c.geometry.name)
		}
	}
	if t.mode != appendMode { // the table outlives its rows, as in Oracle
		t.schema.Fields, t.open = slices.Clone(t.known[1:]), make([]bool, len(t.known)-1)
	}
	return lonLat, spatial
}

// defineClassic gives the schema the columns that a classic table starts with.
func (t *target) defineClassic() {
	t.schema.Fields = slices.Clone(t.known)
	required := []string{"sdo_dimnum"}
	switch t.role {
	case settingsRole:
		required = nil
	case classicRole:
		t.ordinates = 4
		for _, c := range t.clauses {
			for _, v := range c.values {
				if i := findField(t.known, v.name) - sdo.ClassicX1; i < layer.MaxClassicOrdinates {
					t.ordinates = max(t.ordinates, i/2*2+2)
				}
			}
		}
		t.schema.Fields, required = t.schema.Fields[:sdo.ClassicX1+t.ordinates],
			[]string{sdo.GIDField, "sdo_etype", "sdo_x1", "sdo_y1"}
	}
	t.open = make([]bool, len(t.schema.Fields))
	for _, c := range t.clauses {
		for _, name := range required {
			if c.value(name) == nil {
				fail(c.at, "table %s needs a field %s", t.table, strings.ToUpper(name))
			}
		}
		for _, v := range c.values {
			pair, isX := strings.CutPrefix(v.name, "sdo_x")
			if _, err := strconv.Atoi(pair); !t.has(v.name) && (t.role != classicRole || isX && err == nil) {
				fail(v.at, "table %s has no column %s: make the field a FILLER", t.table, v.name)
			}
		}
	}
}

func (t *target) addColumn(p *plan, v *value) {
	field, known := sdo.Field{Name: v.name, Type: v.typ}, findField(t.known, v.name)
	if learned, ok := p.lessons.types[columnKey{t.table, v.name}]; ok {
		field.Type = learned
	}
	if known >= 0 {
		field = t.known[known]
	} else if field.Type == sdo.Shape { // the layer's own geometry is no value of the clause
		field.Type = sdo.WKB
	}
	i := findField(t.schema.Fields, v.name)
	if i < 0 {
		t.schema.Fields, t.open = append(t.schema.Fields, field), append(t.open, known < 0)
	} else if settled := &t.schema.Fields[i].Type; *settled != field.Type {
		if (*settled).IsNumber() && field.Type.IsNumber() {
			*settled = max(*settled, field.Type)
		} else {
			t.schema.Fields[i] = sdo.Field{Name: t.schema.Fields[i].Name, Type: sdo.Text}
		}
	}
}

// chooseSystem takes the coordinate system from the job, else from a layer that
// keeps its rows, else from SDO_SRID, else from the layer or the fields' names.
func (t *target) chooseSystem(p *plan, lonLat bool) {
	at, own, stays := t.clauses[0].at, "", false
	if t.existing != nil && t.existing.HasGeometry() {
		own, stays = t.existing.Schema.CRS, t.mode == appendMode || t.role == classicRole
	}
	parse := func(definition string) *crs.CRS {
		if definition == "" || strings.EqualFold(definition, "none") {
			return nil
		}
		system, err := crs.Parse(definition)
		check(at, err)
		return system
	}
	srid, learned := p.lessons.srids[t.table]
	switch t.system = parse(own); {
	case p.job.CRS != "":
		given := parse(p.job.CRS)
		if stays && t.system != nil && !t.system.Equal(given) {
			fail(at, "layer %s is in %s, and not in %s", t.layer, t.system.Name(), p.job.CRS)
		}
		t.system = given
	case learned:
		var err error
		if t.system, err = crs.Parse(fmt.Sprint("EPSG:", srid)); err != nil {
			t.system = parse(own)
			p.note(fmt.Sprintf("SDO_SRID %d is no EPSG code that is known, so it is not kept: "+
				"give layer %s its coordinate system with --crs", srid, t.layer))
		}
		t.srid = srid
	case lonLat && t.system != nil && !t.system.Geographic():
		fail(at, "layer %s is in %s, but the fields are named as longitude and latitude: say what they are with --crs",
			t.layer, t.system.Name())
	case stays && t.system != nil:
		t.srid = int64(t.system.EPSG())
	case !stays:
		t.seeksSRID = true
		if lonLat {
			t.system = parse(cmp.Or(own, "EPSG:4326"))
		}
	}
	if t.system != nil {
		t.schema.CRS = t.system.String()
	}
}
