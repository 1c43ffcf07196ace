package control

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"cartouche/expr"
	"cartouche/nls"
	"cartouche/sdo"
)

// outcome is what one clause makes of one record.
type outcome uint8

const (
	loaded outcome = iota
	rejected
	unmatched // WHEN is false
	allNull
	outcomes
)

// rejection is why a record goes into no table.
type rejection struct {
	table, column string
	err           error
}

// chunk is some records on their way through a worker.
type chunk struct {
	records
	// first is the number of the first record, as RECNUM has it.
	first int64
	// leads says that no chunk comes before it.
	leads bool
	// orders has each clause's order of fields.
	orders  [][]int
	charset charset
	done    float64
	// Each chunk tells the next how many records have advanced the sequences.
	before, after chan int64

	rejections []*rejection // by record
	yields     []yield      // by clause
	lessons    lessons
	// curved and swallowed are for the log: see builder and cutter.
	curved, swallowed bool
}

// yield is what one clause makes of a chunk.
type yield struct {
	outcomes []outcome // by record
	// rows has the records listed in origins, even if they are rejected.
	rows    *sdo.Batch
	origins []int32
}

// discards reports whether no clause has any use for a record.
func (k *chunk) discards(record int) bool {
	for i := range k.yields {
		if k.yields[i].outcomes[record] <= rejected {
			return false
		}
	}
	return true
}

// worker turns chunks into rows, in memory that it uses again.
type worker struct {
	*chunk
	cutter  cutter
	builder builder
	stages  []*stage
	// ranks has, for each record, how many before it advanced the sequences.
	ranks []int64
}

// stage is a worker's state for one clause.
type stage struct {
	*clause
	*yield
	worker *worker
	// cuts are the slots' values in the record in hand. nulled and zeroed mark
	// those that NULLIF and DEFAULTIF set.
	cuts           [][]byte
	nulled, zeroed []bool
	// inputs has a column for each slot. That of an array holds its elements, and
	// ends says where each row's end.
	inputs     *sdo.Batch
	ends       [][]int
	evaluators map[*expr.Expr]*expr.Evaluator
	numbers    *nls.NumberFormat // nil if a point is the decimal mark
	digits     []byte            // of the last exact number
	spelled    []byte            // for a value on its way from one type to another
}

var errEncoding = errors.New(
	"the text is not UTF-8, or a position splits a character: name the file's character set with CHARACTERSET")

func (p *plan) newWorker() *worker {
	w := &worker{cutter: cutter{characters: p.lengths != "byte" && (p.lengths != "" || p.charset.unit == 2)}}
	for _, c := range p.clauses {
		n := len(c.slots)
		s := &stage{clause: c, worker: w, cuts: make([][]byte, n), nulled: make([]bool, n), zeroed: make([]bool, n),
			ends:   make([][]int, n),
			inputs: &sdo.Batch{Columns: make([]sdo.Column, n)}, evaluators: map[*expr.Expr]*expr.Evaluator{}}
		for i, slot := range c.slots {
			s.inputs.Columns[i].Type = slot.inputType()
		}
		if p.locale.DecimalMark() != '.' {
			s.numbers, _ = p.locale.NumberFormat("") // the empty model cannot fail
		}
		w.stages = append(w.stages, s)
	}
	return w
}

func (w *worker) work(k *chunk) {
	defer close(k.after) // so that not even a panic leaves the next chunk waiting
	n := len(k.spans)
	w.chunk, w.cutter.byteCounter = k, k.charset.byteCounter()
	k.rejections, k.yields, k.lessons = make([]*rejection, n), make([]yield, len(w.stages)), newLessons()
	for i, s := range w.stages {
		s.yield = &k.yields[i]
		s.outcomes, s.origins = make([]outcome, n), make([]int32, 0, n)
		s.inputs.Reset()
		for slot := range s.ends {
			s.ends[slot] = s.ends[slot][:0]
		}
	}
	advanced := int64(0)
	w.ranks = w.ranks[:0]
	for record := range n {
		w.cutter.reset(k.textAt(record))
		for i, s := range w.stages {
			s.outcomes[record] = s.read(record, k.orders[i])
		}
		w.ranks = append(w.ranks, advanced)
		if !k.discards(record) {
			advanced++
		}
	}
	base := <-k.before
	k.after <- base + advanced
	for _, s := range w.stages {
		s.generate(base)
		s.makeRows()
	}
	k.curved, k.swallowed = w.builder.curved, w.cutter.swallowed
}

// refuse rejects a record, unless it is already.
func (s *stage) refuse(record int, column string, err error) outcome {
	if s.worker.rejections[record] == nil {
		s.worker.rejections[record] = &rejection{s.name, column, err}
	}
	return rejected
}

// read cuts the clause's fields from the record, and adds a row of inputs if the
// clause takes it.
func (s *stage) read(record int, order []int) outcome {
	if err := s.worker.spans[record].fault; err != nil {
		return s.refuse(record, "", err)
	}
	culprit, err := s.cut(order)
	// A record of another layout may fail to be cut, and is still not this table's.
	for i := range s.when {
		t := &s.when[i]
		if unknown := err != nil && t.field >= 0 && s.cuts[t.field] == nil; !unknown && !s.passes(t) {
			s.dropElements()
			return unmatched
		}
	}
	if err == nil && !s.applyDefaults() {
		s.dropElements()
		return allNull
	}
	if err != nil {
		s.dropElements()
		return s.refuse(record, culprit, err)
	}
	s.origins = append(s.origins, int32(record))
	for i, slot := range s.slots {
		if slot.used || slot.form == arrayForm {
			if err := s.keep(i); err != nil {
				s.refuse(record, slot.name, err)
			}
		}
	}
	return loaded
}

// cut fills s.cuts, and returns the first fault. What it cannot cut is nil.
func (s *stage) cut(order []int) (culprit string, fault error) {
	c := &s.worker.cutter
	clear(s.cuts)
	for _, i := range order {
		if i < 0 {
			_, _ = c.value(s.unlisted) // a fault here shows in the next field
			continue
		}
		slot := s.slots[i]
		var value []byte
		var err error
		switch found := c.seek(slot.position); {
		case !found && slot.position.start == 0 && !s.trailingNulls:
			err = errMissing
		case !found:
		case slot.form == arrayForm:
			value, err = s.cutArray(i)
		default:
			value, err = c.value(&slot.field)
		}
		if err != nil && fault == nil {
			culprit, fault = slot.name, err
		}
		s.cuts[i] = value
		if err == nil && len(value) == 0 {
			s.cuts[i] = []byte{}
		}
	}
	return culprit, fault
}

// cutArray adds an array's elements to its column, and returns the part of the
// record that they were in.
func (s *stage) cutArray(i int) ([]byte, error) {
	slot, c, elements := s.slots[i], &s.worker.cutter, &s.inputs.Columns[i]
	count, start, before := int64(-1), c.pos, elements.Len()
	if slot.from >= 0 || slot.constant != "" {
		text, ok := trimSpace(s.source(slot)), true
		count = 0
		if len(text) > 0 {
			count, ok = parseInt(text)
		}
		if !ok || count < 0 {
			return nil, fmt.Errorf("%.40q is not a number of elements", text)
		}
	}
	if err := c.array(&slot.field, count, elements.AppendBytes); err != nil || elements.Len() == before {
		return nil, err
	}
	return c.record[start:c.pos], nil
}

// source returns an array's count or a file's name.
func (s *stage) source(of *slot) []byte {
	if of.from < 0 {
		return []byte(of.constant)
	}
	return s.text(of.from)
}

func (s *stage) text(slot int) []byte {
	if s.slots[slot].form == constantForm {
		return s.slots[slot].constantBytes
	}
	return s.cuts[slot]
}

// dropElements forgets what the arrays of the record in hand have added.
func (s *stage) dropElements() {
	for i, slot := range s.slots {
		if slot.form == arrayForm {
			s.truncate(i)
		}
	}
}

func (s *stage) truncate(array int) {
	c, n := &s.inputs.Columns[array], 0
	if ends := s.ends[array]; len(ends) > 0 {
		n = ends[len(ends)-1]
	}
	c.Ends = c.Ends[:n]
	if n == 0 {
		c.Bytes = c.Bytes[:0]
	} else {
		c.Bytes = c.Bytes[:c.Ends[n-1]]
	}
}

// passes is false for a null, whatever the operator.
func (s *stage) passes(t *test) bool {
	var text []byte
	if c := &s.worker.cutter; t.field >= 0 {
		text = s.text(t.field)
	} else {
		from, to := c.byteCounter.part(c.record, t)
		text = c.record[from:to]
	}
	return len(text) > 0 && t.matches(text)
}

func (s *stage) holds(tests condition) bool {
	for i := range tests {
		if !s.passes(&tests[i]) {
			return false
		}
	}
	return len(tests) > 0
}

var zero = []byte("0")

// applyDefaults applies NULLIF and DEFAULTIF, whose conditions all see the fields
// as they were cut. It reports whether the record gives the row any value.
func (s *stage) applyDefaults() bool {
	if s.conditional {
		clear(s.nulled)
		for i, slot := range s.slots {
			nulls := s.holds(slot.nullIf)
			defaults := !nulls && (len(s.cuts[i]) > 0 || !slot.form.reads()) && s.holds(slot.defaultIf)
			s.zeroed[i] = defaults && slot.typ.IsNumber()
			if nulls || defaults && !s.zeroed[i] {
				for member := i; member < slot.end; member++ {
					s.nulled[member] = true
				}
			}
		}
		for i := range s.slots {
			if s.nulled[i] {
				s.cuts[i] = nil
			} else if s.zeroed[i] {
				s.cuts[i] = zero
			}
		}
	}
	reads := false
	for _, i := range s.order {
		slot := s.slots[i]
		if slot.filler && !slot.bound && !slot.namesFile {
			continue
		}
		reads = true
		if len(s.cuts[i]) > 0 && (slot.typ == sdo.Text || slot.typ == sdo.Binary || len(trimSpace(s.cuts[i])) > 0) {
			return true
		}
	}
	return !reads
}

// keep adds the slot's value in the record in hand to its column.
func (s *stage) keep(i int) (err error) {
	slot, c, value := s.slots[i], &s.inputs.Columns[i], s.cuts[i]
	switch slot.form {
	case recnumForm, sysdateForm, sequenceForm:
		return nil
	case arrayForm:
		if s.nulled[i] {
			s.truncate(i)
		}
		s.ends[i] = append(s.ends[i], c.Len())
		return nil
	case constantForm, fileForm:
		value = slot.constantBytes
		if s.nulled[i] {
			value = nil
		} else if slot.form == fileForm {
			value, err = readValue(string(trimSpace(s.source(slot))), slot.charset)
		}
	}
	// A file that is only stored may prove to be binary.
	if c.Type == sdo.Text && (slot.form != fileForm || slot.sql != "" || slot.bound) && !utf8.Valid(value) {
		value, err = nil, errEncoding
	}
	if len(value) == 0 || slot.typ != sdo.Text && slot.typ != sdo.Binary && len(trimSpace(value)) == 0 {
		c.AppendNull()
	} else {
		c.AppendBytes(value)
	}
	return err
}

// generate fills the columns that count records. So many came before the chunk.
func (s *stage) generate(advanced int64) {
	for i, slot := range s.slots {
		if !slot.used || slot.form < recnumForm {
			continue
		}
		c, now := &s.inputs.Columns[i], sdo.Timestamp.FromTime(s.plan.now)
		for _, record := range s.origins {
			switch slot.form {
			case recnumForm:
				c.AppendInt(s.worker.first + int64(record))
			case sysdateForm:
				c.AppendInt(now)
			default:
				c.AppendInt(slot.first + slot.step*(advanced+s.worker.ranks[record]))
			}
		}
	}
}
