package layer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/sdo"
)

// _sdoindex is keyed by code alone, because an index on sdo_gid would add a
// third to every load. The tiles of a changed feature are found instead from
// where the log says that its rows were.

// past is what the log tells of a changed geometry.
type past struct {
	box sdo.Box // around all its old rows
	// touched has the sdo_eseq and sdo_seq of the rows that were written. Any
	// other row that it has now was there before too.
	touched map[[2]int64]bool
	unknown bool // an old row is missing or unreadable
	// points has its old places, unless it has been more than a point.
	points   []sdo.Box
	extended bool
}

// retileChanged replaces the tiles of the geometries that changed at l.scn.
func (l *Layer) retileChanged(ctx context.Context) error {
	pasts, err := l.readPasts(ctx)
	if err != nil || len(pasts) == 0 {
		return err
	}
	gids := slices.Sorted(maps.Keys(pasts))
	var fresh []*sdo.Batch
	for some := range slices.Chunk(gids, l.scanStep()) {
		rows, err := l.conn.Scan(ctx, l.geometryTable(), "sdo_gid "+l.conn.OneOf(some))
		if err != nil {
			return err
		}
		features := l.assemble(sdo.NewBatch(l.geometryFields()[:1]), rows)
		for row, gid := range rows.Columns[sdo.ClassicGID].Ints {
			if p := pasts[gid]; p.touched != nil &&
				!p.touched[[2]int64{rows.Columns[sdo.ClassicESeq].Ints[row], rows.Columns[sdo.ClassicSeq].Ints[row]}] {
				place, _ := slices.BinarySearch(features.Columns[0].Ints, gid)
				p.box, p.touched = p.box.Union(sdo.BoxOf(features.Columns[1].Shapes.Vertices(place))), nil
				p.extended = true
			}
		}
		fresh = append(fresh, tileRows(tilesOf(l.Tiling(), features)))
	}
	probes, few := l.pastProbes(gids, pasts, fresh)
	if few {
		return l.replaceTiles(ctx, probes, fresh)
	}
	// PostgreSQL hashes a list of constants, unlike what OneOf gives.
	list := driver.List(gids, func(gid int64) string { return strconv.FormatInt(gid, 10) })
	if err := l.conn.Exec(ctx,
		fmt.Sprintf("delete from %s where sdo_gid + 0 in (%s)", driver.Quote(l.tileTable().Name), list)); err != nil {
		return err
	}
	return l.conn.Insert(ctx, l.tileTable(), fresh...)
}

// pastProbes returns what finds the old tiles, and any that are in the way of the fresh
// ones, if to search for each is quicker than one pass over _sdoindex.
func (l *Layer) pastProbes(gids []int64, pasts map[int64]*past, fresh []*sdo.Batch) (probes []string, few bool) {
	asked := map[string]bool{}
	add := func(gid int64, p index.Probe) { asked[probeRow(p)+","+strconv.FormatInt(gid, 10)] = true }
	most := max(5000, int(l.definition.Summary.Features/20))
	for _, gid := range gids {
		p := pasts[gid]
		if p.unknown || len(asked) > most {
			return nil, false
		}
		boxes := p.points
		if p.extended {
			boxes = []sdo.Box{p.box}
		}
		for _, box := range boxes {
			for _, probe := range l.Tiling().Probes(box, 0) {
				if p.extended || probe.Reach == probe.First { // a point has only the smallest tile
					add(gid, probe)
				}
			}
		}
	}
	for _, tiles := range fresh {
		for row, code := range tiles.Columns[1].Ints {
			add(tiles.Columns[0].Ints[row], index.Probe{First: code, Last: code, Reach: code})
		}
	}
	return slices.Collect(maps.Keys(asked)), len(asked) <= 2*most
}

// replaceTiles puts the fresh tiles in the place of those that the probes find. Most
// edits move nothing far, and the tiles that stay are not written.
func (l *Layer) replaceTiles(ctx context.Context, probes []string, fresh []*sdo.Batch) error {
	if len(probes) == 0 {
		return nil
	}
	// "between" keeps PostgreSQL from hashing on the gid, which reads the whole table.
	found, err := driver.Columns[tileColumns](ctx, l.conn,
		fmt.Sprintf("select t.sdo_gid, t.sdo_code, t.sdo_maxcode %s and t.sdo_gid between p.column4 and p.column4",
			l.probeJoin(probes)))
	if err != nil {
		return err
	}
	tileAt := func(tiles *sdo.Batch, row int) [3]int64 {
		return [3]int64{tiles.Columns[0].Ints[row], tiles.Columns[1].Ints[row], tiles.Columns[2].Ints[row]}
	}
	old := map[[3]int64]bool{}
	for row, gid := range found.GID.Ints {
		old[[3]int64{gid, found.Code.Ints[row], found.MaxCode.Ints[row]}] = true
	}
	added, gone := sdo.NewBatch(l.tileTable().Fields), newTileKeys()
	for _, tiles := range fresh {
		for row := range tiles.Len() {
			if !old[tileAt(tiles, row)] {
				added.AppendRow(tiles, row)
			}
			delete(old, tileAt(tiles, row))
		}
	}
	for tile := range old {
		gone.Columns[0].AppendInt(tile[1])
		gone.Columns[1].AppendInt(tile[0])
	}
	if err := l.conn.Delete(ctx, l.tileTable(), gone); err != nil {
		return err
	}
	return l.conn.Insert(ctx, l.tileTable(), added)
}

func (l *Layer) readPasts(ctx context.Context) (map[int64]*past, error) {
	entries, err := driver.Columns[feed.Entries](ctx, l.conn, `select old_gid, old_row, new_gid, new_row
		from cartouche_changes where layer_id = $1 and scn = $2 and part = 'geometry'`, l.id, l.scn)
	if err != nil {
		return nil, err
	}
	pasts := map[int64]*past{}
	for row := range entries.OldGID.Len() {
		for _, isOld := range [...]bool{true, false} {
			gids, images := &entries.NewGID, &entries.NewRow
			if isOld {
				gids, images = &entries.OldGID, &entries.OldRow
			}
			if gids.IsNull(row) {
				continue
			}
			p := pasts[gids.Ints[row]]
			if p == nil {
				p = &past{box: sdo.EmptyBox(), touched: map[[2]int64]bool{}}
				pasts[gids.Ints[row]] = p
			}
			var image map[string]any
			if json.Unmarshal(images.BytesAt(row), &image) != nil {
				p.unknown = true
			} else if isOld {
				p.addOldRow(image, l.classic)
			} else {
				eseq, _ := image["sdo_eseq"].(float64)
				seq, _ := image["sdo_seq"].(float64)
				p.touched[[2]int64{int64(eseq), int64(seq)}] = true
				p.extended = p.extended || eseq != 0 || seq != 0
			}
		}
	}
	return pasts, nil
}

func (p *past) addOldRow(image map[string]any, classic sdo.Classic) {
	p.extended = p.extended || image["sdo_etype"] != 1.0 || image["sdo_eseq"] != 0.0 || image["sdo_seq"] != 0.0
	for pair := 1; pair <= int(classic)/2; pair++ {
		x, hasX := image["sdo_x"+strconv.Itoa(pair)].(float64)
		y, hasY := image["sdo_y"+strconv.Itoa(pair)].(float64)
		if hasX && hasY {
			slack := (math.Abs(x) + math.Abs(y)) * 1e-14 // an SQLite client may round the last digit
			around := sdo.Box{MinX: x - slack, MinY: y - slack, MaxX: x + slack, MaxY: y + slack}
			p.box, p.extended = p.box.Union(around), p.extended || pair > 1
			if !p.extended {
				p.points = append(p.points, around)
			}
		}
	}
}
