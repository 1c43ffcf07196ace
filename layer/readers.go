package layer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cartouche/layer/driver"
)

// EveryLayer, among the layers of a reader, stands for all, present and future.
const EveryLayer = "*"

func lists(layers []string, layer string) bool {
	return slices.Contains(layers, EveryLayer) || slices.Contains(layers, layer)
}

// Reader is a registered reader of the change feed. The store keeps every record
// after its position, and bulk loads of its layers give a record for each feature.
type Reader struct {
	Name string `json:"name"`
	// Layers may have EveryLayer, and layers that do not exist yet.
	Layers   []string `json:"layers"`
	Position int64    `json:"position"`
}

// ErrNoReader means that no reader has the name.
var ErrNoReader = errors.New("no such reader of the change log")

func readReaders(ctx context.Context, conn driver.Tx) ([]Reader, error) {
	rows, err := conn.Query(ctx, driver.Fields("tti"), "select name, layers, scn from cartouche_readers order by name")
	if err != nil {
		return nil, err
	}
	readers := make([]Reader, rows.Len())
	for row := range readers {
		readers[row] = Reader{Name: string(rows.Columns[0].BytesAt(row)), Position: rows.Columns[2].Ints[row]}
		if err := json.Unmarshal(rows.Columns[1].BytesAt(row), &readers[row].Layers); err != nil {
			return nil, fmt.Errorf("reader %s in cartouche_readers: %w", readers[row].Name, err)
		}
	}
	return readers, nil
}

// Readers lists the registered readers by name.
func (s *Store) Readers(ctx context.Context) (readers []Reader, err error) {
	err = s.Read(ctx, func(conn driver.Tx) error { readers, err = readReaders(ctx, conn); return err })
	if errors.Is(err, driver.ErrNoTable) {
		return nil, nil
	}
	return readers, err
}

func (l *Layer) isFollowed(ctx context.Context) (bool, error) {
	readers, err := readReaders(ctx, l.conn)
	return slices.ContainsFunc(readers, func(r Reader) bool { return lists(r.Layers, l.Name) }), err
}

// Reader returns a registered reader, which no other transaction can take until
// this one ends. Acting on records and calling Advance in one transaction
// therefore acts on each exactly once.
func (tx *Tx) Reader(ctx context.Context, name string) (Reader, error) {
	if err := tx.conn.Lock(ctx, "\nreader "+name); err != nil { // no layer has such a name
		return Reader{}, err
	}
	readers, err := readReaders(ctx, tx.conn)
	if i := slices.IndexFunc(readers, func(r Reader) bool { return r.Name == name }); i >= 0 || err != nil {
		return append(readers, Reader{})[max(i, 0)], err
	}
	return Reader{}, fmt.Errorf("%w: %s", ErrNoReader, name)
}

// Follow registers a reader at the present position, which it returns. A reader
// that is registered already keeps its own, and gets these layers in place of the old.
//
// The layers cannot change until the transaction ends, so a Snapshot that is
// opened before then shows them as of that position. Call Follow before loading
// or altering any layer in the transaction.
func (tx *Tx) Follow(ctx context.Context, reader string, layers ...string) (int64, error) {
	if _, err := tx.Reader(ctx, reader); err != nil && !errors.Is(err, ErrNoReader) {
		return 0, err
	}
	if err := tx.hold(ctx, layers); err != nil {
		return 0, err
	}
	p, err := readProgress(ctx, tx.conn)
	if err != nil {
		return 0, err
	}
	return p.scn, saveReader(ctx, tx.conn, Reader{reader, layers, p.scn})
}

func saveReader(ctx context.Context, conn driver.Tx, r Reader) error {
	layers, _ := json.Marshal(r.Layers) // strings always marshal
	return conn.Exec(ctx, "insert into cartouche_readers values ($1, $2, $3) on conflict (name) do update set layers = $2", r.Name, string(layers), r.Position)
}

// Refollow gives a registered reader other layers. Unlike Follow it may come after
// a load, which lets a reader that is not interested in one spare it the records.
func (tx *Tx) Refollow(ctx context.Context, reader string, layers ...string) error {
	r, err := tx.Reader(ctx, reader)
	if r.Layers = layers; err != nil {
		return err
	}
	return saveReader(ctx, tx.conn, r)
}

// PlaceReader registers a reader, or changes one, with exactly these layers and
// this position, which the log must still have. It holds up no writer.
func (tx *Tx) PlaceReader(ctx context.Context, r Reader) error {
	p, err := readProgress(ctx, tx.conn)
	if err == nil {
		err = p.check(r.Position)
	}
	if err == nil {
		err = saveReader(ctx, tx.conn, r)
	}
	if err != nil {
		return err
	}
	return tx.conn.Exec(ctx, "update cartouche_readers set scn = $1 where name = $2", r.Position, r.Name)
}

// Advance moves a reader on, and lets the records up to there be trimmed.
func (tx *Tx) Advance(ctx context.Context, reader string, position int64) error {
	return tx.conn.Exec(ctx, "update cartouche_readers set scn = $1 where name = $2 and scn < $1", position, reader)
}

// CheckAdvance fails if there is no store, or if this user could not move a reader.
func (s *Store) CheckAdvance(ctx context.Context) error {
	return s.Update(ctx, func(tx *Tx) error { return tx.Advance(ctx, "", 0) })
}

// Unfollow removes a reader, if there is one.
func (tx *Tx) Unfollow(ctx context.Context, reader string) error {
	return tx.conn.Exec(ctx, "delete from cartouche_readers where name = $1", reader)
}

// Changes is Store.Changes that first keeps everyone else from changing the
// layers, so that the records lead up to what the transaction sees. Call it before
// changing any layer in the transaction.
func (tx *Tx) Changes(ctx context.Context, since int64, layers []string, each func(Page) error) (int64, error) {
	if err := tx.hold(ctx, layers); err != nil {
		return since, err
	}
	return readFeed(ctx, since, layers, func(look func(driver.Tx) error) error { return look(tx.conn) }, each)
}

// hold freezes those of the layers that exist, and captures all that came before.
func (tx *Tx) hold(ctx context.Context, layers []string) error {
	if err := tx.conn.CheckFeed(); err != nil {
		return err
	}
	if tx.altered { // capture would wait for this transaction's own locks
		return errors.New("a transaction reads the change log before it loads or alters a layer")
	}
	alone, err := tx.IsAlone(ctx)
	if err != nil {
		return err
	}
	inside := alone || tx.store.IsEmbedded() // where there is no second writer
	if !inside {
		if err := tx.store.survey(ctx, layers); err != nil {
			return err
		}
	}
	names, err := layerNames(ctx, tx.conn)
	if err != nil {
		return err
	}
	if !slices.Contains(layers, EveryLayer) {
		names = slices.Sorted(slices.Values(layers))
	}
	for _, name := range names {
		if name == Traces {
			continue
		}
		if _, err := tx.Layer(ctx, name); err != nil && !IsNotFound(err) {
			return err
		}
	}
	if tx.altered = false; inside {
		return tx.captureInside(ctx)
	}
	if err := tx.store.capture(ctx, false); !errors.Is(err, driver.ErrNoTable) { // or this transaction is making the store
		return err
	}
	return nil
}

// SetOrigin marks the records of what the transaction does from now on, so that
// a reader can tell its own changes from others'.
func (tx *Tx) SetOrigin(ctx context.Context, origin string) error {
	return tx.conn.SetOrigin(ctx, origin)
}

// followRename has the readers of a layer follow its new name too.
func (tx *Tx) followRename(ctx context.Context, name, to string) error {
	readers, err := readReaders(ctx, tx.conn)
	for _, r := range readers {
		if err == nil && slices.Contains(r.Layers, name) && !slices.Contains(r.Layers, to) {
			r.Layers = append(r.Layers, to)
			err = saveReader(ctx, tx.conn, r)
		}
	}
	return err
}
