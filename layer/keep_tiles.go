package layer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
)

const (
	keepInterval = time.Second
	// keepPause is how long a layer is left alone once catching up with it has failed.
	keepPause = 30 * time.Second
)

// KeepTiles brings _sdoindex up to date, about once a second, for every layer that plain
// SQL or an Editor has changed. It runs until ctx ends or the store cannot be read.
func (s *Store) KeepTiles(ctx context.Context) error {
	failed := map[string]time.Time{}
	for sleep.For(ctx, keepInterval) == nil {
		names, err := s.behind(ctx, 0)
		if err != nil && !errors.Is(err, driver.ErrNoTable) && !errors.Is(err, driver.ErrReadOnly) {
			return err
		}
		for _, name := range names {
			last, told := failed[name]
			if time.Since(last) < keepPause {
				continue
			}
			err := s.catchUp(ctx, name)
			if err == nil || errors.Is(err, driver.ErrBusy) || IsNotFound(err) || ctx.Err() != nil {
				delete(failed, name)
				continue
			}
			failed[name] = time.Now()
			if !told && !errors.Is(err, driver.ErrReadOnly) {
				s.notify(fmt.Sprintf("the tiles of %s are behind its rows: %v", name, err))
			}
		}
	}
	return nil
}

// behind lists the layers whose logs have more than so many entries that nobody has numbered.
func (s *Store) behind(ctx context.Context, entries int64) (names []string, err error) {
	err = s.Read(ctx, func(conn driver.Tx) error {
		type named struct {
			ID   int64
			Name string
		}
		layers, err := driver.All[named](ctx, conn, "select id, name from cartouche_layers")
		if len(layers) == 0 {
			return err
		}
		nameOf := map[int64]string{} // from a query of their own, since Citus cannot correlate the two tables
		for _, l := range layers {
			nameOf[l.ID] = l.Name
		}
		ids, err := driver.All[int64](ctx, conn, fmt.Sprintf(
			"select layer_id from cartouche_changes where layer_id %s and scn is null group by layer_id having "+
				"count(*) > %d",
			conn.OneOf(slices.Sorted(maps.Keys(nameOf))), entries))
		for _, id := range ids {
			names = append(names, nameOf[id])
		}
		return err
	})
	return names, err
}
