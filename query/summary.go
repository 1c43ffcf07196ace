package query

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"cartouche/expr"
	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// summary is one item of a list such as "count,sum:injured".
type summary struct {
	sdo.Field
	function string
	// input is the place of the values among a stage's outputs, or -1 to count rows.
	input int
	of    sdo.Type
}

// compileSummaries reads a list of summaries, and adds their values to the outputs.
func (p *Plan) compileSummaries(list string, c *catalogue) (summaries []summary, err error) {
	item := ""
	for piece := range strings.SplitSeq(list, ",") {
		if item += piece; strings.Count(item, "(") > strings.Count(item, ")") || strings.Count(item, `"`)%2 == 1 {
			item += ","
			continue
		}
		s, err := p.compileSummary(strings.TrimSpace(item), c)
		if err != nil {
			return nil, fmt.Errorf("--summarize %s: %w", item, err)
		}
		summaries, item = append(summaries, s), ""
	}
	if item != "" {
		return nil, fmt.Errorf("--summarize %s: a bracket or quote is not closed", strings.TrimSuffix(item, ","))
	}
	return summaries, nil
}

func (p *Plan) compileSummary(item string, c *catalogue) (s summary, err error) {
	function, value, hasValue := strings.Cut(item, ":")
	if words := strings.Fields(item); len(words) > 2 && strings.EqualFold(words[0], "count") && strings.EqualFold(words[1], "as") {
		return summary{sdo.Field{Name: strings.Trim(strings.Join(words[2:], " "), `"`), Type: sdo.Integer}, "count", -1, 0}, nil
	}
	switch s.function = strings.ToLower(strings.TrimSpace(function)); {
	case s.function == "count" && !hasValue:
		return summary{sdo.Field{Name: "count", Type: sdo.Integer}, "count", -1, 0}, nil
	case !hasValue || s.function != "count" && s.function != "sum" && s.function != "mean" && s.function != "min" && s.function != "max":
		return s, errors.New("write count, or one of count, sum, mean, min and max with a column, as in sum:population")
	}
	fields, err := expr.CompileFields(value, p.selected.scope(c, p.base))
	if err != nil {
		return s, err
	}
	if len(fields) != 1 {
		return s, errors.New("a summary takes one column")
	}
	s.Name, s.of, s.input = fields[0].Name, fields[0].Expr.Type().Type, len(p.outputs)
	if renamed := strings.Contains(strings.ToLower(value), " as ") && s.Name != strings.TrimSpace(value); !renamed {
		s.Name = s.function + "_" + strings.TrimPrefix(s.Name, sidePrefixes[1])
	}
	if err := fields[0].Expr.Ordered(); err != nil && s.function != "count" {
		return s, err
	}
	p.outputs = append(p.outputs, fields[0].Expr)
	return s, s.settleType()
}

func (s *summary) settleType() error {
	switch number := s.of.IsNumber() || s.of == sdo.Boolean; {
	case s.function == "count":
		s.Type = sdo.Integer
	case s.of.IsGeometry():
		return fmt.Errorf("a geometry has no %s: use its length or area", s.function)
	case s.function == "min" || s.function == "max" || s.of == sdo.Decimal:
		s.Type = s.of
	case !number:
		return fmt.Errorf("a %s needs numbers, not %s: convert it with to_number or cast", s.function, s.of)
	case s.function == "mean" || s.of == sdo.Real:
		s.Type = sdo.Real
	default:
		s.Type = sdo.Integer
	}
	return nil
}

func (s *summary) addsDecimals() bool {
	return s.of == sdo.Decimal && (s.function == "sum" || s.function == "mean")
}

// appendSummaryFields appends the summaries' columns under names that are free.
func appendSummaryFields(fields []sdo.Field, summaries []summary) []sdo.Field {
	for _, s := range summaries {
		fields = appendUnique(fields, s.Field)
	}
	return fields
}

// total is a summary of the values of one group that are not null.
type total struct {
	n int64
	// An integer sum has 128 bits. A real one has its rounding errors added up apart.
	// A minimum or maximum is in low or real, or else in totals.texts.
	low, high  int64
	real, lost float64
}

// totals has each summary's total for each group.
type totals struct {
	summaries []summary
	groups    [][]total
	texts     [][][]byte
	// exact has the sums of decimals, and term is memory for what is added to one.
	exact [][]numeric.Number
	term  numeric.Number
}

func newTotals(summaries []summary, groups int) *totals {
	n := len(summaries)
	t := &totals{summaries: summaries, groups: make([][]total, n), texts: make([][][]byte, n), exact: make([][]numeric.Number, n)}
	t.grow(groups)
	return t
}

// grow makes room for more groups.
func (t *totals) grow(more int) {
	for i, s := range t.summaries {
		if s.input >= 0 {
			t.groups[i] = append(t.groups[i], make([]total, more)...)
		}
		if s.addsDecimals() {
			t.exact[i] = append(t.exact[i], make([]numeric.Number, more)...)
		} else if s.Type.InBytes() {
			t.texts[i] = append(t.texts[i], make([][]byte, more)...)
		}
	}
}

// add takes values, and the group of each. Sums of reals depend on their order.
func (t *totals) add(groups []uint32, values *sdo.Batch) {
	for i, s := range t.summaries {
		if s.input < 0 {
			continue
		}
		column, extreme, better := &values.Columns[s.input], s.function == "min" || s.function == "max", 1
		if s.function == "min" {
			better = -1
		}
		counting, integers, order := s.function == "count", s.of.InInts(), bytes.Compare
		if s.of == sdo.Decimal {
			order = sdo.CompareDecimals
		}
		for row, group := range groups {
			if column.IsNull(row) || s.of == sdo.Real && math.IsNaN(column.Reals[row]) {
				continue
			}
			sum := &t.groups[i][group]
			switch sum.n++; {
			case counting:
			case !extreme && integers:
				sum.addInt(column.Ints[row])
			case !extreme && s.of == sdo.Decimal:
				t.exact[i][group].Add(t.term.Set(column.BytesAt(row)))
			case !extreme:
				sum.addReal(column.Reals[row])
			case integers:
				if sum.n == 1 || cmp.Compare(column.Ints[row], sum.low) == better {
					sum.low = column.Ints[row]
				}
			case s.of == sdo.Real:
				if sum.n == 1 || cmp.Compare(column.Reals[row], sum.real) == better {
					sum.real = column.Reals[row]
				}
			case sum.n == 1 || order(column.BytesAt(row), t.texts[i][group]) == better:
				t.texts[i][group] = append(t.texts[i][group][:0], column.BytesAt(row)...)
			}
		}
	}
}

func (t *total) addInt(v int64) {
	low, carry := bits.Add64(uint64(t.low), uint64(v), 0)
	t.low, t.high = int64(low), t.high+v>>63+int64(carry)
}

// addReal is Knuth's error-free sum.
func (t *total) addReal(v float64) {
	sum := t.real + v
	part := sum - t.real
	t.real, t.lost = sum, t.lost+((t.real-(sum-part))+(v-part))
}

func (t *total) fits() bool { return t.high == t.low>>63 }

// sum returns the sum of values of a type, as a real.
func (t *total) sum(of sdo.Type) float64 {
	switch {
	case of == sdo.Real && math.IsNaN(t.lost): // the sum is infinite
		return t.real
	case of == sdo.Real:
		return t.real + t.lost
	case t.fits():
		return float64(t.low)
	}
	return math.Ldexp(float64(t.high), 64) + float64(uint64(t.low))
}

// appendRow adds the summaries of a group with some number of rows to columns.
// With no values a count or sum is zero, and the others are null.
func (t *totals) appendRow(columns []sdo.Column, group uint32, rows int64) error {
	for i, s := range t.summaries {
		column := &columns[i]
		if s.input < 0 {
			column.AppendInt(rows)
			continue
		}
		switch sum := &t.groups[i][group]; {
		case s.function == "count":
			column.AppendInt(sum.n)
		case s.addsDecimals() && (s.function == "sum" || sum.n > 0):
			if err := s.appendExact(column, &t.exact[i][group], sum.n); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		case s.function == "sum" && s.Type == sdo.Real:
			column.AppendReal(sum.sum(s.of))
		case s.function == "sum" && !sum.fits():
			return fmt.Errorf("%s is too large for an integer: sum it with cast(… as decimal)", s.Name)
		case s.function != "sum" && sum.n == 0:
			column.AppendNull()
		case s.function == "mean":
			column.AppendReal(sum.sum(s.of) / float64(sum.n))
		case s.Type.InInts():
			column.AppendInt(sum.low)
		case s.Type == sdo.Real:
			column.AppendReal(sum.real)
		default:
			column.AppendBytes(t.texts[i][group])
		}
	}
	return nil
}

// appendExact adds the sum of n decimals, or their mean, to a column.
func (s *summary) appendExact(column *sdo.Column, sum *numeric.Number, n int64) (err error) {
	if s.function == "mean" {
		mean := new(numeric.Number)
		mean.Add(sum)
		mean.Divide(new(numeric.Number).SetInt(n))
		sum = mean
	}
	column.Bytes, err = sum.Append(column.Bytes)
	column.EndValue()
	return err
}
