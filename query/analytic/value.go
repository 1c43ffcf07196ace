package analytic

import (
	"context"
	"errors"

	"cartouche/expr"
	"cartouche/sdo"
)

// settleShift settles lag and lead, whose arguments are a value, an offset and a default.
func settleShift(c *call) (err error) {
	c.Type = c.of[0].Settled()
	if len(c.of) > 1 {
		err = c.needInteger(1)
	}
	if len(c.of) > 2 && err == nil {
		if c.Type, err = expr.Common(c.of[0], c.of[2]); err != nil {
			return c.node.Errorf("%s: %w", c.node.Name, err)
		}
		c.cast(0, c.Type)
		c.cast(2, c.Type)
	}
	step := int64(1)
	if c.node.Name == "lag" {
		step = -1
	}
	c.New = func() Compute {
		var rows []uint32
		return func(_ context.Context, dst *sdo.Column, p *Partition) error {
			rows = rows[:0]
			for row := p.From; row < p.To; row++ {
				offset := int64(1)
				if len(p.Values) > 1 {
					offset = min(max(p.Values[1].Ints[row], -farthest), farthest)
				}
				switch other := int64(row) + step*offset; {
				case len(p.Values) > 1 && p.Values[1].IsNull(row):
					rows = append(rows, sdo.NoRow)
				case other >= int64(p.From) && other < int64(p.To):
					rows = append(rows, uint32(other))
				case len(p.Values) < 3:
					rows = append(rows, sdo.NoRow)
				default:
					dst.Pick(p.Values[0], rows)
					dst.AppendFrom(p.Values[2], row)
					rows = rows[:0]
				}
			}
			dst.Pick(p.Values[0], rows)
			return nil
		}
	}
	return err
}

var errNth = errors.New("the second argument of nth_value must be above zero")

// settleNth settles first_value, last_value and nth_value.
func settleNth(c *call) error {
	c.Type = c.of[0].Settled()
	if len(c.of) > 1 {
		if err := c.needInteger(1); err != nil {
			return err
		}
	}
	f, err := c.frame()
	c.New = func() Compute {
		var rows []uint32
		return func(_ context.Context, dst *sdo.Column, p *Partition) error {
			rows = rows[:0]
			for row, spans := range f.each(p) {
				nth := int64(1)
				switch {
				case c.node.Name == "last_value":
					nth = int64(spans.len())
				case len(c.of) == 1:
				case p.Values[1].IsNull(row):
					nth = 0
				case p.Values[1].Ints[row] <= 0:
					return errNth
				default:
					nth = p.Values[1].Ints[row]
				}
				rows = append(rows, spans.nth(nth))
			}
			dst.Pick(p.Values[0], rows)
			return nil
		}
	}
	return err
}
