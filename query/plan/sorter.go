package plan

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"cartouche/internal/flat"
	"cartouche/internal/memory"
	"cartouche/internal/parallel"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// sorter brings rows into the order of their first few columns, on all cores and in bounded memory.
//
// Each worker sorts as many rows as fit the processor's cache into a run, which is kept or spilled.
// Samples of the runs then cut the keys into ranges of about that size again. The rows of a range
// are a piece: a stretch of each run, which one task puts together and sorts. So values are only
// ever read at random within the cache, and rows with equal keys meet in one piece.
type sorter struct {
	run *Run
	// keys have the directions of the first columns.
	keys []rowkey.Part

	mu                    sync.Mutex
	runs                  []*sortedRun
	rows, bytes, reserved int
	// room is memory for further runs.
	room []byte
	file spillFile
}

// How many rows a run and a piece should have.
const runRows, pieceRows = 32 << 10, 16 << 10

// A small sort has shorter ones, down to leastRows, since most of its cost is the first touch of memory.
const leastRows = 2048

// sortedRun has rows of one lane. Lanes are kinds of row, which have only the keys in common.
// A column that has no values is null.
type sortedRun struct {
	lane, rows, bytes int
	columns           []sdo.Column
}

func (r *Run) newSorter(keys []rowkey.Part) *sorter {
	return &sorter{run: r, keys: keys, file: spillFile{run: r}}
}

// mostBytes is how large a run or a piece should be at most.
func (s *sorter) mostBytes() int { return min(4<<20, s.run.SpillAbove()/(8*parallel.Workers())+1) }

// add takes a run, and keeps or spills a copy of the data of its columns.
func (s *sorter) add(run *sortedRun, data []byte) error {
	s.mu.Lock()
	s.runs, s.rows, s.bytes = append(s.runs, run), s.rows+run.rows, s.bytes+run.bytes
	if len(data) > 0 && !s.run.TryReserve(len(data)) {
		defer s.mu.Unlock()
		return s.file.write(run.columns, data)
	}
	if len(s.room) < len(data) {
		s.room = memory.Allocate(max(len(data), min(s.reserved, 16<<20)))
	}
	kept := s.room[:len(data)]
	s.room, s.reserved = s.room[len(data):], s.reserved+len(data)
	s.mu.Unlock()
	copy(kept, data)
	return readFlat(run.columns, kept)
}

// bindParts appends parts with the directions of others, for the first of some columns.
func bindParts(parts, directions []rowkey.Part, columns []sdo.Column) []rowkey.Part {
	for i, part := range directions {
		part.Column = &columns[i]
		parts = append(parts, part)
	}
	return parts
}

// runWriter makes runs of one lane, for one goroutine. Append to its columns, and then call advance.
type runWriter struct {
	sorter *sorter
	lane   int
	// limit, unless 0, is how many of the first rows matter. Once a run has had that many, bound
	// has the first key of the last of them.
	limit int
	bound *sdo.Column

	// written counts the rows of its runs so far, and n those of batch.
	written, n int
	batch      sdo.Batch
	order      rowkey.Sorter
	parts      []rowkey.Part
	sorted     sdo.Column
	data       []byte
}

func (s *sorter) newWriter(lane int, types []sdo.Type) *runWriter {
	return &runWriter{sorter: s, lane: lane, batch: sdo.Batch{Columns: columnsOf(types)}}
}

func columnsOf(types []sdo.Type) []sdo.Column {
	columns := make([]sdo.Column, len(types))
	for i, t := range types {
		columns[i].Type = t
	}
	return columns
}

// column returns a column to append the next rows to. Those for which it is not asked are null in it.
func (w *runWriter) column(i int) *sdo.Column {
	w.batch.Columns[i].PadTo(w.n)
	return &w.batch.Columns[i]
}

// advance ends so many rows.
func (w *runWriter) advance(n int) error {
	w.n += n
	most := min(max(w.written/2, 2*leastRows), runRows)
	if w.limit > 0 {
		most = max(3*w.limit, 1024)
	}
	if w.n < most && w.batch.Size() < w.sorter.mostBytes() {
		return nil
	}
	return w.flush()
}

// flush makes a run of the rows so far.
func (w *runWriter) flush() error {
	if w.n == 0 {
		return nil
	}
	w.parts = bindParts(w.parts[:0], w.sorter.keys, w.batch.Columns)
	w.order.Sort(w.parts, w.n)
	rows := w.order.Rows
	if w.limit > 0 && w.n >= w.limit {
		rows, w.bound = rows[:w.limit], &sdo.Column{Type: w.parts[0].Type}
		w.bound.Pick(w.parts[0].Column, rows[w.limit-1:])
	}
	run := &sortedRun{lane: w.lane, rows: len(rows), columns: make([]sdo.Column, len(w.batch.Columns))}
	w.data = slices.Grow(w.data[:0], w.batch.Size()+256*len(run.columns))
	for i := range run.columns {
		w.sorted.Reset()
		w.sorted.Type, run.columns[i].Type = w.batch.Columns[i].Type, w.batch.Columns[i].Type
		if w.batch.Columns[i].Len() > 0 {
			w.sorted.Pick(w.column(i), rows)
		}
		w.data = flat.AppendColumn(w.data, &w.sorted)
	}
	w.batch.Reset()
	w.written, w.n, run.bytes = w.written+w.n, 0, len(w.data)
	return w.sorter.add(run, w.data)
}

// stretch is some rows of a run.
type stretch struct {
	*sortedRun
	span
}

// stretches are a piece, or its rows of one lane. They are in the order of their lanes, and those
// that one worker made in the order in which it did.
type stretches []stretch

func (p stretches) len() (n int) {
	for _, s := range p {
		n += s.to - s.from
	}
	return n
}

// of returns those of a lane, and how many rows come before them.
func (p stretches) of(lane int) (_ stretches, before int) {
	from := sort.Search(len(p), func(i int) bool { return p[i].lane >= lane })
	to := sort.Search(len(p), func(i int) bool { return p[i].lane > lane })
	return p[from:to], p[:from].len()
}

// has reports whether a column has any values.
func (p stretches) has(column int) bool {
	return slices.ContainsFunc(p, func(s stretch) bool { return s.columns[column].Len() > 0 })
}

// read makes dst the values of a column. There must be a stretch.
func (p stretches) read(dst *sdo.Column, column int) {
	dst.Reset()
	dst.Type = p[0].columns[column].Type
	dst.Grow(p.len())
	for _, s := range p {
		if src := &s.columns[column]; src.Len() > 0 {
			dst.AppendRun(src, s.from, s.to)
		} else {
			dst.PadTo(dst.Len() + s.to - s.from)
		}
	}
}

// pieceSorter sorts pieces, for one goroutine. The rows are numbered through all the stretches.
type pieceSorter struct {
	rowkey.Sorter
	keys  []sdo.Column
	parts []rowkey.Part
}

// sort goes by as many of the first columns as it is given directions, which may be more than the sorter's.
func (s *pieceSorter) sort(p stretches, directions []rowkey.Part) {
	s.keys = slices.Grow(s.keys[:0], len(directions))[:len(directions)]
	for i := range s.keys {
		p.read(&s.keys[i], i)
	}
	s.parts = bindParts(s.parts[:0], directions, s.keys)
	s.Sort(s.parts, p.len())
}

// starts appends the places at which one of the first few keys changes, from 0, and then the number of rows.
func (s *pieceSorter) starts(dst []int, keys int) []int {
	for place, shared := range s.Shared {
		if place == 0 || int(shared) < keys {
			dst = append(dst, place)
		}
	}
	return append(dst, len(s.Shared))
}

// findPiece finds the stretches of a piece, of which there may be none. Any goroutine may call it.
type findPiece func() (stretches, error)

// pieces yields pieces of about so many rows, once. Call it after all writers are flushed.
func (s *sorter) pieces(rows int) iter.Seq2[findPiece, error] {
	return func(yield func(findPiece, error) bool) {
		defer s.run.Release(s.reserved)
		if err := s.file.load(); err != nil {
			yield(nil, err)
			return
		}
		runs, cuts := s.runs, s.cuts(rows)
		s.runs, s.room = nil, nil
		slices.SortStableFunc(runs, func(a, b *sortedRun) int { return cmp.Compare(a.lane, b.lane) })
		from := func() []int { return make([]int, len(runs)) }
		for _, cut := range append(cuts, nil) {
			starts, ends := from, sync.OnceValue(func() []int { return s.find(runs, cut) })
			from = ends
			if !yield(func() (stretches, error) { return s.piece(runs, starts(), ends()) }, nil) {
				return
			}
		}
	}
}

// tasks returns one for each piece.
func (s *sorter) tasks(rows int, do func(worker int, p stretches, yield Yield) error) Tasks {
	return func(yield func(Task, error) bool) {
		for piece, err := range s.pieces(rows) {
			task := func(worker int, emit Yield) error {
				p, err := piece()
				if err != nil || len(p) == 0 {
					return err
				}
				return do(worker, p, emit)
			}
			if !yield(task, err) {
				return
			}
		}
	}
}

// cuts returns the keys at which the pieces after the first start.
func (s *sorter) cuts(rows int) (cuts [][]byte) {
	const samplesPerPiece, leastStretch = 16, 16
	rows = min(rows, max(s.rows/16, leastRows))
	rows = max(rows, leastStretch*(len(s.runs)-parallel.Workers()))
	rows = max(min(rows, s.rows/(s.bytes/s.mostBytes()+1)), 1)
	if rows >= s.rows || len(s.keys) == 0 {
		return nil
	}
	stride, random := max(rows/samplesPerPiece, 1), rand.New(rand.NewPCG(1, 1))
	var samples [][]byte
	for _, run := range s.runs {
		parts := bindParts(nil, s.keys, run.columns)
		for row := random.IntN(stride); row < run.rows; row += stride {
			samples = append(samples, rowkey.Append(nil, parts, row))
		}
	}
	slices.SortFunc(samples, bytes.Compare)
	for i := rows / stride; i < len(samples); i += rows / stride {
		cuts = append(cuts, samples[i])
	}
	return slices.CompactFunc(cuts, bytes.Equal)
}

// find returns how many rows of each run are before a key. All are before nil.
func (s *sorter) find(runs []*sortedRun, cut []byte) []int {
	places := make([]int, len(runs))
	var parts []rowkey.Part
	var key []byte
	for i, run := range runs {
		places[i], parts = run.rows, bindParts(parts[:0], s.keys, run.columns)
		if cut != nil {
			places[i] = sort.Search(run.rows, func(row int) bool {
				key = rowkey.Append(key[:0], parts, row)
				return bytes.Compare(key, cut) >= 0
			})
		}
	}
	return places
}

var errLargeGroup = errors.New("one group or partition has more than 2 GB of values: divide it, or ask for fewer columns")

// piece fails if so many rows share a key that they would not fit in memory.
func (s *sorter) piece(runs []*sortedRun, starts, ends []int) (p stretches, err error) {
	const largest = 2 << 30 // well within what a column can hold
	size := int64(0)
	for i, run := range runs {
		if starts[i] < ends[i] {
			p = append(p, stretch{run, span{starts[i], ends[i]}})
			size += int64(run.bytes) * int64(ends[i]-starts[i]) / int64(run.rows)
		}
	}
	if budget := s.run.plan.Memory; budget > 0 && size > budget {
		return nil, s.run.outOfMemory()
	}
	if size > largest {
		return nil, errLargeGroup
	}
	return p, s.run.Context.Err()
}
