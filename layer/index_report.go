package layer

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"os"

	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// IndexReport tells how a layer is tiled, as Oracle's SDO_TUNE did.
type IndexReport struct {
	Name  string `json:"name"`
	Level int    `json:"level"`
	// Suggested is the level that a sample of the features calls for.
	Suggested int `json:"suggested_level"`
	// Features counts those that have tiles, and MostTiles is the most that one has.
	Features  int64        `json:"features"`
	Tiles     int64        `json:"tiles"`
	MostTiles int64        `json:"most_tiles"`
	Levels    []LevelTiles `json:"levels"`
	// TileSize is the width and height of a tile at Level. It is nil where the
	// axes have no bounds, since tiles then grow with their distance from zero.
	TileSize *[2]float64 `json:"tile_size"`
	Pack     PackReport  `json:"pack"`
}

// LevelTiles counts the tiles of one size, and the features that have any.
type LevelTiles struct {
	Level    int   `json:"level"`
	Tiles    int64 `json:"tiles"`
	Features int64 `json:"features"`
}

// PackState says what use a layer's pack in the cache is.
type PackState string

// The states. A query builds a pack anew in any but the first two.
const (
	PackCurrent PackState = "current"
	PackEdited  PackState = "edited" // good, with a few features read from the tables
	PackStale   PackState = "stale"
	PackDamaged PackState = "damaged"
	PackAbsent  PackState = "absent"
)

// PackReport describes a layer's pack on this machine.
type PackReport struct {
	State PackState `json:"state"`
	Path  string    `json:"path,omitempty"`
	Bytes int64     `json:"bytes"`
	// Edits counts the gids that have changed since an edited pack was built.
	Edits int64 `json:"edits"`

	pack    *index.Pack // if queries would use it
	changed []gidRange
}

func (l *Layer) packReport(ctx context.Context) (PackReport, error) {
	r := PackReport{State: PackAbsent, Path: l.cached().Path}
	info, err := os.Stat(r.Path)
	if err != nil {
		return PackReport{State: PackAbsent}, nil
	}
	opened := len(l.packs)
	pack, changed, err := l.cachedPack(ctx)
	r.Bytes = info.Size()
	switch {
	case len(l.packs) == opened && l.mayCache():
		r.State = PackDamaged
	case pack == nil || !l.isLight(changed):
		r.State = PackStale
	default:
		r.State, r.pack, r.changed = PackCurrent, pack, changed
		for _, gids := range changed {
			r.State, r.Edits = PackEdited, r.Edits+gids[1]-gids[0]+1
		}
	}
	return r, err
}

func (tx *Tx) tiled(ctx context.Context, name string) (*Layer, error) {
	l, err := tx.settled(ctx, name)
	if err != nil {
		return nil, err
	}
	return l, l.Info().NeedGeometry()
}

// Index reports on a stored layer's tiles and pack.
func (l *Layer) Index(ctx context.Context) (r IndexReport, err error) {
	if err := l.Info().NeedGeometry(); err != nil {
		return r, err
	}
	t, table := l.Tiling(), driver.Quote(l.tileTable().Name)
	r = IndexReport{Name: l.Name, Level: t.Level, Levels: []LevelTiles{}}
	if size := [2]float64{math.Ldexp(t.X.High-t.X.Low, -t.Level),
		math.Ldexp(t.Y.High-t.Y.Low, -t.Level)}; !math.IsInf(size[0]+size[1], 0) {
		r.TileSize = &size
	}
	type ofOneSize struct{ Span, Tiles, Features int64 }
	sizes, err := driver.All[ofOneSize](ctx, l.conn, `select sdo_maxcode - sdo_code as span, count(*) as tiles,
		count(distinct sdo_gid) as features from `+table+" group by 1 order by 1")
	if err != nil {
		return r, err
	}
	for _, size := range sizes {
		r.Levels = append(r.Levels, LevelTiles{index.Depth - bits.Len64(uint64(size.Span))/2, size.Tiles, size.Features})
		r.Tiles += size.Tiles
	}
	counts, err := driver.Value[struct{ Features, MostTiles int64 }](ctx, l.conn,
		"select count(*) as features, max(n) as most_tiles from (select count(*) n from "+table+" group by sdo_gid) tiled")
	if err != nil {
		return r, err
	}
	r.Features, r.MostTiles = counts.Features, counts.MostTiles
	if r.Suggested, err = l.suggestLevel(ctx); err != nil {
		return r, err
	}
	r.Pack, err = l.packReport(ctx)
	return r, err
}

// sampledPieces is how many stretches of a layer its level is chosen from.
const sampledPieces = 8

// suggestLevel returns a level, on the wanted axes, for features from all over the layer.
func (l *Layer) suggestLevel(ctx context.Context) (int, error) {
	conditions, err := l.everything(ctx)
	if err != nil {
		return 0, err
	}
	pieces := make([]string, min(len(conditions), sampledPieces))
	for i := range pieces {
		pieces[i] = conditions[i*len(conditions)/len(pieces)]
	}
	var boxes []sdo.Box
	err = scan(ctx, l, l.geometryFields(), pieces, func(_ int, features *sdo.Batch, yield func(*sdo.Shapes) error) error {
		return yield(&features.Columns[1].Shapes)
	}, func(shapes *sdo.Shapes) error {
		for row := range shapes.Len() {
			boxes = append(boxes, sdo.BoxOf(shapes.Vertices(row)))
		}
		return nil
	})
	return l.wanted.ChooseLevel(boxes), err
}

// AutoLevel asks SetLevel for the level that the features suggest.
const AutoLevel = math.MinInt

// SetLevel cuts a layer's tiles at another level. No level changes an answer.
func (tx *Tx) SetLevel(ctx context.Context, name string, level int) error {
	l, err := tx.tiled(ctx, name)
	if err == nil && level == AutoLevel {
		level, err = l.suggestLevel(ctx)
	}
	if err != nil {
		return err
	}
	if level < 0 || level > index.Depth {
		return fmt.Errorf("a tiling level is from 0 to %d, not %d", index.Depth, level)
	}
	if err := l.set(ctx, "sdo_level", int64(level)); err != nil {
		return err
	}
	return l.settle(ctx)
}
