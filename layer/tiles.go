package layer

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"cartouche/index"
	"cartouche/internal/extsort"
	"cartouche/internal/progress"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// tileBudget is the memory that tiles are sorted in before turning to disk.
const tileBudget = 128 << 20

func (l *Layer) tileTable() driver.Table {
	fields := driver.Integers(sdo.GIDField, "sdo_code", "sdo_maxcode")
	return driver.Table{Name: l.table + indexSuffix, Fields: fields, Key: []int{1, 0}}
}

// newTileKeys returns an empty batch for keys of _sdoindex.
func newTileKeys() *sdo.Batch { return sdo.NewBatch(driver.Integers("sdo_code", sdo.GIDField)) }

// tileColumns is rows of _sdoindex, for driver.Columns.
type tileColumns struct {
	GID     sdo.Column `db:"sdo_gid,integer"`
	Code    sdo.Column `db:"sdo_code,integer"`
	MaxCode sdo.Column `db:"sdo_maxcode,integer"`
}

// tilesOf returns the gid, maximum code and code of each tile of the features,
// the sort key last.
func tilesOf(tiling index.Tiling, features *sdo.Batch) *sdo.Batch {
	shapes, n := &features.Columns[len(features.Columns)-1].Shapes, features.Len()
	if !shapes.OnlyPoints() {
		n += n / 2
	}
	gids, maxCodes, codes := make([]int64, 0, n), make([]int64, 0, n), make([]int64, 0, n)
	tiler := index.Tiler{Tiling: tiling}
	var tiles []index.Tile
	for row, gid := range features.Columns[0].Ints {
		g := shapes.At(row)
		tiles = tiler.Cover(tiles[:0], &g)
		for _, tile := range tiles {
			gids, maxCodes, codes = append(gids, gid), append(maxCodes, tile.MaxCode), append(codes, tile.Code)
		}
	}
	return &sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer, Ints: gids}, {Type: sdo.Integer, Ints: maxCodes},
		{Type: sdo.Integer, Ints: codes}}}
}

// tileRows returns a copy of what tilesOf gave, in the table's order of columns.
func tileRows(tiles *sdo.Batch) *sdo.Batch {
	rows := &sdo.Batch{}
	for _, i := range []int{0, 2, 1} {
		rows.Columns = append(rows.Columns, sdo.Column{Type: sdo.Integer, Ints: slices.Clone(tiles.Columns[i].Ints)})
	}
	return rows
}

// insertTiles adds sorted tiles, so that the table is in the order it is searched in.
func (l *Layer) insertTiles(ctx context.Context, tiles *extsort.Sorter) error {
	done := 0
	return extsort.Drain(ctx, tiles, 64<<10, func(_ int, sorted *sdo.Batch, yield func(*sdo.Batch) error) error {
		return yield(tileRows(sorted))
	}, func(rows *sdo.Batch) error {
		done += rows.Len()
		progress.Report(ctx, "indexing "+l.Name, float64(done)/float64(tiles.Len()))
		return l.conn.Insert(ctx, l.tileTable(), rows)
	})
}

// geometryFields returns the gid and the geometry.
func (l *Layer) geometryFields() []sdo.Field {
	return []sdo.Field{l.Schema.Fields[0], l.Schema.Fields[len(l.Schema.Fields)-1]}
}

// sortedTiles tiles the whole layer, and takes its summary on the way.
func (l *Layer) sortedTiles(ctx context.Context, tiles *extsort.Sorter) error {
	conditions, err := l.everything(ctx)
	if err != nil {
		return err
	}
	var summary sdo.Summary
	err = scan(ctx, l, l.geometryFields(), conditions, func(_ int, features *sdo.Batch, yield func(prepared) error) error {
		return yield(prepared{tiles: tilesOf(l.Tiling(), features), summary: features.Summary()})
	}, func(p prepared) error {
		summary.Add(p.summary)
		return tiles.Add(ctx, p.tiles)
	})
	l.definition.Summary = summary
	return err
}

// retileAll fills _sdoindex anew, as _sdolayer and _sdodim ask.
func (l *Layer) retileAll(ctx context.Context) error {
	l.definition.Tiling = new(l.wanted)
	tiles := &extsort.Sorter{Budget: tileBudget}
	defer tiles.Close()
	if err := l.sortedTiles(ctx, tiles); err != nil {
		return err
	}
	if err := l.conn.Exec(ctx, "delete from "+driver.Quote(l.tileTable().Name)); err != nil {
		return err
	}
	return l.insertTiles(ctx, tiles)
}

// probeJoin returns SQL that joins _sdoindex, as t, to rows of first code, last
// code and reach, as p.
func (l *Layer) probeJoin(probes []string) string {
	return fmt.Sprintf("from (values (%s)) p cross join %s t where t.sdo_code between p.column1 and p.column2 and "+
		"t.sdo_maxcode >= p.column3",
		strings.Join(probes, "),("), driver.Quote(l.tileTable().Name))
}

func probeRow(p index.Probe) string { return fmt.Sprintf("%d,%d,%d", p.First, p.Last, p.Reach) }

// maxProbes is how many ranges are worth asking _sdoindex for in one query.
const maxProbes = 20_000

// candidates returns the gids whose tiles meet the boxes, or that may lack
// tiles, if they are so few that reading them beats reading the whole layer.
func (l *Layer) candidates(ctx context.Context, boxes []sdo.Box) (gids []gidRange, few bool, err error) {
	limit := max(1000, l.definition.Summary.Features/40)
	detail := max(1, 5-bits.Len(uint(len(boxes)/4))) // finer covers fetch fewer features in vain
	probes := map[index.Probe]bool{}
	for _, box := range boxes {
		for _, probe := range l.Tiling().Probes(box, detail) {
			probes[probe] = true
		}
		if len(probes) > min(maxProbes, int(limit)+1000) {
			return nil, false, nil
		}
	}
	if gids, err = l.changedSince(ctx, l.scn); err != nil || len(probes) == 0 {
		return gids, true, err
	}
	var values []string
	for probe := range probes {
		values = append(values, probeRow(probe))
	}
	found, err := driver.Columns[tileColumns](ctx, l.conn,
		fmt.Sprintf("select t.sdo_gid %s limit %d", l.probeJoin(values), limit+1))
	if err != nil || int64(found.GID.Len()) > limit {
		return nil, false, err
	}
	for _, gid := range found.GID.Ints {
		gids = append(gids, gidRange{gid, gid})
	}
	return mergeRanges(gids), true, nil
}
