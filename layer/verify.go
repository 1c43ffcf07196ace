package layer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/index"
	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// Fault is one thing wrong with how a layer is stored.
type Fault struct {
	// Part is "rows", "tiles", "pack" or "catalogue". Mend cures all but the first.
	Part string `json:"part"`
	// GID is the feature at fault, if it is one.
	GID    *int64 `json:"sdo_gid,omitempty"`
	Reason string `json:"reason"`
}

// Verification is what Verify found.
type Verification struct {
	Name     string    `json:"name"`
	Features int64     `json:"features"`
	Tiles    int64     `json:"tiles"`
	Pack     PackState `json:"pack"`
	// Problems counts the faults by part, and Faults has the first few of each.
	Problems map[string]int64 `json:"problems"`
	Faults   []Fault          `json:"faults"`
}

const listedFaults = 20

func (v *Verification) add(part string, gid *int64, layout string, args ...any) {
	v.Problems[part]++
	if v.Problems[part] <= listedFaults {
		v.Faults = append(v.Faults, Fault{part, gid, fmt.Sprintf(layout, args...)})
	}
}

// Verify holds a stored layer's rows to Oracle's rules, and its tiles, its pack
// and its catalogue entry to the rows. Its memory does not grow with the layer.
func (l *Layer) Verify(ctx context.Context) (*Verification, error) {
	v := &Verification{Name: l.Name, Problems: map[string]int64{}, Faults: []Fault{}}
	conditions, err := l.everything(ctx)
	if err != nil {
		return nil, err
	}
	if !l.inspection.Watched {
		v.add("catalogue", nil, "the triggers that record changes are missing or altered")
	}
	if l.HasGeometry() {
		for _, condition := range conditions {
			rows, err := l.conn.Scan(ctx, l.geometryTable(), condition)
			if err != nil {
				return nil, err
			}
			v.checkRows(l.classic, rows)
		}
		if err := l.verifyTiles(ctx, v); err != nil {
			return nil, err
		}
	}
	if err := l.verifyPack(ctx, conditions, v); err != nil {
		return nil, err
	}
	if known := l.knownSummary(); known != nil && known.Features != v.Features {
		v.add("catalogue", nil, "it counts %d features, and the tables hold %d", known.Features, v.Features)
	}
	return v, nil
}

// checkRows finds where _sdogeom rows break the rules that sdo.ClassicReader forgives.
func (v *Verification) checkRows(classic sdo.Classic, rows *sdo.Batch) {
	c := rows.Columns
	has := func(column, row int) bool { return row < c[column].Len() && !c[column].IsNull(row) }
	gids, eseqs := c[sdo.ClassicGID].Ints, c[sdo.ClassicESeq].Ints
	var last sdo.Point
	var lastType int64
	for row := range gids {
		fault := func(layout string, args ...any) {
			v.add("rows", new(gids[row]), "sdo_eseq %d, sdo_seq %d: %s",
				eseqs[row], c[sdo.ClassicSeq].Ints[row], fmt.Sprintf(layout, args...))
		}
		if !has(sdo.ClassicEType, row) {
			fault("sdo_etype is null")
			continue
		}
		etype, continued := c[sdo.ClassicEType].Ints[row], row > 0 && gids[row] == gids[row-1] && eseqs[row] == eseqs[row-1]
		if continued && etype != lastType {
			fault("sdo_etype is %d, and %d in the row before", etype, lastType)
		}
		lastType = etype
		if etype < int64(sdo.KindPoint) || etype > int64(sdo.KindPolygon) {
			continue // the cartridge leaves other elements to the application
		}
		ended := false
		for pair := range int(classic) / 2 {
			x := sdo.ClassicX1 + 2*pair
			if hasX, hasY := has(x, row), has(x+1, row); hasX != hasY {
				fault("only one of sdo_x%d and sdo_y%[1]d is null", pair+1)
				continue
			} else if !hasX {
				ended = true
				continue
			}
			p := sdo.Point{X: c[x].Reals[row], Y: c[x+1].Reals[row]}
			switch {
			case !(max(math.Abs(p.X), math.Abs(p.Y)) <= math.MaxFloat64):
				fault("vertex %d is not finite", pair+1)
			case ended:
				fault("vertex %d follows null ordinates", pair+1)
			case pair == 0 && continued && etype != int64(sdo.KindPoint) && p != last:
				fault("the row starts at (%v %v), and the row before ends at (%v %v)", p.X, p.Y, last.X, last.Y)
			}
			last, ended = p, false
		}
	}
}

// tileKey is a row of _sdoindex, in the order of its key: code, gid and maximum code.
type tileKey [3]int64

const tilePage = 64 << 10

// tileCursor reads _sdoindex in order, a page at a time.
type tileCursor struct {
	*Layer
	page  []tileKey
	after string
	done  bool
}

// until passes on the rows up to a key, and reports whether that key was one of them.
func (c *tileCursor) until(ctx context.Context, key tileKey, before func(tileKey)) (bool, error) {
	for {
		for ; len(c.page) > 0; c.page = c.page[1:] {
			if c.page[0] == key {
				c.page = c.page[1:]
				return true, nil
			} else if slices.Compare(c.page[0][:], key[:]) > 0 {
				return false, nil
			}
			before(c.page[0])
		}
		if c.done {
			return false, nil
		}
		rows, err := driver.Columns[tileColumns](ctx, c.conn, fmt.Sprintf(
			"select sdo_code, sdo_gid, sdo_maxcode from %s %s order by 1, 2 limit %d",
			driver.Quote(c.tileTable().Name), c.after, tilePage))
		if err != nil {
			return false, err
		}
		c.page = make([]tileKey, rows.GID.Len())
		for row := range c.page {
			c.page[row] = tileKey{rows.Code.Ints[row], rows.GID.Ints[row], rows.MaxCode.Ints[row]}
		}
		c.done = len(c.page) < tilePage
		if !c.done {
			c.after = fmt.Sprintf("where (sdo_code, sdo_gid) > (%d, %d)", c.page[tilePage-1][0], c.page[tilePage-1][1])
		}
	}
}

// verifyTiles tiles the layer afresh, and merges the result with _sdoindex.
func (l *Layer) verifyTiles(ctx context.Context, v *Verification) error {
	if exists, err := l.conn.Exists(ctx, l.tileTable().Name); err != nil || !exists {
		v.add("tiles", nil, "table %s is gone", l.tileTable().Name)
		return err
	}
	pending, err := l.changedSince(ctx, l.scn) // queries do not trust these features' tiles
	if err != nil {
		return err
	}
	fault := func(tile tileKey, what string) {
		i, _ := slices.BinarySearchFunc(pending, tile[1], func(r gidRange, gid int64) int { return cmp.Compare(r[1], gid) })
		if i == len(pending) || pending[i][0] > tile[1] {
			v.add("tiles", new(tile[1]), "tile %d to %d %s", tile[0], tile[2], what)
		}
	}
	stray := func(tile tileKey) { fault(tile, "is stored but does not belong") }
	tiles := &extsort.Sorter{Budget: tileBudget}
	defer tiles.Close()
	fresh := *l // sortedTiles takes a new summary
	if err := fresh.sortedTiles(ctx, tiles); err != nil {
		return err
	}
	v.Tiles = int64(tiles.Len())
	stored := &tileCursor{Layer: l}
	err = extsort.Drain(ctx, tiles, tilePage, func(_ int, sorted *sdo.Batch, yield func(*sdo.Batch) error) error {
		return yield(tileRows(sorted))
	}, func(rows *sdo.Batch) error {
		for row, gid := range rows.Columns[0].Ints {
			tile := tileKey{rows.Columns[1].Ints[row], gid, rows.Columns[2].Ints[row]}
			if found, err := stored.until(ctx, tile, stray); err != nil {
				return err
			} else if !found {
				fault(tile, "is missing")
			}
		}
		return nil
	})
	if err == nil {
		_, err = stored.until(ctx, tileKey{math.MaxInt64, math.MaxInt64, math.MaxInt64}, stray)
	}
	return err
}

// verifyPack counts the features, and compares each with its copy in the pack
// that queries would use.
func (l *Layer) verifyPack(ctx context.Context, conditions []string, v *Verification) error {
	report, err := l.packReport(ctx)
	if err != nil {
		return err
	}
	var view *index.View
	fields := l.Schema.Fields
	v.Pack = report.State
	if report.pack != nil {
		err := parallel.Protect(func() (err error) {
			report.pack.Verify()
			view, err = l.overlay(ctx, report.pack, report.changed)
			return err
		})
		if errors.Is(err, index.ErrDamaged) || parallel.IsFault(err) {
			v.Pack = PackDamaged
		} else if err != nil {
			return err
		}
	}
	if v.Pack == PackDamaged {
		v.add("pack", nil, "%s is damaged", report.Path)
	}
	type piece struct {
		features int
		unlike   []int64
	}
	err = scan(ctx, l, fields, conditions, func(_ int, features *sdo.Batch, yield func(piece) error) error {
		if view == nil {
			return yield(piece{features: features.Len()})
		}
		return yield(piece{features.Len(), unlike(view, l.Schema, features)})
	}, func(p piece) error {
		v.Features += int64(p.features)
		for _, gid := range p.unlike {
			v.add("pack", new(gid), "the pack does not hold the feature as the tables do")
		}
		return nil
	})
	if err == nil && view != nil && int64(view.Len()) != v.Features {
		v.add("pack", nil, "it holds %d features, and the tables %d", view.Len(), v.Features)
	}
	return err
}

// unlike returns the gids of the features that a view lacks or holds otherwise.
func unlike(view *index.View, schema sdo.Schema, features *sdo.Batch) (differing []int64) {
	reader, gids, row := view.NewReader(), features.Columns[0].Ints, 0
	places := make([]int, len(view.Fields()))
	for i, field := range view.Fields() {
		places[i] = schema.Index(field.Name)
	}
	for slots := range view.ByGID(gids[0], nil, len(gids)) {
		for _, slot := range slots {
			gid := reader.GID(slot)
			for ; row < len(gids) && gids[row] <= gid; row++ {
				same := gids[row] == gid
				for i := 1; same && i < len(places); i++ {
					copied, at := reader.Column(i).At(slot)
					same = copied.Same(at, &features.Columns[places[i]], row)
				}
				if !same {
					differing = append(differing, gids[row])
				}
			}
			if row == len(gids) {
				return differing
			}
		}
	}
	return append(differing, gids[row:]...)
}

// Mend rebuilds all that derives from a layer's rows: its triggers, its tiles and
// its pack. Packs on other machines lapse. The rows stay as they are.
func (s *Store) Mend(ctx context.Context, name string) error {
	err := s.Update(ctx, func(tx *Tx) error {
		l, err := tx.settled(ctx, name)
		if err != nil {
			return err
		}
		l.definition.Exact = l.HasGeometry()
		if l.HasGeometry() { // tiling takes a new summary
			if err := l.restoreTiles(ctx); err != nil {
				return err
			}
		}
		return l.redefine(ctx)
	})
	if err != nil {
		return err
	}
	snapshot, err := s.Snapshot(ctx, name)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	_, err = snapshot.Layers[0].repack(ctx, snapshot.Layers[0].Schema.Fields)
	return err
}

// restoreTiles fills _sdoindex anew, and first makes it if it is gone.
func (l *Layer) restoreTiles(ctx context.Context) error {
	exists, err := l.conn.Exists(ctx, l.tileTable().Name)
	if err == nil && !exists {
		if err = l.conn.Create(ctx, l.tileTable()); err == nil {
			err = l.conn.Publish(ctx, l.tileTable())
		}
	}
	if err != nil {
		return err
	}
	return l.retileAll(ctx)
}
