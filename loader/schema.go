package loader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/sdo"
)

// job is the loading of some inputs into one layer.
type job struct {
	name   string
	inputs []*input
	// schema is that of the batches the job makes.
	schema sdo.Schema
	system *crs.CRS
	// gidName is what the files' sdo_gid column becomes: sdo_gid if it is kept as
	// the features' ids, else an attribute's name, or nothing.
	gidName      string
	gidsShuffled bool
	// renamed maps the files' names to the layer's, where the letter case differs.
	renamed map[string]string
	// key, unless nil, picks the records that update features.
	key    *upsertKey
	counts Counts
}

// settle chooses the job's schema. When appending, existing is the layer.
func (j *job) settle(ctx context.Context, existing *layer.Layer, notify format.Notices) error {
	if err := j.settleGIDs(ctx, existing, notify); err != nil {
		return err
	}
	hasGeometry := false
	for _, one := range j.inputs {
		for _, field := range one.source.Schema().Fields {
			if field.Type == sdo.Shape {
				hasGeometry = hasGeometry || !one.options.NoGeometry
				continue
			}
			field = sdo.Field{Name: j.nameOf(field), Type: one.typeOf(field), CRS: one.systemOf(field)}
			if i := j.schema.Index(field.Name); i >= 0 {
				j.schema.Fields[i] = merged(j.schema.Fields[i], field)
			} else if field.Name != "" {
				j.schema.Fields = append(j.schema.Fields, field)
			}
		}
	}
	if existing != nil {
		j.adopt(existing.Schema)
	}
	if hasGeometry {
		j.schema.Fields = append(j.schema.Fields, sdo.Field{Type: sdo.Shape})
		if err := j.settleCRS(existing); err != nil {
			return err
		}
	}
	if len(j.schema.Fields) == 0 {
		return fmt.Errorf("%s has no column to load", j.inputs[0].label())
	}
	for _, one := range j.inputs {
		if err := one.keepSpelling(ctx, j.schema, j.nameOf); err != nil {
			return err
		}
	}
	return nil
}

// nameOf returns the name that a file's field has in the job's schema.
func (j *job) nameOf(field sdo.Field) string {
	if field.Name == sdo.GIDField {
		return j.gidName
	}
	if renamed, ok := j.renamed[field.Name]; ok {
		return renamed
	}
	return field.Name
}

// adopt takes an existing layer's types, and its spelling of names that differ
// only in letter case.
func (j *job) adopt(existing sdo.Schema) {
	j.renamed = map[string]string{}
	for i, field := range j.schema.Fields {
		place := existing.Index(field.Name)
		if place < 0 {
			place = slices.IndexFunc(existing.Fields[1:], func(f sdo.Field) bool {
				return strings.EqualFold(f.Name, field.Name) && j.schema.Index(f.Name) < 0
			})
			if place >= 0 {
				place++
			}
		}
		if place >= 0 && existing.Fields[place].Type != sdo.Shape {
			j.schema.Fields[i], j.renamed[field.Name] = existing.Fields[place], existing.Fields[place].Name
		}
	}
}

// settleCRS takes the existing layer's system, or else the first file's. Other
// files are converted to it.
func (j *job) settleCRS(existing *layer.Layer) (err error) {
	spatial := slices.DeleteFunc(slices.Clone(j.inputs), func(one *input) bool {
		return one.source.Schema().Geometry() < 0
	})
	owner := spatial[0].label()
	j.system = spatial[0].system
	if existing != nil && existing.HasGeometry() {
		owner = "layer " + existing.Name
		if j.system, err = existing.System(); err != nil {
			return err
		}
	}
	for _, one := range spatial {
		switch {
		case one.system == nil && j.system != nil:
			return option.Errorf("%s has no coordinate system, and %s has one: if it is the same, say so with --crs %.40s",
				one.label(), owner, j.system)
		case one.system != nil && j.system == nil:
			return option.Errorf("%s has a coordinate system, and %s has none: "+
				"give both one with --crs or `cartouche alter --set-crs`, or use --crs none", one.label(), owner)
		}
	}
	if j.system != nil {
		j.schema.CRS = j.system.String()
	}
	return nil
}

// settleGIDs keeps the files' sdo_gid as the features' ids if it is whole,
// unique and free. That takes a pass over the files.
func (j *job) settleGIDs(ctx context.Context, existing *layer.Layer, notify format.Notices) error {
	var gids []int64
	present, whole := false, true
	for _, one := range j.inputs {
		schema := one.source.Schema()
		place := schema.Index(sdo.GIDField)
		present = present || place >= 0
		if place < 0 || one.typeOf(schema.Fields[place]) != sdo.Integer || schema.Fields[place].Type != sdo.Integer {
			whole = false
			continue
		}
		collect := func(column *sdo.Column, rejects []format.Reject) error {
			for row, gid := range column.Ints {
				if len(rejects) > 0 && rejects[0].Row == row {
					rejects = rejects[1:]
					continue
				}
				gids, whole = append(gids, gid), whole && !column.IsNull(row) && gid >= 0 && gid < layer.MaxGID
			}
			return nil
		}
		var err error
		if source, ok := one.source.(columnReader); ok {
			err = source.ReadColumn(ctx, place, func(column *sdo.Column) error { return collect(column, nil) })
		} else {
			err = one.source.Read(ctx, func(chunk *format.Chunk) error {
				return collect(&chunk.Columns[place], chunk.Rejects)
			})
		}
		if err != nil {
			return inFile(one.label(), err)
		}
	}
	if !present {
		return nil
	}
	shuffled, n := !slices.IsSorted(gids), len(gids)
	slices.Sort(gids)
	if !whole || len(slices.Compact(gids)) < n {
		j.gidName = sdo.UniqueName(sdo.GIDField+"_in_file", func(name string) bool {
			return j.inputs[0].source.Schema().Index(name) >= 0
		})
		notify.Notifyf("%s is not a distinct whole number in every record, so it is loaded as the column %s",
			sdo.GIDField, j.gidName)
		return nil
	}
	if existing != nil && n > 0 && (j.key == nil || j.key.column != sdo.GIDField) {
		if taken, err := existing.HasGIDs(ctx, gids[0], gids[n-1]); taken || err != nil {
			notify.Notifyf("layer %s uses ids in the range of the file's %s, so the features get new ones",
				j.name, sdo.GIDField)
			return err
		}
	}
	j.gidName, j.gidsShuffled = sdo.GIDField, shuffled
	return nil
}
