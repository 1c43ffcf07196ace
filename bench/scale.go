package main

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

// scaleSuite times Cartouche alone, on the run's data and on ten times as much.
func scaleSuite(b *bench) error {
	t := table{title: "Scale", columns: []string{"Row", "Features", "Time", "For each feature", "Against the smaller", "Peak memory", "Peak heap", "Bytes written"}}
	show := func(name string, features int, r result, growth string) {
		t.add(name, fmt.Sprint(features), timeText(r.Cost.Time), (r.Cost.Time / time.Duration(features)).String(), growth,
			sizeText(r.Cost.Peak), sizeText(r.Cost.Heap), sizeText(r.Size))
	}
	large := *b
	large.world, large.runs = newWorld(b.work, 10*b.scale, b.seed), 1
	if err := large.openStores(); err != nil {
		return err
	}
	for _, job := range []struct {
		name  string
		entry func(*bench) entry
	}{
		{"load points from CSV", func(b *bench) entry { return b.loading(b.written("ours.db"), "points.lonlat.csv") }},
		{"join counties with points", func(b *bench) entry { return b.joinRow(b.embedded(), pairings[0]).ours }},
	} {
		var pace float64 // of the smaller
		for _, sized := range []*bench{b, &large} {
			if !b.only.MatchString(job.name) {
				continue
			}
			e := job.entry(sized)
			if err := e.stock(); err != nil {
				return err
			} else if b.prepare {
				continue
			}
			r, err := sized.sample(e, 0)
			if err != nil {
				return err
			}
			features, growth := sized.world.layers["points"].count, ""
			if each := r.Cost.Time.Seconds() / float64(features); sized == b {
				pace = each
			} else {
				growth = ratioText(each / pace)
			}
			show(job.name, features, r, growth)
		}
	}
	if name := "join with a result larger than memory"; b.only.MatchString(name) && !b.prepare {
		pairs, r, err := b.flood()
		if err != nil {
			return err
		}
		show(name, pairs, r, "")
	}
	return nil
}

// flood joins points in one spot with themselves. From scale 1 up, the result
// is larger than the machine's memory. It is counted and thrown away.
func (b *bench) flood() (pairs int, r result, err error) {
	const leastRowBytes = 80
	n := 1 + int(math.Sqrt(float64(max(machineMemory(), 8<<30))*min(b.scale, 1)/leastRowBytes))
	name := fmt.Sprint("pile_", n)
	b.world.layers[name] = layer{count: n, draw: pile}
	if err := b.stocked(b.embedded(), name)(); err != nil {
		return 0, r, err
	}
	var sink counter
	c := b.cartouche(b.ctx, b.embedded(), "join", name, name, "--format", "csv")
	c.Stdout = &sink
	if r.Cost, err = measure(c); err == nil && sink.lines != n*n+1 {
		err = fmt.Errorf("%d points gave %d lines, not a header and %d pairs", n, sink.lines, n*n)
	}
	r.Size = sink.bytes
	return n * n, r, err
}

type counter struct {
	lines int
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.lines += bytes.Count(p, []byte("\n"))
	c.bytes += int64(len(p))
	return len(p), nil
}
