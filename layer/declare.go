package layer

import (
	"context"
	"slices"

	"cartouche/sdo"
)

// declaration goes by its column's id, and so follows a rename. The geometry's is 0.
type declaration struct {
	ID int64 `json:"id"`
	// Holds is the type that the field had. If plain SQL has changed that, the declaration no longer counts.
	Holds sdo.Type `json:"holds"`
	sdo.Declaration
}

// Declare keeps what SQL has said of a layer's columns, for Layer.Info. It belongs in the
// transaction that makes those columns, and lasts until the layer is replaced.
func (tx *Tx) Declare(ctx context.Context, name string, declared []sdo.Declaration) error {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return err
	}
	ids := l.ColumnIDs()
	l.definition.Declared = nil
	for _, d := range declared {
		field := l.Schema.Fields[l.Schema.Index(d.Field)]
		l.definition.Declared = append(l.definition.Declared, declaration{ids[d.Field], field.Type, d})
	}
	return l.saveEntry(ctx)
}

// declared returns the declarations of the columns that are still there.
func (l *Layer) declared() (all []sdo.Declaration) {
	columns := l.definition.Columns
	for _, d := range l.definition.Declared {
		place := slices.IndexFunc(columns, func(c column) bool { return c.ID == d.ID && c.Type == d.Holds })
		switch {
		case place >= 0:
			d.Field = columns[place].Name
		case d.ID == 0:
			d.Field = sdo.GeometryField
		default:
			continue
		}
		all = append(all, d.Declaration)
	}
	return all
}
