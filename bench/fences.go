package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	stores "cartouche/layer"
	"cartouche/queue"
	"cartouche/sdo"
	"cartouche/stream/rules"
)

// The fences are squares of fenceSide by fenceSide cells, and every vehicle moves
// about inside one. So an edit gives one event, as it does with one fence round them all.
const fenceSide, fenceCell, vehicleCount = 100, 0.01, 20_000

// fenceTrial is a store with vehicles, and fences that watch them.
type fenceTrial struct {
	*bench
	where  store
	store  *stores.Store
	queues *queue.Queues
	rules  *rules.Engine
	rng    *rand.Rand
}

// fencesSuite sets 10,000 fences against one.
func fencesSuite(b *bench) error {
	t := table{title: "Geofences: the time for each edit", columns: []string{"Row", "One fence", "10,000 in a layer", "Over one", "10,000 subscriptions", "Over one"}}
	for _, name := range []string{"SQLite", "PostgreSQL"} {
		if b.prepare || b.cluster == nil && name == "PostgreSQL" || !b.only.MatchString("fences on "+name) {
			continue
		}
		var times [3][4]time.Duration
		var err error
		for i, kind := range []string{"one", "layer", "subscriptions"} {
			where, fresh := store{filepath.Join(b.scratch("fences"), "fences.db"), b.scratch("fence-packs")}, emptied(b.scratch("fences"))
			if name == "PostgreSQL" {
				where.location, fresh = b.cluster.url("fences"), b.freshDatabase("fences")
			}
			if err = cmp.Or(err, fresh()); err == nil {
				times[i], err = (&fenceTrial{bench: b, where: where, rng: rand.New(rand.NewPCG(b.seed, 1))}).run(kind)
			}
		}
		if err != nil {
			b.fault("fences on "+name, err)
			t.add(name, "**failed**")
			continue
		}
		for row, how := range []string{"an edit and its event, in one process", "the event alone", "the events of 20,000 edits at once", "`update` and `queue dequeue`"} {
			cells := []string{name + ": " + how}
			for i := range times {
				if cells = append(cells, fmt.Sprintf("%.1f µs", times[i][row].Seconds()*1e6)); i > 0 {
					cells = append(cells, fmt.Sprintf("%.2fx", float64(times[i][row])/float64(times[0][row])))
				}
			}
			t.add(cells...)
		}
	}
	return nil
}

func (f *fenceTrial) run(kind string) (medians [4]time.Duration, err error) {
	if f.store, err = stores.Open(f.where.location, stores.Options{Cache: f.where.packs}); err != nil {
		return medians, err
	}
	defer f.store.Close()
	f.queues = queue.Open(f.store)
	f.rules = rules.Open(f.store, f.queues)
	if err := f.load("vehicles", vehicleCount, f.place); err != nil {
		return medians, err
	}
	if err := f.fence(kind); err != nil {
		return medians, err
	}
	var samples [4][]time.Duration
	for range 100 * f.runs {
		whole, event, err := f.move(f.rng.IntN(vehicleCount), 1)
		if samples[0], samples[1] = append(samples[0], whole), append(samples[1], event); err != nil {
			return medians, err
		}
	}
	for range f.runs {
		_, events, err := f.move(0, vehicleCount)
		if samples[2] = append(samples[2], events/vehicleCount); err != nil {
			return medians, err
		}
	}
	for range 10 * f.runs {
		vehicle, start := f.rng.IntN(vehicleCount), time.Now()
		if err := f.untimed(f.where, "update", "vehicles", "--id", fmt.Sprint(vehicle+1), "--wkt", f.place(vehicle).String())(); err != nil {
			return medians, err
		}
		printed, err := f.cartouche(f.ctx, f.where, "queue", "dequeue", "events", "--all").Output()
		if samples[3] = append(samples[3], time.Since(start)); err != nil || bytes.Count(printed, []byte(`"event":"inside"`)) != 1 {
			return medians, cmp.Or(err, fmt.Errorf("one edit printed %.200q", printed))
		}
	}
	for i, times := range samples {
		medians[i] = slices.Sorted(slices.Values(times))[len(times)/2]
	}
	return medians, nil
}

func fenceBox(cell int) sdo.Box {
	x, y := 4+fenceCell*float64(cell%fenceSide), 52+fenceCell*float64(cell/fenceSide%fenceSide)
	return sdo.Box{MinX: x, MinY: y, MaxX: x + fenceCell, MaxY: y + fenceCell}
}

func (f *fenceTrial) place(vehicle int) sdo.Geometry {
	b := fenceBox(vehicle)
	return sdo.NewPoint(b.MinX+fenceCell*(0.1+0.8*f.rng.Float64()), b.MinY+fenceCell*(0.1+0.8*f.rng.Float64()))
}

// numberedShapes returns features whose gids are one more than their numbers.
func numberedShapes(first, n int, shape func(int) sdo.Geometry) (sdo.Schema, *sdo.Batch) {
	schema := sdo.Schema{CRS: "EPSG:4326", Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	for i := first; i < first+n; i++ {
		rows.Columns[0].AppendInt(int64(i + 1))
		rows.Columns[1].Shapes.Append(new(shape(i)))
	}
	return schema, rows
}

func (f *fenceTrial) load(name string, n int, shape func(int) sdo.Geometry) error {
	tx, err := f.store.Begin(f.ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	schema, rows := numberedShapes(0, n, shape)
	if _, err := tx.Load(f.ctx, name, schema, stores.Create, func(add func(*sdo.Batch) error) error { return add(rows) }); err != nil {
		return err
	}
	return tx.Commit(f.ctx)
}

func (f *fenceTrial) fence(kind string) error {
	const n = fenceSide * fenceSide
	var all []rules.Rule
	add := func(fence rules.Fence) {
		all = append(all, rules.Rule{Name: fmt.Sprint("fence", len(all)), Layer: "vehicles", Queue: "events", Fence: &fence})
	}
	switch kind {
	case "one":
		add(rules.Fence{WKT: fenceBox(0).Union(fenceBox(n - 1)).Geometry().String()})
	case "layer":
		if err := f.load("zones", n, func(i int) sdo.Geometry { return fenceBox(i).Geometry() }); err != nil {
			return err
		}
		add(rules.Fence{Layer: "zones"})
	default:
		for i := range n {
			add(rules.Fence{WKT: fenceBox(i).Geometry().String()})
		}
	}
	return f.rules.Add(f.ctx, all...)
}

// move edits some vehicles in one transaction, has their events enqueued, and counts them.
func (f *fenceTrial) move(first, n int) (whole, events time.Duration, err error) {
	schema, rows := numberedShapes(first, n, f.place)
	start := time.Now()
	if err := f.store.Update(f.ctx, func(tx *stores.Tx) error { return tx.Update(f.ctx, "vehicles", schema, rows) }); err != nil {
		return 0, 0, err
	}
	if _, err := f.store.Position(f.ctx); err != nil { // making the records is the same work for any fences
		return 0, 0, err
	}
	captured := time.Now()
	if _, err := f.rules.CatchUp(f.ctx, ""); err != nil {
		return 0, 0, err
	}
	whole, events = time.Since(start), time.Since(captured)
	messages, err := f.queues.Dequeue(f.ctx, nil, "events", queue.DequeueOptions{Max: n + 1, NoPayload: true})
	if err == nil && len(messages) != n {
		err = fmt.Errorf("%d edits gave %d events", n, len(messages))
	}
	return whole, events, err
}
