package layer

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"cartouche/internal/parallel"
	"cartouche/internal/progress"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// gidRange includes both ends.
type gidRange = [2]int64

func between(r gidRange) string { return fmt.Sprintf("sdo_gid between %d and %d", r[0], r[1]) }

// conditions returns SQL conditions that between them pick the sorted ranges.
func (l *Layer) conditions(ranges []gidRange) (conditions []string) {
	var gids []int64
	flush := func() {
		for some := range slices.Chunk(gids, min(l.scanStep(), max(300, len(gids)/8))) {
			conditions = append(conditions, "sdo_gid "+l.conn.OneOf(some))
		}
		gids = nil
	}
	for _, r := range ranges {
		if uint64(r[1]-r[0]) >= 32 {
			flush()
			conditions = append(conditions, between(r))
			continue
		}
		for i := range r[1] - r[0] + 1 {
			gids = append(gids, r[0]+i)
		}
	}
	flush()
	return conditions
}

// scanStep is how many features to read at once: a few megabytes.
func (l *Layer) scanStep() int {
	s := l.definition.Summary
	return int(min(max(200_000*(s.Features+1)/(s.Vertices+int64(len(l.Schema.Fields))*s.Features+1), 16), 32<<10))
}

// everything returns conditions that cut the whole layer into pieces.
func (l *Layer) everything(ctx context.Context) ([]string, error) {
	all, err := l.gidSpan(ctx, gidRange{math.MinInt64, math.MaxInt64})
	if err != nil || all[0] > all[1] {
		return nil, err
	}
	step := int64(l.scanStep())
	starts := []int64{all[0]}
	if uint64(all[1]-all[0]) <= uint64(4*l.definition.Summary.Features+1000*step) {
		for next := all[0]; all[1]-next >= step; starts = append(starts, next) {
			next += step
		}
	} else { // sparse gids: ask where the rows are
		for _, table := range l.watched() {
			found, err := driver.All[int64](ctx, l.conn, fmt.Sprintf(
				"select sdo_gid from (select sdo_gid, "+
					"row_number() over (order by sdo_gid) n from %s) numbered where n %% %d = 0",
				driver.Quote(table.Name), step))
			if err != nil {
				return nil, err
			}
			starts = append(starts, found...)
		}
		slices.Sort(starts)
		starts = slices.Compact(starts)
	}
	conditions := make([]string, len(starts))
	for i, start := range starts {
		piece := gidRange{start, all[1]}
		if i+1 < len(starts) {
			piece[1] = starts[i+1] - 1
		}
		conditions[i] = between(piece)
	}
	return conditions, nil
}

// gidSpan returns the lowest and highest gid within a range. If there is none,
// the first is above the second.
func (l *Layer) gidSpan(ctx context.Context, within gidRange) (gidRange, error) {
	span := gidRange{math.MaxInt64, math.MinInt64}
	for _, table := range l.watched() {
		found, err := driver.Value[struct{ Low, High *int64 }](ctx, l.conn, fmt.Sprintf(
			"select (select min(sdo_gid) from %[1]s where %[2]s) as low, "+
				"(select max(sdo_gid) from %[1]s where %[2]s) as high",
			driver.Quote(table.Name), between(within)))
		if err != nil {
			return span, err
		}
		if found.Low != nil {
			span = gidRange{min(span[0], *found.Low), max(span[1], *found.High)}
		}
	}
	return span, nil
}

// HasGIDs reports whether any feature has a gid from first to last.
func (l *Layer) HasGIDs(ctx context.Context, first, last int64) (bool, error) {
	span, err := l.gidSpan(ctx, gidRange{first, last})
	return span[0] <= span[1], err
}

// scan reads the features that pass each condition, in gid order, and passes
// them on as parallel.Ordered does. fields are some of the layer's, in its
// order, from the gid to the geometry. emit must not use the connection.
func scan[Result any](
	ctx context.Context, l *Layer, fields []sdo.Field, conditions []string, work parallel.Work[*sdo.Batch, Result],
	emit func(Result) error,
) error {
	var shared sync.Mutex
	forks := l.forks(ctx, len(conditions))
	defer forks.close()
	fetch := func(conn driver.Tx, condition string) (attributes, geometry *sdo.Batch, err error) {
		if conn == nil {
			shared.Lock()
			defer shared.Unlock()
			conn = l.conn
		}
		if attributes, err = conn.Scan(ctx, l.attributeTable(fields), condition); err == nil && l.HasGeometry() {
			geometry, err = conn.Scan(ctx, l.geometryTable(), condition)
		}
		return attributes, geometry, err
	}
	return parallel.Ordered(ctx, parallel.Count(len(conditions)), func(worker, task int, yield func(Result) error) error {
		attributes, geometry, err := fetch(forks.of(worker), conditions[task])
		if err != nil {
			return fmt.Errorf("reading layer %s: %w", l.Name, err)
		}
		progress.Report(ctx, "reading "+l.Name, float64(task+1)/float64(len(conditions)))
		if geometry != nil {
			attributes = l.assemble(attributes, geometry)
		}
		if attributes.Len() == 0 {
			return nil
		}
		return work(worker, attributes, yield)
	}, emit)
}

// read returns the features that pass the conditions.
func (l *Layer) read(ctx context.Context, fields []sdo.Field, conditions []string) (features []*sdo.Batch, err error) {
	err = scan(ctx, l, fields, conditions, func(_ int, rows *sdo.Batch, yield func(*sdo.Batch) error) error {
		return yield(rows)
	},
		func(rows *sdo.Batch) error { features = append(features, rows); return nil })
	return features, err
}

// assemble joins attribute rows to geometry rows. Either without the other is a
// feature too.
func (l *Layer) assemble(attributes, geometry *sdo.Batch) *sdo.Batch {
	reader := sdo.ClassicReader{Classic: l.classic, Rows: geometry}
	attributeGIDs, geometryGIDs := attributes.Columns[0].Ints, geometry.Columns[0].Ints
	shapes := sdo.Column{Type: sdo.Shape, Shapes: sdo.Shapes{XY: make([]sdo.Point, 0, reader.Vertices())}}
	gids, rows := make([]int64, 0, len(attributeGIDs)), make([]uint32, 0, len(attributeGIDs))
	for a, g := 0, 0; a < len(attributeGIDs) || g < len(geometryGIDs); {
		if g == len(geometryGIDs) || a < len(attributeGIDs) && attributeGIDs[a] < geometryGIDs[g] {
			gids, rows = append(gids, attributeGIDs[a]), append(rows, uint32(a))
			shapes.AppendNull()
			a++
			continue
		}
		gids = append(gids, geometryGIDs[g])
		if a < len(attributeGIDs) && attributeGIDs[a] == geometryGIDs[g] {
			rows = append(rows, uint32(a))
			a++
		} else {
			rows = append(rows, sdo.NoRow)
		}
		g = reader.Decode(&shapes.Shapes, g)
	}
	for i := 1; i < len(attributes.Columns); i++ {
		if c := &attributes.Columns[i]; len(gids) > len(attributeGIDs) {
			filled := sdo.Column{Type: c.Type}
			filled.Gather(&sdo.Chunked{Shift: 31, Chunks: []*sdo.Column{c}}, rows)
			*c = filled
		}
	}
	attributes.Columns[0].Ints = gids
	attributes.Columns = append(attributes.Columns, shapes)
	return attributes
}
