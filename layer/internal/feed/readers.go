package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"cartouche/layer/driver"
)

// Reader is a registered reader of the change feed. The store keeps every record
// after its position, and bulk loads of its layers give a record for each feature.
type Reader struct {
	Name string `json:"name"`
	// Layers may have EveryLayer, and layers that do not exist yet.
	Layers   []string `json:"layers" db:",json"`
	Position int64    `json:"position" db:"scn"`
}

// Readers lists the registered readers by name.
func Readers(ctx context.Context, conn driver.Tx) ([]Reader, error) {
	readers, err := driver.All[Reader](ctx, conn, "select name, layers, scn from cartouche_readers order by name")
	if err != nil {
		return nil, fmt.Errorf("reading cartouche_readers: %w", err)
	}
	return readers, nil
}

// IsFollowed reports whether any registered reader has the layer.
func IsFollowed(ctx context.Context, conn driver.Tx, layer string) (bool, error) {
	readers, err := Readers(ctx, conn)
	return slices.ContainsFunc(readers, func(r Reader) bool { return Includes(r.Layers, layer) }), err
}

// Register adds a reader. One that is there already gets the layers, and keeps its position.
func Register(ctx context.Context, conn driver.Tx, r Reader) error {
	layers, _ := json.Marshal(r.Layers) // strings always marshal
	return conn.Exec(ctx, "insert into cartouche_readers values ($1, $2, $3) on conflict (name) do update set layers = $2",
		r.Name, string(layers), r.Position)
}

// Place is Register that sets the position too, which the feed must still have.
func Place(ctx context.Context, conn driver.Tx, r Reader) error {
	p, err := ReadProgress(ctx, conn)
	if err != nil {
		return err
	}
	if err := p.check(r.Position); err != nil {
		return err
	}
	if err := Register(ctx, conn, r); err != nil {
		return err
	}
	return conn.Exec(ctx, "update cartouche_readers set scn = $1 where name = $2", r.Position, r.Name)
}

// Advance moves a reader on, and never back.
func Advance(ctx context.Context, conn driver.Tx, reader string, position int64) error {
	return conn.Exec(ctx, "update cartouche_readers set scn = $1 where name = $2 and scn < $1", position, reader)
}

// Unregister removes a reader, if there is one.
func Unregister(ctx context.Context, conn driver.Tx, reader string) error {
	return conn.Exec(ctx, "delete from cartouche_readers where name = $1", reader)
}

// FollowRename has the readers of a layer follow its new name too.
func FollowRename(ctx context.Context, conn driver.Tx, name, to string) error {
	readers, err := Readers(ctx, conn)
	for _, r := range readers {
		if err == nil && slices.Contains(r.Layers, name) && !slices.Contains(r.Layers, to) {
			r.Layers = append(r.Layers, to)
			err = Register(ctx, conn, r)
		}
	}
	return err
}
