package sheet

import (
	"bytes"
	"slices"
)

// Merge is a rectangle of a workbook's cells that shows as one. Its first cell has the value.
type Merge struct {
	Top, Bottom int64 // places of rows
	Left, Right int   // columns, from 0
}

// mostHeaderRows is how many rows a header may have.
const mostHeaderRows = 4

// stackHeader makes one row of a header that has several, held together by merged
// cells. In the result each column has all the labels above it, joined with "_", and
// in short only the lowest. It returns the sample as it is if there is no such header.
func stackHeader(sample []Row, merges []Merge) (joined, short []Row) {
	merges = slices.DeleteFunc(slices.Clone(merges), func(m Merge) bool { return m.Top > sample[len(sample)-1].Place })
	usual := usualWidth(sample)
	for first := 0; first < len(sample) && len(merges) > 0; first++ {
		end := first + 1
		for end < min(len(sample), first+mostHeaderRows) && goesOn(sample[first:end], sample[end], merges) {
			end++
		}
		long, lowest := joinLabels(sample[first:end], merges)
		if end > first+1 && !isTitle(long, usual) {
			return slices.Concat(sample[:first], []Row{long}, sample[end:]),
				slices.Concat(sample[:first], []Row{lowest}, sample[end:])
		} else if !isTitle(sample[first], usual) {
			break
		}
	}
	return sample, nil
}

// goesOn reports whether a row belongs to the header above it: a cell is merged down
// into it, or it has the members of groups and nothing under the other names.
func goesOn(header []Row, lower Row, merges []Merge) bool {
	upper := header[len(header)-1]
	var groups []Merge
	for _, m := range merges {
		if m.Top >= header[0].Place && m.Top <= upper.Place && m.Bottom >= lower.Place {
			return true
		}
		members := Row{Cells: lower.Cells[min(m.Left, len(lower.Cells)):min(m.Right+1, len(lower.Cells))]}
		if m.Top == upper.Place && len(at(upper.Cells, m.Left).Text) > 0 && members.filled() > 1 {
			groups = append(groups, m)
		}
	}
	if len(groups) == 0 || lower.Place != upper.Place+1 {
		return false
	}
	if isTitle := upper.filled() == 1 && (Row{Cells: lower.Cells[:groups[0].Left]}).filled() == 0; isTitle {
		return false
	}
	hasLoneName := false
	for i, c := range upper.Cells {
		if len(c.Text) == 0 || slices.ContainsFunc(groups, func(m Merge) bool { return m.Left == i }) {
			continue
		} else if len(at(lower.Cells, i).Text) > 0 {
			return false
		}
		hasLoneName = true
	}
	return hasLoneName || !lower.isTyped()
}

func joinLabels(header []Row, merges []Merge) (long, lowest Row) {
	width := 0
	for _, row := range header {
		width = max(width, len(row.Cells))
	}
	place := header[len(header)-1].Place
	long, lowest = Row{make([]Cell, width), place}, Row{make([]Cell, width), place}
	for _, row := range header {
		labels := make([]Cell, width)
		copy(labels, row.Cells)
		for _, m := range merges {
			for i := m.Left + 1; m.Top == row.Place && i <= min(m.Right, width-1); i++ {
				labels[i] = labels[m.Left]
			}
		}
		for i, label := range labels {
			text := bytes.TrimSpace(label.Text)
			if len(text) == 0 {
				continue
			}
			lowest.Cells[i] = Cell{text, Quoted}
			if above := long.Cells[i].Text; len(above) > 0 {
				text = slices.Concat(above, []byte("_"), text)
			}
			long.Cells[i] = Cell{text, Quoted}
		}
	}
	return long, lowest
}
