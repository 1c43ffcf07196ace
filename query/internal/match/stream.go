package match

import (
	"context"
	"math"
	"slices"

	"cartouche/index"
	"cartouche/sdo"
)

// Stream matches probes that have no index, a batch at a time, for one goroutine.
type Stream struct {
	prober *prober
	blocks index.BlockMaker
	// found are the pairs so far, and sorted the same in the order of the rows.
	found, sorted pairs
	starts        []uint32
}

type pairs struct{ rows, targets []uint32 }

// Streams returns each worker's stream, for a Matcher that has no Probes.
func (m *Matcher) Streams() func(worker int) *Stream {
	m.start()
	streams := make([]*Stream, len(m.probers))
	return func(worker int) *Stream {
		if streams[worker] == nil {
			streams[worker] = &Stream{prober: m.prober(worker)}
		}
		return streams[worker]
	}
}

// mostSorted bounds the pairs that are kept to be put in order.
const mostSorted = 1 << 18

// Match passes on the pairs of a column's geometries, whose rows stand for slots. Unless there
// are very many, they come in the order of the rows.
func (s *Stream) Match(ctx context.Context, probes *sdo.Column, emit Emit) error {
	p := s.prober
	defer p.clock(&p.counts.Primary)()
	p.ctx, p.err = ctx, nil
	p.emit = func(rows, targets []uint32) error {
		s.found.rows, s.found.targets = append(s.found.rows, rows...), append(s.found.targets, targets...)
		if len(s.found.rows) < mostSorted {
			return nil
		}
		return s.flush(probes.Len(), emit)
	}
	p.block = s.blocks.Block(probes)
	p.from, p.to = 0, len(p.block.Tree[1])
	if p.everyPair {
		p.tryEveryPair()
	} else {
		p.searchBelow(len(p.block.Tree)-1, 0)
	}
	p.flush()
	if p.err != nil {
		return p.err
	}
	defer p.clock(nil)()
	return s.flush(probes.Len(), emit)
}

// flush passes on the pairs so far, sorted by their rows.
func (s *Stream) flush(rows int, emit Emit) error {
	n := len(s.found.rows)
	s.starts = append(s.starts[:0], make([]uint32, rows+1)...)
	for _, row := range s.found.rows {
		s.starts[row+1]++
	}
	for row := range rows {
		s.starts[row+1] += s.starts[row]
	}
	s.sorted.rows, s.sorted.targets = slices.Grow(s.sorted.rows[:0], n)[:n], slices.Grow(s.sorted.targets[:0], n)[:n]
	for i, row := range s.found.rows {
		s.sorted.rows[s.starts[row]], s.sorted.targets[s.starts[row]] = row, s.found.targets[i]
		s.starts[row]++
	}
	s.found.rows, s.found.targets = s.found.rows[:0], s.found.targets[:0]
	for from := 0; from < n; from += 2 * batchPairs {
		to := min(from+2*batchPairs, n)
		if err := emit(s.sorted.rows[from:to], s.sorted.targets[from:to]); err != nil {
			return err
		}
	}
	return nil
}

// searchBelow matches the rows below a node of a block whose geometries may lie far apart.
// Where the node has many more targets near it than rows, each child searches for itself.
func (p *prober) searchBelow(level, node int) {
	tree, most := p.block.Tree, 2<<(4*level)
	var rect index.Rect
	switch {
	case level > 0:
		rect = tree[level][node]
	case tree[0] != nil:
		rect, most = tree[0][node], math.MaxInt
	default:
		rect, most = index.PointRect(p.block.Shapes().XY[node]), math.MaxInt
	}
	if rect.IsEmpty() || !p.searchUpTo(rect, most) {
		return
	}
	switch {
	case level == 0:
		p.testRows(node, node+1, p.candidates(1))
	case len(p.entries) <= most:
		p.descend(level, node, p.candidates(level))
	default:
		children := p.block.Len
		if level > 1 {
			children = len(tree[level-1])
		}
		for child := node * index.Fanout; child < min((node+1)*index.Fanout, children) && p.err == nil; child++ {
			p.searchBelow(level-1, child)
		}
	}
}
