// Package query answers questions about layers: exports, windows and joins.
//
// A query is planned, which checks it and settles its columns, and then run.
// Rows stream through all cores in batches, so memory stays flat, and they come
// in the same order on every run.
package query

import (
	"context"
	"fmt"
	"iter"
	"math"

	"cartouche/crs"
	"cartouche/layer"
	"cartouche/nls"
	"cartouche/sdo"
)

// Options shape the result of any query.
type Options struct {
	// Fields lists columns and expressions. The default is all columns.
	Fields string
	// Where is a CQL2 condition.
	Where string
	// Sort lists columns and expressions, each perhaps with "desc".
	Sort string
	// Limit, unless nil, is the most rows to give.
	Limit *int64
	// After, unless nil, leaves only the features of the first layer whose gid is
	// above it. It pages through a result that is in gid order.
	After *int64
	// CRS is the system of the query's own coordinates, and of the result's. The
	// default is the first layer's.
	CRS *crs.CRS
	// ResultCRS, unless nil, is the system of the result, and CRS then only that of the query's own coordinates.
	ResultCRS *crs.CRS
	// OwnSystems leaves further geometries in the systems of their columns, whatever CRS is.
	OwnSystems bool
	// LonLat asks for a result in longitude and latitude on WGS 84 if CRS is nil.
	LonLat bool
	// NLS rules formatting and sorting in expressions.
	NLS *nls.Locale
	// SpatialOrder lets a window that meets many features give them in Hilbert
	// order, which is quicker than gid order.
	SpatialOrder bool
	// Explain has the plan time its steps.
	Explain bool
	// Notify hears what a user should know but that stops nothing.
	Notify func(message string)
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

// firstGID returns the lowest gid that After allows.
func (o Options) firstGID() int64 {
	if o.After == nil {
		return math.MinInt64
	}
	return min(*o.After, layer.MaxGID) + 1
}

// Query is an Export, a Window or a Join.
type Query interface {
	Plan() (*Plan, error)
}

// rows are features on their way to being a result: for each side, a slot of its
// view or sdo.NoRow.
type rows struct {
	slots [2][]uint32
	// computed has a column for each computed field given to newPlan, with a value
	// for each row. One that the run does not use may be left empty.
	computed []sdo.Column
	// places, unless nil, has each row's place in computed.
	places []uint32
	// fetched, unless nil, stands in for the view of a run that has none. It has
	// the run's fetched fields, and slots are its rows.
	fetched *sdo.Batch
}

// place returns where a row's computed values are.
func (r *rows) place(row int) uint32 {
	if r.places == nil {
		return uint32(row)
	}
	return r.places[row]
}

// pick makes r some of the rows of all, in its own memory.
func (r *rows) pick(all *rows, picked []int32) *rows {
	for side, slots := range all.slots {
		if r.slots[side] = r.slots[side][:0]; len(slots) == 0 {
			continue
		}
		for _, row := range picked {
			r.slots[side] = append(r.slots[side], slots[row])
		}
	}
	r.fetched = all.fetched
	if r.computed, r.places = all.computed, r.places[:0]; r.computed != nil {
		for _, row := range picked {
			r.places = append(r.places, all.place(int(row)))
		}
	}
	return r
}

func (r *rows) len() int { return len(r.slots[0]) }

// slice returns a run of the rows, whose places are set if they have computed values.
func (r *rows) slice(from, to int) *rows {
	part := &rows{computed: r.computed, fetched: r.fetched}
	for side, slots := range r.slots {
		if len(slots) > 0 {
			part.slots[side] = slots[from:to]
		}
	}
	if r.computed != nil {
		part.places = make([]uint32, to-from)
		for i := range part.places {
			part.places[i] = r.place(from + i)
		}
	}
	return part
}

// task finds some of a query's rows. They are valid until yield returns.
type task func(worker int, yield func(*rows) error) error

// finder opens a query's views, and returns the tasks that find its rows.
type finder func(ctx context.Context, r *run) (iter.Seq2[task, error], error)

// batchRows is the most rows that travel together.
const batchRows = 4096

// inTurn returns a task for each list of slots of the first side.
func inTurn(lists iter.Seq[[]uint32]) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		for slots := range lists {
			if !yield(func(_ int, emit func(*rows) error) error { return emit(&rows{slots: [2][]uint32{slots}}) }, nil) {
				return
			}
		}
	}
}

func noCRS(l sdo.Source) error {
	return fmt.Errorf("%s has no coordinate system: give a stored layer one with `cartouche alter %[1]s --set-crs EPSG:n`, or a file with --source-crs", l.Info().Name)
}
