package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/markup"
	"cartouche/format/internal/sheet"
)

// readMerges reads what follows a sheet's rows, with the scanner inside its root.
func readMerges(s *markup.Scanner) (merges []sheet.Merge) {
	for s.Child() {
		if string(s.Name()) != "mergeCells" {
			s.Skip()
			continue
		}
		for ; s.Child(); s.Skip() {
			first, last, _ := bytes.Cut(bytes.ReplaceAll(s.Attribute("ref"), []byte("$"), nil), []byte(":"))
			m := sheet.Merge{Top: rowOf(first), Bottom: rowOf(last), Left: columnOf(first), Right: columnOf(last)}
			if 0 < m.Top && m.Top <= m.Bottom && 0 <= m.Left && m.Left <= m.Right && m.Right < maxColumns {
				merges = append(merges, m)
			}
		}
	}
	return merges
}

func rowOf(reference []byte) int64 {
	return int64(number(bytes.TrimLeftFunc(reference, func(r rune) bool { return r >= 'A' })))
}

// tallCell is a value that is merged down several records.
type tallCell struct {
	sheet.Merge
	value sheet.Cell
}

// tallCells has those of each column that has any, from the top.
type tallCells [][]tallCell

// over returns the one of a column's tall cells that covers a row, or nil.
func over(column []tallCell, place int64) *tallCell {
	i, starts := slices.BinarySearchFunc(column, place, func(c tallCell, place int64) int {
		return cmp.Compare(c.Top, place)
	})
	if starts {
		return &column[i]
	} else if i > 0 && column[i-1].Bottom >= place {
		return &column[i-1]
	}
	return nil
}

// fill gives a row the values that are merged down into it.
func (t tallCells) fill(cells []sheet.Cell, place int64) []sheet.Cell {
	for _, column := range t {
		if c := over(column, place); c != nil && len(c.value.Text) > 0 {
			cells = append(cells, make([]sheet.Cell, max(0, c.Left+1-len(cells)))...)
			if len(cells[c.Left].Text) == 0 {
				cells[c.Left] = c.value
			}
		}
	}
	return cells
}

// findTallCells takes a pass over a sheet that has any, so that later ones can start anywhere.
func (s *source) findTallCells(ctx context.Context, merges []sheet.Merge, notices format.Notices) error {
	merges = slices.DeleteFunc(slices.Clone(merges), func(m sheet.Merge) bool {
		return m.Top == m.Bottom || m.Top <= s.table.HeaderPlace
	})
	if len(merges) == 0 {
		return nil
	}
	slices.SortFunc(merges, func(a, b sheet.Merge) int { return cmp.Or(a.Left-b.Left, cmp.Compare(a.Top, b.Top)) })
	for i, m := range merges {
		if i == 0 || m.Left != merges[i-1].Left {
			s.tall = append(s.tall, nil)
		}
		s.tall[len(s.tall)-1] = append(s.tall[len(s.tall)-1], tallCell{Merge: m})
	}
	notices.Notify(fmt.Sprintf("a cell that is merged down, as %s%d is, gives its value to each of its rows",
		lettersOf(merges[0].Left), merges[0].Top))
	return eachBlock(ctx, s, func(_ int, b *block, yield func(sheet.Row) error) error {
		for row := range s.rowsOf(b) {
			starts := slices.ContainsFunc(s.tall, func(column []tallCell) bool {
				c := over(column, row.Place)
				return c != nil && c.Top == row.Place
			})
			if starts {
				if err := yield(row.Clone()); err != nil {
					return err
				}
			}
		}
		return nil
	}, func(row sheet.Row) error {
		for _, column := range s.tall {
			if c := over(column, row.Place); c != nil && c.Top == row.Place && c.Left < len(row.Cells) {
				c.value = row.Cells[c.Left]
			}
		}
		return nil
	})
}
