package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"

	"cartouche/internal/parallel"
	"cartouche/internal/progress"
	"cartouche/layer"
)

// The most records and bytes in a chunk. Where each record names a file that is
// read whole, there are far fewer.
const (
	chunkRecords     = 4096
	chunkBytes       = 512 << 10
	chunkFileRecords = 3
)

const (
	defaultErrors = 50
	shownRejects  = 5
	// maxHeading is the greatest SKIP that is taken for a file's heading.
	maxHeading = 100
)

// run is one attempt at a plan.
type run struct {
	*plan
	Result
	files *jobFiles
	// passed counts the records so far, as RECNUM does, and advanced those that
	// moved the sequences.
	passed, advanced int64
	// orders has each clause's order of fields.
	orders [][]int
	// names and skipped are the first file's heading, as it stores them.
	names, skipped []byte
	// halted says that no more is to be read from any file.
	halted bool
}

var errFileDone = errors.New("no more is wanted of the file")

func (r *run) load(ctx context.Context, store *layer.Store) error {
	r.files.reset()
	if err := r.compile(); err != nil {
		return err
	}
	tx, err := store.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := r.bind(ctx, tx, r.job.Append || r.files.mending && !r.job.Replace); err != nil {
		return err
	}
	err = r.store(ctx, tx, func(deliver sink) error { return r.readAll(ctx, deliver) })
	if errors.Is(err, errAgain) || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	// Before the commit, so that no record is ever nowhere.
	if err = errors.Join(err, r.files.save(&r.Result)); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func limit(given *int64, otherwise int64) int64 { return *cmp.Or(given, &otherwise) }

func (r *run) readAll(ctx context.Context, deliver sink) error {
	workers := make([]*worker, parallel.Workers())
	for i := range workers {
		workers[i] = r.newWorker()
	}
	for _, c := range r.clauses {
		r.orders = append(r.orders, c.order)
	}
	for i := 0; i < len(r.files.data) && !r.halted; i++ {
		if err := r.readFile(ctx, r.files.data[i], workers, deliver); err != nil && err != errFileDone {
			return err
		}
	}
	if r.files.mending && !r.job.Append && !r.job.Replace &&
		slices.ContainsFunc(r.tables, func(t *table) bool { return t.mode != appendMode }) {
		r.note("the data is a bad file, so its rows are appended to those already loaded")
	}
	if extra := r.Skipped - limit(r.options.Skip, 0); r.files.mending && extra > 0 {
		r.note(fmt.Sprintf("skip= passed over %d record(s) of the bad file: leave it out to load them", extra))
	}
	for _, t := range r.targets {
		switch {
		case !t.mode.replaces():
		case r.Discontinued != "":
			return fmt.Errorf("%s, so the %s of %s is undone and nothing has changed",
				r.Discontinued, modeNames[t.mode], t.table)
		case t.filled() && r.Rejected > 0 && t.tally[loaded] == 0:
			return fmt.Errorf("every record for table %s was rejected, so it keeps its rows and nothing has changed",
				t.table)
		}
	}
	return nil
}

func (r *run) readFile(ctx context.Context, d *dataFile, workers []*worker, deliver sink) error {
	file, err := os.Open(d.stored)
	if err != nil {
		return &FileError{err}
	}
	defer file.Close()
	data := io.NewSectionReader(file, d.offset, d.size-d.offset)
	reader, err := newReader(data, d.framing, r.script, d.charset)
	if err == nil {
		reader.lines = d.linesBefore
		err = r.readHeading(ctx, d, reader)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	chunks := r.chunks(reader, d.path, func() float64 {
		at, _ := data.Seek(0, io.SeekCurrent) // it cannot fail
		return float64(at) / float64(data.Size()+1)
	})
	return parallel.Ordered(ctx, chunks, func(worker int, k *chunk, yield func(*chunk) error) error {
		workers[worker].work(k)
		return yield(k)
	}, func(k *chunk) error {
		progress.Report(ctx, "loading "+d.path, k.done)
		return r.settle(ctx, d, k, deliver)
	})
}

// readHeading passes the record of field names and those to be skipped. A bad or
// discard file starts with those that the control file would pass in it.
func (r *run) readHeading(ctx context.Context, d *dataFile, reader *reader) error {
	var one records
	next := func() (bool, error) {
		one = records{raw: one.raw[:0], text: one.text[:0], spans: one.spans[:0]}
		return reader.read(&one)
	}
	if names := r.plan.names; names.all || names.first && d == r.files.data[0] {
		found, err := next()
		if !found || err != nil {
			return err
		}
		r.passed, r.names = r.passed+1, slices.Clone(one.raw)
		for i := 0; i < len(r.clauses) && !names.ignore; i++ {
			if r.orders[i], err = r.clauses[i].arrange(one.textAt(0), reader.byteCounter); err != nil {
				return err
			}
		}
	}
	heading := limit(r.options.Skip, 0)
	for ; r.Skipped < limit(r.job.Skip, 0) && ctx.Err() == nil; r.Skipped, r.passed = r.Skipped+1, r.passed+1 {
		if found, err := next(); err != nil {
			return err
		} else if !found {
			break
		}
		if r.Skipped < heading && heading <= maxHeading {
			r.skipped = append(r.skipped, one.raw...)
		}
	}
	d.heading = []byte(reader.mark)
	if d.framing == r.files.data[0].framing {
		d.heading = slices.Concat(d.heading, r.names, r.skipped)
	}
	return nil
}

// chunks yields the records that are left to load of one file.
func (r *run) chunks(reader *reader, path string, done func() float64) iter.Seq2[*chunk, error] {
	size, wanted, first, leads := int64(chunkRecords), limit(r.job.Load, math.MaxInt64)-r.Read, r.passed+1, r.Read == 0
	for _, c := range r.clauses {
		if slices.ContainsFunc(c.slots, func(s *slot) bool { return s.form == fileForm }) {
			size = chunkFileRecords
		}
	}
	baton := make(chan int64, 1)
	baton <- r.advanced
	return func(yield func(*chunk, error) bool) {
		var last records
		for more := true; more && wanted > 0; {
			k := &chunk{first: first, leads: leads, orders: r.orders, charset: reader.charset, before: baton,
				after: make(chan int64, 1)}
			k.raw = make([]byte, 0, len(last.raw)*9/8)
			k.text = make([]byte, 0, len(last.text)*9/8)
			k.spans = make([]recordSpan, 0, len(last.spans))
			var err error
			for more && int64(len(k.spans)) < min(size, wanted) && len(k.raw) < chunkBytes {
				if more, err = reader.read(&k.records); err != nil {
					yield(nil, fmt.Errorf("%s: %w", path, err))
					return
				}
			}
			n := int64(len(k.spans))
			k.done, last, baton, first, wanted, leads = done(), k.records, k.after, first+n, wanted-n, false
			if n > 0 && !yield(k, nil) {
				return
			}
		}
	}
}

// settle accounts for a chunk's records in order, as far as the limits allow, and
// delivers their rows.
func (r *run) settle(ctx context.Context, d *dataFile, k *chunk, deliver sink) error {
	if r.lessons.learn(k.lessons) {
		return errAgain
	}
	if k.curved {
		r.note("arcs and circles were turned into straight segments")
	}
	if k.swallowed {
		r.note("OPTIONALLY ENCLOSED passes over a blank or tab before a field, as in Oracle, " +
			"so an empty field was lost and those after it moved: leave out OPTIONALLY ENCLOSED")
	}
	if err := r.rejectRepeats(ctx, k); err != nil {
		return err
	}
	taken, stop := 0, false
	for ; taken < len(k.spans) && !stop; taken++ {
		stop = r.account(d, k, taken)
	}
	for _, t := range r.targets {
		if err := deliver(t, r.gather(t, k, taken)); err != nil {
			return err
		}
	}
	if stop {
		return errFileDone
	}
	return nil
}

// account counts one record, and reports whether it ends its file.
func (r *run) account(d *dataFile, k *chunk, record int) (stop bool) {
	r.Read, r.passed = r.Read+1, r.passed+1
	why, blank := k.rejections[record], false
	for i, c := range r.clauses {
		result := k.yields[i].outcomes[record]
		if result == loaded && why != nil {
			result = rejected
		}
		c.target.tally[result]++
		blank = blank || result == allNull
	}
	switch {
	case why != nil:
		r.Rejected, r.advanced = r.Rejected+1, r.advanced+1
		d.bad.add(d.heading, k.rawAt(record))
		reject := Reject{d.path, r.passed, k.spans[record].line, why.table, why.column, why.err.Error()}
		r.logReject(reject)
		if len(r.Rejects) < shownRejects {
			r.Rejects = append(r.Rejects, reject)
		}
		if most := limit(r.job.Errors, defaultErrors); r.Rejected > most {
			r.halted, r.Discontinued = true, fmt.Sprintf("the limit of %d errors was passed", most)
		}
		return r.halted
	case k.discards(record):
		r.Discarded, d.discarded = r.Discarded+1, d.discarded+1
		d.discard.add(d.heading, k.rawAt(record))
		r.logDiscard(blank)
		stop = d.discarded >= d.discardMax
		if stop {
			r.Discontinued = fmt.Sprintf("the limit of %d discards was reached in %s", d.discardMax, d.path)
		}
		return stop
	}
	r.advanced++
	return false
}
