package analytic

import (
	"context"
	"errors"

	"cartouche/expr"
	"cartouche/sdo"
)

func settleRowNumber(c *call) error {
	return c.computes(integerType, func(_ context.Context, dst *sdo.Column, p *Partition) error {
		for row := range p.To - p.From {
			dst.AppendInt(int64(row + 1))
		}
		return nil
	})
}

// standing is where a run of peers is in a partition of some size: which run it is, and its rows.
type standing struct{ run, from, to, size int }

// ranks gives each function of a row's standing.
var ranks = map[string]struct {
	result sdo.Type
	of     func(s standing) float64
}{
	"rank":         {sdo.Integer, func(s standing) float64 { return float64(s.from + 1) }},
	"dense_rank":   {sdo.Integer, func(s standing) float64 { return float64(s.run + 1) }},
	"percent_rank": {sdo.Real, func(s standing) float64 { return float64(s.from) / float64(max(s.size-1, 1)) }},
	"cume_dist":    {sdo.Real, func(s standing) float64 { return float64(s.to) / float64(s.size) }},
}

func settleRank(c *call) error {
	rank := ranks[c.node.Name]
	c.NeedsPeers = true
	return c.computes(expr.Type{Type: rank.result}, func(_ context.Context, dst *sdo.Column, p *Partition) error {
		for run, to := range p.Peers[1:] {
			v := rank.of(standing{run, p.Peers[run] - p.From, to - p.From, p.To - p.From})
			for range to - p.Peers[run] {
				if rank.result == sdo.Real {
					dst.AppendReal(v)
				} else {
					dst.AppendInt(int64(v))
				}
			}
		}
		return nil
	})
}

var errNoTiles = errors.New("the argument of ntile must be above zero")

// settleTile deals the rows into runs, of which the first few have one more than the others.
func settleTile(c *call) error {
	if err := c.needInteger(0); err != nil {
		return err
	}
	return c.computes(int4Type, func(_ context.Context, dst *sdo.Column, p *Partition) error {
		size, tiles := int64(p.To-p.From), p.Values[0].Ints[p.From]
		if p.Values[0].IsNull(p.From) {
			dst.PadTo(p.To)
			return nil
		}
		if tiles <= 0 {
			return errNoTiles
		}
		for tile := range min(tiles, size) {
			for range (size + min(tiles, size) - 1 - tile) / min(tiles, size) {
				dst.AppendInt(tile + 1)
			}
		}
		return nil
	})
}
