package main

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A row is one question, put to Cartouche and to its rivals.
type row struct {
	name string
	check
	ours   entry
	rivals []entry // the likeliest winner first
	// truth is the data file, in CSV, that the result must equal, if any.
	truth string
}

// An entry is one program's way to answer a row.
type entry struct {
	name string
	// job tells a peer's work from all other, so that its result can be kept.
	// It is empty for Cartouche.
	job   string
	slack float64 // the share of rows that a peer's approximation may get wrong
	// Only run is timed. Stock makes what stays in the work folder, warm comes
	// before the first run, before precedes each, and after follows the last.
	stock, warm, before, after step
	run                        func(context.Context) (cost, error)
	size                       func() (int64, error) // of what it stored, if anything
}

// result is the median run of an entry.
type result struct {
	Cost    cost
	Stopped bool // it had not finished by then
	Size    int64
	Answer  answer
	reused  bool
}

const (
	slowPeer = time.Second            // a peer that takes longer is run once
	briefRun = 100 * time.Millisecond // a shorter run is noisy, and is repeated more often
)

// answerFile is where every entry leaves its result, as CSV.
func (b *bench) answerFile() string { return b.scratch("answer.csv") }

// sample runs an entry, each time for no longer than the limit if it has one.
func (b *bench) sample(e entry, limit time.Duration) (r result, err error) {
	if err := inOrder(e.stock, e.warm)(); err != nil {
		return r, err
	}
	var costs []cost
	for runs := b.runs; len(costs) < runs; {
		_ = os.Remove(b.answerFile())
		if err := inOrder(e.before)(); err != nil {
			return r, err
		}
		ctx, cancel := b.ctx, func() {}
		if limit > 0 {
			ctx, cancel = context.WithTimeout(ctx, limit)
		}
		c, err := e.run(ctx)
		cancel()
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return result{Cost: cost{Time: limit}, Stopped: true}, b.cluster.interrupt(b.ctx)
		} else if err != nil {
			return r, err
		}
		if costs = append(costs, c); len(costs) > 1 {
			continue
		}
		if e.job != "" && c.Time > slowPeer {
			runs = 1
		} else if c.Time < briefRun && runs > 1 && e.before == nil {
			runs *= 5
		}
	}
	slices.SortFunc(costs, func(x, y cost) int { return int(x.Time - y.Time) })
	r.Cost = costs[len(costs)/2]
	for _, c := range costs {
		r.Cost.Peak, r.Cost.Heap = max(r.Cost.Peak, c.Peak), max(r.Cost.Heap, c.Heap)
	}
	if e.size != nil {
		r.Size, err = e.size()
	}
	return r, err
}

// answered is sample, with the digest of the result.
func (b *bench) answered(e entry, c check, limit time.Duration) (result, error) {
	r, err := b.sample(e, limit)
	if err == nil && !r.Stopped {
		if err = inOrder(e.after)(); err == nil {
			r.Answer, err = c.readFile(b.answerFile())
		}
	}
	return r, err
}

// rivalResult does a peer's job once in a run, however many rows ask for it.
func (b *bench) rivalResult(e entry, c check, limit time.Duration) (r result, err error) {
	if e.job == "" {
		return b.answered(e, c, 0)
	}
	name := sha256.Sum256(fmt.Append(nil, b.versions[e.name], e.job, c))
	path := filepath.Join(b.world.folder, "peers", fmt.Sprintf("%x", name[:12]))
	if file, err := os.Open(path); err == nil {
		usable := (b.timed[path] || b.reusePeers) && gob.NewDecoder(file).Decode(&r) == nil
		if file.Close(); usable && (!r.Stopped || r.Cost.Time >= limit) {
			r.reused = !b.timed[path]
			return r, nil
		}
	}
	if r, err = b.answered(e, c, limit); err != nil {
		return r, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return r, err
	}
	file, err := os.Create(path)
	if err != nil {
		return r, err
	}
	b.timed[path] = true
	return r, errors.Join(gob.NewEncoder(file).Encode(r), file.Close())
}

// race runs the rows of a suite, and prints its table.
func (b *bench) race(title string, rows []row) error {
	t := table{title: title, columns: []string{"Row", "Result rows", "Cartouche", "Peak memory", "Stored", "Best rival", "Ratio", "Other rivals", "Answers"}}
	var ratios []float64
	for _, r := range rows {
		if !b.only.MatchString(r.name) || b.ctx.Err() != nil {
			continue
		}
		r.rivals = slices.DeleteFunc(slices.Clone(r.rivals), func(e entry) bool { return e.job != "" && b.versions[e.name] == "" })
		stock := r.ours.stock
		for _, e := range r.rivals {
			stock = inOrder(stock, e.stock)
		}
		if r.truth != "" {
			stock = inOrder(stock, b.world.made(b.ctx, r.truth))
		}
		err := inOrder(stock)()
		if err == nil && !b.prepare {
			var cells []string
			if cells, err = b.raceRow(r, &ratios); err == nil {
				t.add(cells...)
			}
		}
		if err != nil && b.ctx.Err() == nil {
			b.fault(r.name, err)
			t.add(r.name, "", "**failed**")
		}
	}
	printMean(ratios)
	return nil
}

func (b *bench) raceRow(r row, ratios *[]float64) (cells []string, err error) {
	ours, err := b.answered(r.ours, r.check, 0)
	if err != nil {
		return nil, err
	}
	var verdicts []string
	judge := func(name string, theirs answer, slack float64) {
		verdict := "agree"
		if differing, err := compare(ours.Answer, theirs, slack); err != nil {
			b.fault(r.name+", against "+name, err)
			verdict = "**differ from " + name + "**"
		} else if differing > 0 {
			verdict = fmt.Sprintf("%s is within its slack (%d differ)", name, differing)
		}
		verdicts = append(verdicts, verdict)
	}
	if r.truth != "" {
		truth, err := r.readFile(b.world.path(r.truth))
		if err != nil {
			return nil, err
		}
		judge("the source", truth, 0)
	}

	var best result
	var shown []string // the best first
	limit := b.timeout
	for _, e := range r.rivals {
		theirs, err := b.rivalResult(e, r.check, limit)
		if err != nil {
			b.fault(r.name+", by "+e.name, err)
			continue
		}
		if !theirs.Stopped {
			judge(e.name, theirs.Answer, e.slack)
			// Only the best time counts, so a peer that has clearly lost can stop.
			limit = min(limit, theirs.Cost.Time+2*time.Second)
		}
		place := len(shown)
		if place == 0 || theirs.Cost.Time < best.Cost.Time {
			best, place = theirs, 0
		}
		shown = slices.Insert(shown, place, e.name+" "+theirs.String())
	}
	bestText, ratio := "", ""
	if len(shown) > 0 {
		times := best.Cost.Time.Seconds() / ours.Cost.Time.Seconds()
		*ratios = append(*ratios, times)
		bestText, shown = shown[0], shown[1:]
		if ratio = ratioText(times); best.Stopped {
			ratio = "over " + ratio
		}
	}
	if verdicts == nil {
		verdicts = []string{"not checked"}
	}
	return []string{r.name, fmt.Sprint(len(ours.Answer)), timeText(ours.Cost.Time), sizeText(ours.Cost.Peak), sizeText(ours.Size),
		bestText, ratio, strings.Join(shown, "; "), strings.Join(slices.Compact(verdicts), "; ")}, nil
}
