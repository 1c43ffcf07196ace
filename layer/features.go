package layer

import (
	"context"

	"cartouche/sdo"
)

// Feature reads one feature from the tables, with all fields, or returns nil.
// It is for a layer of a Snapshot or a Tx.
func (l *Layer) Feature(ctx context.Context, gid int64) (*sdo.Batch, error) {
	found, err := l.read(ctx, l.Schema.Fields, []string{between(gidRange{gid, gid})})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}
