package layer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"cartouche/layer/driver"
	"cartouche/lcr"
)

// Fences belong to package rules. This file reads its tables, so that they are
// heeded by a program that does not link it too.

// FencedError refuses to drop a layer that has the shapes of a fence, which would fall silent.
type FencedError struct{ Layer, Fence string }

func (e *FencedError) Error() string {
	return fmt.Sprintf("layer %s has the shapes of fence %s: run `cartouche fence drop %[2]s` first, "+
		"or give the layer new shapes with `cartouche load --replace`", e.Layer, e.Fence)
}

// checkUnfenced returns a FencedError if a fence takes its shapes from the layer.
func (tx *Tx) checkUnfenced(ctx context.Context, name string) error {
	if exists, err := tx.conn.Exists(ctx, "cartouche_tracks"); !exists || err != nil {
		return err
	}
	rows, err := tx.conn.Query(ctx, driver.Fields("ttti"), `select rule.name, state, layers, scn from cartouche_tracks
		join cartouche_rules rule on track = id join cartouche_readers reader on reader.name = 'rules/' || cast(id as text)
		where state like '%"fences":%' order by rule.name`)
	if err != nil {
		return err
	}
	for row := range rows.Len() {
		var track struct{ Fences string } // as it was called at the reader's position
		var followed []string
		if json.Unmarshal(rows.Columns[1].BytesAt(row), &track) != nil || json.Unmarshal(rows.Columns[2].BytesAt(row), &followed) != nil {
			continue // such a fence cannot run
		}
		if !slices.Contains(followed, name) {
			continue
		}
		shapes, err := tx.presentName(ctx, track.Fences, rows.Columns[3].Ints[row])
		if err != nil {
			return err
		}
		if shapes == name {
			return &FencedError{name, string(rows.Columns[0].BytesAt(row))}
		}
	}
	return nil
}

// presentName returns what a layer is called now, given its name at a reader's position.
// It captures nothing, so the transaction may have changed layers.
func (tx *Tx) presentName(ctx context.Context, name string, since int64) (string, error) {
	follow := func(from, to string) {
		if from == name {
			name = to
		}
	}
	for {
		var err error
		since, err = readFeed(ctx, since, []string{name}, func(look func(driver.Tx) error) error { return look(tx.conn) }, func(page Page) error {
			for _, r := range page.Records {
				if r.Operation == lcr.Rename {
					follow(r.From, r.Layer)
				}
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		renames, err := driver.Texts(tx.conn.Query(ctx, driver.Fields("t"), "select new_row from cartouche_changes where "+
			tx.conn.Uncaptured()+" and part = $1 and operation = $2 order by id", layerPart, lcr.Rename.String()))
		if err != nil {
			return "", err
		}
		if p, err := readProgress(ctx, tx.conn); err != nil {
			return "", err
		} else if p.scn != since { // another process has captured some meanwhile
			continue
		}
		for _, text := range renames {
			var a announcement
			if err := json.Unmarshal([]byte(text), &a); err != nil {
				return "", fmt.Errorf("an entry of cartouche_changes: %w", err)
			}
			follow(a.From, a.Name)
		}
		return name, nil
	}
}
