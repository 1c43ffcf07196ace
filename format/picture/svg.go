package picture

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"

	"cartouche/format/internal/markup"
	"cartouche/sdo"
)

// svg is a canvas of vectors. A run of marks in one style shares a group.
type svg struct {
	*bufio.Writer // it keeps the first error for Flush
	style         style
	line          []byte
}

type style struct {
	layout string // of the group's attributes
	colour colour
	amount float64
}

func newSVG(out io.Writer, p page) canvas {
	s := &svg{Writer: bufio.NewWriterSize(out, 64<<10)}
	fmt.Fprintf(s, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %.6g %.6g" `+
		`font-family="Go, Helvetica, Arial, sans-serif" stroke-linecap="round" stroke-linejoin="round"><g>`+"\n",
		p.pixelsWide, p.pixelsHigh, p.width, p.height)
	return s
}

func (s *svg) use(wanted style) {
	if wanted != s.style {
		s.style = wanted
		fmt.Fprintf(s, "</g><g "+wanted.layout+">\n", uint32(wanted.colour), wanted.amount)
	}
}

const (
	filled  = `fill="#%06x" fill-opacity="%.3g"`
	stroked = `fill="none" stroke="#%06x" stroke-width="%.3g"`
	written = `fill="#%06x" font-size="%.3g"`
)

func (s *svg) path(paths [][]sdo.Point) {
	s.line = append(s.line[:0], `<path d="`...)
	for _, path := range paths {
		lead := byte('M')
		for _, v := range path {
			s.line = strconv.AppendFloat(append(s.line, lead), math.Round(v.X*10)/10, 'f', -1, 64)
			s.line, lead = strconv.AppendFloat(append(s.line, ','), math.Round(v.Y*10)/10, 'f', -1, 64), ' '
		}
		if len(path) == 1 { // a round cap makes a dot of it
			s.line = append(s.line, "h0"...)
		}
	}
	s.line = append(s.line, "\"/>\n"...)
	_, _ = s.Write(s.line)
}

func (s *svg) fill(rings [][]sdo.Point, c colour, opacity float64) {
	s.use(style{filled, c, opacity})
	s.path(rings)
}

func (s *svg) stroke(paths [][]sdo.Point, c colour, width float64) {
	s.use(style{stroked, c, width})
	s.path(paths)
}

func (s *svg) dot(at sdo.Point, c colour, radius float64) { s.stroke([][]sdo.Point{{at}}, c, 2*radius) }

func (s *svg) text(at sdo.Point, text string, size float64, c colour) {
	s.use(style{written, c, size})
	escaped, _ := markup.Escape(nil, []byte(text))
	fmt.Fprintf(s, "<text x=\"%.1f\" y=\"%.1f\">%s</text>\n", at.X, at.Y, escaped)
}

func (s *svg) finish() error {
	_, _ = s.WriteString("</g></svg>\n")
	return s.Flush()
}
