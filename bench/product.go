package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A store is one of Cartouche's, with the folder for its packs.
type store struct{ location, packs string }

// embedded and onPostgres are the stores that keep the layers between runs.
func (b *bench) embedded() store {
	return store{filepath.Join(b.world.folder, "store", "layers.db"), b.scratch("packs")}
}

func (b *bench) onPostgres() store {
	return store{b.cluster.url("ours_" + b.world.id), b.scratch("postgres-packs")}
}

func (b *bench) openStores() error {
	folder, database := filepath.Dir(b.embedded().location), "ours_"+b.world.id
	inFile, inCluster := step(func() error { return os.MkdirAll(folder, 0o755) }), b.ensureDatabase(database)
	if b.anew {
		inFile, inCluster = emptied(folder), b.freshDatabase(database)
	}
	if b.cluster == nil {
		inCluster = nil
	}
	return inOrder(inFile, inCluster)()
}

func (b *bench) cartouche(ctx context.Context, s store, args ...string) *exec.Cmd {
	c := command(ctx, append([]string{b.product, "--db", s.location}, args...)...)
	c.Dir, c.Env = b.scratch(""), append(os.Environ(), "CARTOUCHE_CACHE="+s.packs)
	// An interrupt lets it clear away its temporary files.
	c.Cancel, c.WaitDelay = func() error { return c.Process.Signal(os.Interrupt) }, 5*time.Second
	return c
}

// untimed is a Cartouche command as a step.
func (b *bench) untimed(s store, args ...string) step {
	return func() error {
		c := b.cartouche(b.ctx, s, args...)
		return explain(c, c.Run())
	}
}

// ours is a Cartouche command as an entry.
func (b *bench) ours(s store, args ...string) entry {
	return entry{run: func(ctx context.Context) (cost, error) { return measure(b.cartouche(ctx, s, args...)) }}
}

// query is a command on layers of a store, after a first run has made their packs.
func (b *bench) query(s store, layers []string, args ...string) entry {
	args = append(slices.Clone(args), "-o", b.answerFile())
	e := b.ours(s, args...)
	e.stock, e.warm = b.stocked(s, layers...), b.untimed(s, args...)
	return e
}

// stocked loads the layers that a store lacks.
func (b *bench) stocked(s store, layers ...string) step {
	return func() error {
		for _, name := range layers {
			var described struct{ Features int }
			text, err := b.cartouche(b.ctx, s, "describe", name, "--json").Output()
			if err == nil && json.Unmarshal(text, &described) == nil && described.Features > 0 {
				continue
			}
			log.Print("loading ", name, " into Cartouche")
			file := name + ".parquet"
			err = inOrder(b.world.made(b.ctx, file), b.untimed(s, "load", b.world.path(file), "--layer", name, "--replace"), b.vacuumed(s))()
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// vacuumed does at once what PostgreSQL would otherwise do during a later row.
func (b *bench) vacuumed(s store) step {
	if s.location != b.onPostgres().location {
		return nil
	}
	return b.sql("ours_"+b.world.id, "vacuum analyze")
}
