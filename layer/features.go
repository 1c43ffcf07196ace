package layer

import (
	"context"

	"cartouche/sdo"
)

// Features reads from the tables those that exist of some features, in gid order
// and with all fields. It is for a layer of a Snapshot or a Tx.
func (l *Layer) Features(ctx context.Context, gids []int64) ([]*sdo.Batch, error) {
	return l.read(ctx, l.Schema.Fields, l.conditions(rangesOf(gids)))
}

func rangesOf(gids []int64) []gidRange {
	ranges := make([]gidRange, len(gids))
	for i, gid := range gids {
		ranges[i] = gidRange{gid, gid}
	}
	return mergeRanges(ranges)
}

// Each passes every feature to each, from the tables, in gid order and with all
// fields. It is for a layer of a Snapshot or a Tx, which each must not use.
func (l *Layer) Each(ctx context.Context, each func(*sdo.Batch) error) error {
	conditions, err := l.everything(ctx)
	if err != nil {
		return err
	}
	return l.scanEach(ctx, conditions, each)
}

// EachNear is Each, but may leave out features that meet none of some boxes, unless those are nil.
func (l *Layer) EachNear(ctx context.Context, boxes []sdo.Box, each func(*sdo.Batch) error) error {
	if boxes != nil && l.HasGeometry() && l.inspection.Watched {
		if gids, few, err := l.candidates(ctx, boxes); err != nil {
			return err
		} else if few {
			return l.scanEach(ctx, l.conditions(gids), each)
		}
	}
	return l.Each(ctx, each)
}

func (l *Layer) scanEach(ctx context.Context, conditions []string, each func(*sdo.Batch) error) error {
	return scan(ctx, l, l.Schema.Fields, conditions,
		func(_ int, rows *sdo.Batch, yield func(*sdo.Batch) error) error { return yield(rows) }, each)
}

// Feature reads one feature from the tables, with all fields, or returns nil.
// It is for a layer of a Snapshot or a Tx.
func (l *Layer) Feature(ctx context.Context, gid int64) (*sdo.Batch, error) {
	found, err := l.read(ctx, l.Schema.Fields, []string{between(gidRange{gid, gid})})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}
