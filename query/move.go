package query

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// operand is a layer as a search sees it: its own view, or a stand-in with the
// same gids whose geometries have been moved.
type operand struct {
	*index.View
	// origin has, for each slot of a stand-in, the slot in the layer's own view.
	origin []uint32
}

// own returns a feature's slot in the layer's own view.
func (o operand) own(slot uint32) uint32 {
	if o.origin == nil {
		return slot
	}
	return o.origin[slot]
}

// restore turns the operand's slots into those of the layer's own view.
func (o operand) restore(slots []uint32) []uint32 {
	if o.origin != nil {
		for i, slot := range slots {
			slots[i] = o.origin[slot]
		}
	}
	return slots
}

// moved returns a stand-in for the features in keep, or for all if that is nil.
// If how is nil, they stay where they are.
func (o operand) moved(ctx context.Context, name string, keep index.Set, how reproject.Move) (operand, error) {
	fields := []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}, {Name: "origin", Type: sdo.Integer}}
	builder := index.NewBuilder(fields)
	defer builder.Close()
	geometry := sdo.Schema{Fields: o.Fields()}.Geometry()
	err := parallel.Ordered(ctx, inTurn(o.ByGID(math.MinInt64, keep, min(max(o.Len()/64, 1), batchRows))), func(worker int, t task, yield func(index.Keyed) error) error {
		return t(worker, func(some *rows) error {
			reader, slots, batch := o.NewReader(), some.slots[0], sdo.NewBatch(fields)
			batch.Columns[0].Gather(reader.Column(0), slots)
			batch.Columns[1].Gather(reader.Column(geometry), slots)
			if how != nil {
				if row, err := how.Replace(&batch.Columns[1].Shapes); err != nil {
					return fmt.Errorf("feature %d of %s: %w", reader.GID(slots[row]), name, err)
				}
			}
			batch.Columns[2].Ints = make([]int64, len(slots))
			for row, slot := range o.restore(slots) {
				batch.Columns[2].Ints[row] = int64(slot)
			}
			return yield(builder.Key(batch))
		})
	}, func(features index.Keyed) error { return builder.Add(ctx, features) })
	if err != nil {
		return o, err
	}
	view, err := finishView(ctx, builder)
	if err != nil {
		return o, err
	}
	origin, column := make([]uint32, view.Len()), view.NewReader().Column(2)
	for slot := range origin {
		values, row := column.At(uint32(slot))
		origin[slot] = uint32(values.Ints[row])
	}
	return operand{view, origin}, nil
}

// finishView returns the view of a builder's features, which last as long as it does.
func finishView(ctx context.Context, builder *index.Builder) (*index.View, error) {
	pack, err := builder.Finish(ctx)
	if err != nil {
		return nil, err
	}
	view := index.NewView(pack, nil, nil)
	runtime.AddCleanup(view, (*index.Pack).Close, pack)
	return view, nil
}

// converted returns the operand in another system, and tells of any datum shift.
func (o operand) converted(ctx context.Context, r *run, name string, from, to *crs.CRS) (operand, error) {
	transform, err := crs.NewTransform(from, to)
	if err == nil && !transform.Identity() {
		o, err = o.moved(ctx, name, nil, transform.Densified)
	}
	if err == nil {
		r.noteShift(transform)
	}
	return o, err
}

// noteShift names a datum shift, unless the result's own conversion will.
func (p *Plan) noteShift(transform *crs.Transform) {
	note, later := transform.Note(), ""
	if p.transform != nil {
		later = p.transform.Note() // before any point is converted, it names no better grid
	}
	if note != "" && (later == "" || !strings.HasPrefix(note, later)) {
		p.notify("%s", note)
	}
}

// shows reports whether a system can hold all of a box that is in another one,
// in one piece but for a cut at the edge of its map, and to within a hand's width.
func shows(target, source *crs.CRS, box sdo.Box) bool {
	direct, err := crs.NewTransform(source, target)
	if err != nil || direct.Identity() || box.IsEmpty() {
		return err == nil
	}
	if target.Geographic() && !source.Geographic() {
		return true
	}
	if image := direct.Box(box); image.MaxX == math.MaxFloat64 {
		return false
	}
	lonLat := target.LonLat()
	place, errPlace := crs.NewTransform(source, lonLat)
	draw, errDraw := crs.NewTransform(lonLat, target)
	read, errRead := crs.NewTransform(target, lonLat)
	if errPlace != nil || errDraw != nil || errRead != nil {
		return false
	}
	const steps, degrees = 8, 1e-6
	for i := range (steps + 1) * (steps + 1) {
		across, up := float64(i%(steps+1))/steps, float64(i/(steps+1))/steps
		p := place.Point(sdo.Point{X: box.MinX + (box.MaxX-box.MinX)*across, Y: box.MinY + (box.MaxY-box.MinY)*up})
		again := read.Point(draw.Point(p))
		// A transverse map is torn along the far side of the equator.
		north, south := draw.Point(sdo.Point{X: p.X, Y: degrees}), draw.Point(sdo.Point{X: p.X, Y: -degrees})
		torn := math.Hypot(north.X-south.X, north.Y-south.Y)*target.Unit() > 1000
		// An edge along a pole has no length, and no sure image.
		if torn || !(math.Abs(p.Y) < 89.9 && math.Hypot(math.Remainder(again.X-p.X, 360), again.Y-p.Y) < degrees) {
			return false
		}
	}
	return true
}

// inDegrees reports whether a system's coordinates are degrees of longitude and latitude.
func inDegrees(system *crs.CRS) bool {
	return system != nil && system.Geographic() && system.LonLat() == system
}
