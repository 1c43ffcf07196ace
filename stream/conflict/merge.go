package conflict

import (
	"bytes"
	"cmp"
	"slices"

	"cartouche/internal/numeric"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Edit is a change to a feature, with rows in the schema of a Resolver.
type Edit struct {
	Dot
	Old, New lcr.Row
	// Lacks marks the columns that the edit's site does not have. It may be nil.
	Lacks []bool
	// Seen, unless nil, has the time of the last edit that the site had from each
	// site. It tells a conflict more surely than old values do.
	Seen map[int64]int64
}

func (e *Edit) lacks(column int) bool { return e.Lacks != nil && e.Lacks[column] }

// Kind says what two edits disagreed about.
type Kind string

// The kinds of conflict.
const (
	Update Kind = "update" // the values of columns
	Delete Kind = "delete" // whether the feature exists
	Unique Kind = "unique" // two new features have one gid
)

// Loss is the losing side of a conflict.
type Loss struct {
	Kind   Kind
	Method Method
	// Columns are the places of those that lost, in an Update.
	Columns []int
	// Row is the losing version. A delete that lost has none.
	Row lcr.Row
	// Loser is zero for an edit that has no version.
	Loser, Winner Dot
}

// Resolver merges edits to the features of one layer. It is for one goroutine.
type Resolver struct {
	groups []group
	method Method
	keys   []int64
	rank   func(site int64) int
	// rows holds the results that are neither side's row.
	rows *sdo.Batch
	take []source
}

// source says where a result's column comes from.
type source uint8

const (
	mine source = iota
	theirs
	sum
)

// NewResolver returns a resolver for a layer. A key stands for a column in
// versions, whatever its name. Under Priority the higher rank wins.
func NewResolver(rules []Rule, layer string, schema *sdo.Schema, keys []int64, rank func(site int64) int) *Resolver {
	r := &Resolver{keys: keys, rank: rank, rows: sdo.NewBatch(schema.Fields), take: make([]source, len(schema.Fields))}
	r.groups, r.method = groupsOf(rules, layer, schema)
	return r
}

// differ reports whether two sites' rows disagree in any of the columns that an edit has.
func (e *Edit) differ(a, b lcr.Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool { return !e.lacks(i) && !a.Agrees(b, i) })
}

// writes reports whether an update changes any of the columns, if only in spelling.
func (e *Edit) writes(columns []int) bool {
	return slices.ContainsFunc(columns, func(i int) bool { return !e.lacks(i) && !e.Old.Same(e.New, i) })
}

func (r *Resolver) differ(e *Edit, a, b lcr.Row) bool {
	return slices.ContainsFunc(r.groups, func(g group) bool { return e.differ(a, b, g.columns) })
}

// Note brings a version up to date with an edit that was made here.
func (r *Resolver) Note(v *Version, e Edit) {
	v.Last, v.Tombstone = e.Dot, (lcr.Row{})
	switch {
	case !e.New.Exists():
		v.Tombstone = e.Old
	case !e.Old.Exists():
		v.inserted, v.columns = e.Dot, nil
	default:
		for _, g := range r.groups {
			if g.method != Additive && e.writes(g.columns) {
				r.write(v, &e, g)
			}
		}
	}
}

func (r *Resolver) write(v *Version, e *Edit, g group) {
	for _, i := range g.columns {
		if !e.lacks(i) {
			v.write(r.keys[i], e.Dot)
		}
	}
}

func (r *Resolver) dot(v *Version, g group) (d Dot) {
	for _, i := range g.columns {
		if o := v.Writer(r.keys[i]); o.After(d) {
			d = o
		}
	}
	return d
}

// wins decides for an edit against the one that is here, by a method that needs no values.
func (r *Resolver) wins(m Method, e *Edit, here Dot, clash bool) bool {
	switch m {
	case Latest:
		return e.After(here)
	case Priority:
		if e.Seen != nil {
			clash = here.Site != e.Site && here.Time > e.Seen[here.Site]
		}
		if a, b := r.rank(e.Site), r.rank(here.Site); clash && a != b && here.Time != 0 {
			return a > b
		}
		return !clash || e.After(here)
	}
	return !clash || m == Overwrite
}

// Merge returns what becomes of a feature when an edit from elsewhere meets it,
// and what is lost. It updates the version.
func (r *Resolver) Merge(v *Version, present lcr.Row, e Edit) (result lcr.Row, losses []Loss) {
	last, exists := v.Last, e.New.Exists()
	clash := !exists && present.Exists() && r.differ(&e, present, e.Old) || exists && e.Old.Exists() && !present.Exists()
	method := r.method
	if exists == present.Exists() && method != Priority {
		method = Latest // they agree
	}
	won := r.wins(method, &e, last, clash)
	if won {
		v.Last = e.Dot
	} else {
		exists = present.Exists()
	}
	result = present
	if !present.Exists() {
		result = v.Tombstone
	}
	switch {
	case !result.Exists():
		result = cmp.Or(e.New, e.Old)
		if !e.Old.Exists() {
			v.inserted, v.columns = e.Dot, nil
			for i, lacks := range e.Lacks {
				if lacks {
					v.write(r.keys[i], Dot{})
				}
			}
		} else if e.New.Exists() {
			result, _ = r.update(v, e.Old, &e)
		}
	case !e.Old.Exists():
		result, losses = r.insert(v, result, &e, present.Exists())
	case e.New.Exists():
		result, losses = r.update(v, result, &e)
	}
	v.Tombstone = (lcr.Row{})
	if !exists {
		v.Tombstone, result, losses = result, lcr.Row{}, nil
	}
	switch {
	case !won && exists != e.New.Exists():
		losses = append(losses, Loss{Kind: Delete, Method: r.method, Row: e.New, Loser: e.Dot, Winner: last})
	case won && clash:
		losses = append(losses, Loss{Kind: Delete, Method: r.method, Row: present, Loser: last, Winner: e.Dot})
	}
	return result, losses
}

// insert merges a new feature with one that has, or had, its gid.
func (r *Resolver) insert(v *Version, here lcr.Row, e *Edit, alive bool) (lcr.Row, []Loss) {
	var kept []written
	var winner, loser Dot
	var lost, displaced bool
	for i := 1; i < len(r.take); i++ {
		d, differs := v.Writer(r.keys[i]), !e.lacks(i) && !here.Same(e.New, i)
		if !e.lacks(i) && r.wins(r.method, e, d, alive) {
			r.take[i] = theirs
			if differs && alive {
				displaced, loser = true, d
			}
		} else {
			r.take[i], kept = mine, append(kept, written{r.keys[i], d})
			if differs {
				lost, winner = true, d
			}
		}
	}
	v.columns = kept
	if e.After(v.inserted) {
		v.inserted = e.Dot
	}
	var losses []Loss
	if lost {
		losses = append(losses, Loss{Kind: Unique, Method: r.method, Row: e.New, Loser: e.Dot, Winner: winner})
	}
	if displaced {
		losses = append(losses, Loss{Kind: Unique, Method: r.method, Row: here, Loser: loser, Winner: e.Dot})
	}
	return r.compose(here, e), losses
}

func (r *Resolver) update(v *Version, here lcr.Row, e *Edit) (_ lcr.Row, losses []Loss) {
	clear(r.take)
	for _, g := range r.groups {
		if !e.writes(g.columns) {
			continue
		}
		if g.method == Additive {
			for _, i := range g.columns {
				if here.Same(e.Old, i) {
					r.take[i] = theirs
				} else if !e.Old.Same(e.New, i) {
					r.take[i] = sum
				}
			}
			continue
		}
		d, clash := r.dot(v, g), e.differ(here, e.Old, g.columns)
		var won bool
		if first := g.columns[0]; !g.method.byValue() {
			won = r.wins(g.method, e, d, clash)
		} else {
			won = !clash
			if clash {
				order := compare(e.New, here, first, g.method)
				won = order > 0 || order == 0 && e.After(d)
			}
		}
		loss := Loss{Kind: Update, Method: g.method, Row: e.New, Loser: e.Dot, Winner: d}
		if won {
			loss.Row, loss.Loser, loss.Winner = here, d, e.Dot
			r.write(v, e, g)
			for _, i := range g.columns {
				if !e.lacks(i) {
					r.take[i] = theirs
				}
			}
		}
		if (clash || !won) && e.differ(here, e.New, g.columns) {
			at := slices.IndexFunc(losses, func(l Loss) bool { return l.Loser == loss.Loser && l.Method == loss.Method })
			if at < 0 {
				at, losses = len(losses), append(losses, loss)
			}
			losses[at].Columns = append(losses[at].Columns, g.columns...)
		}
	}
	return r.compose(here, e), losses
}

// compare is positive if a's value is the one that the method wants. A null loses.
func compare(a, b lcr.Row, column int, m Method) (order int) {
	x, y := &a.Batch.Columns[column], &b.Batch.Columns[column]
	switch {
	case x.IsNull(a.At) && y.IsNull(b.At):
		return 0
	case x.IsNull(a.At):
		return -1
	case y.IsNull(b.At):
		return 1
	case x.Type == sdo.Real:
		order = cmp.Compare(x.Reals[a.At], y.Reals[b.At])
	case x.Type == sdo.Decimal:
		order = sdo.CompareDecimals(x.BytesAt(a.At), y.BytesAt(b.At))
	case x.Type.InInts():
		order = cmp.Compare(x.Ints[a.At], y.Ints[b.At])
	default:
		order = bytes.Compare(x.BytesAt(a.At), y.BytesAt(b.At))
	}
	if m == Minimum {
		return -order
	}
	return order
}

// Adopt returns a feature with the values that an edit leaves, whatever it had.
func (r *Resolver) Adopt(present lcr.Row, e Edit) lcr.Row {
	if !present.Exists() || !e.New.Exists() {
		return e.New
	}
	for i := range r.take {
		r.take[i] = theirs
		if e.lacks(i) {
			r.take[i] = mine
		}
	}
	return r.compose(present, &e)
}

// compose returns the row that r.take describes.
func (r *Resolver) compose(here lcr.Row, e *Edit) lcr.Row {
	same := true
	for i := 1; same && i < len(r.take); i++ {
		same = r.take[i] == theirs || r.take[i] == mine && here.Same(e.New, i)
	}
	if same {
		return e.New
	}
	for i, take := range r.take {
		switch c, a, b := &r.rows.Columns[i], &here.Batch.Columns[i], &e.New.Batch.Columns[i]; {
		case take == mine:
			c.AppendFrom(a, here.At)
		case take == theirs:
			c.AppendFrom(b, e.New.At)
		case c.Type == sdo.Decimal:
			appendSum(c, a.BytesAt(here.At), b.BytesAt(e.New.At), e.Old.Batch.Columns[i].BytesAt(e.Old.At))
		case c.Type == sdo.Real:
			c.AppendReal(a.Reals[here.At] + (b.Reals[e.New.At] - e.Old.Batch.Columns[i].Reals[e.Old.At]))
		default:
			c.AppendInt(a.Ints[here.At] + b.Ints[e.New.At] - e.Old.Batch.Columns[i].Ints[e.Old.At])
		}
	}
	return lcr.Last(r.rows)
}

// appendSum adds a decimal with an edit's difference. What overflows is NaN, at every site.
func appendSum(c *sdo.Column, here, after, before []byte) {
	var sum, term numeric.Number
	sum.Set(here).Add(term.Set(after))
	sum.Subtract(term.Set(before))
	text, err := sum.Append(nil)
	if err != nil {
		text = []byte("NaN")
	}
	c.AppendBytes(text)
}

// Repeats reports whether going from before to after is the same edit as e: it
// writes the same columns, from and to the same values.
func (r *Resolver) Repeats(e Edit, before, after lcr.Row) bool {
	if before.Exists() != e.Old.Exists() || after.Exists() != e.New.Exists() {
		return false
	}
	if !before.Exists() || !after.Exists() {
		return e.Lacks == nil && before.Equal(e.Old) && after.Equal(e.New)
	}
	for _, g := range r.groups {
		if e.writes(g.columns) && (slices.ContainsFunc(g.columns, e.lacks) || e.differ(before, e.Old, g.columns) ||
			e.differ(after, e.New, g.columns)) {
			return false
		}
	}
	return true
}
