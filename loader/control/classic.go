package control

import (
	"cmp"
	"errors"
	"fmt"

	"cartouche/crs"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/sdo"
)

// The places of the columns of _sdolayer.
const (
	ordcntColumn = iota
	levelColumn
	numtilesColumn
	maxlevelColumn
	coordsysColumn
)

func settingsFields() []sdo.Field {
	return []sdo.Field{{Name: "sdo_ordcnt", Type: sdo.Integer}, {Name: "sdo_level", Type: sdo.Integer},
		{Name: "sdo_numtiles", Type: sdo.Integer}, {Name: "sdo_maxlevel", Type: sdo.Integer}, {Name: "sdo_coordsys"}}
}

// The places of the columns of _sdodim.
const (
	dimnumColumn = iota
	lowColumn
	highColumn
	toleranceColumn
	dimnameColumn
)

func axesFields() []sdo.Field {
	return []sdo.Field{{Name: "sdo_dimnum", Type: sdo.Integer}, {Name: "sdo_lb", Type: sdo.Real},
		{Name: "sdo_ub", Type: sdo.Real}, {Name: "sdo_tolerance", Type: sdo.Real}, {Name: "sdo_dimname"}}
}

var errNull = errors.New("ORA-01400: the column cannot be NULL")

// vetClassic rejects the rows that break a rule of Oracle's own columns.
func (s *stage) vetClassic() {
	t, c := s.target, s.rows.Columns
	reject := func(column, row int, err error) { s.rejecter(t.schema.Fields[column].Name)(row, err) }
	within := func(column int, low, high int64, required bool) {
		for row, v := range c[column].Ints {
			if null := c[column].IsNull(row); null && required {
				reject(column, row, errNull)
			} else if !null && (v < low || v > high) {
				reject(column, row, fmt.Errorf("%d is not from %d to %d", v, low, high))
			}
		}
	}
	if t.gid >= 0 {
		within(t.gid, 0, layer.MaxGID-1, true)
	}
	switch t.role {
	case settingsRole:
		within(ordcntColumn, 2, layer.MaxClassicOrdinates, false)
		within(levelColumn, 0, 64, false)
	case axesRole:
		within(dimnumColumn, 1, 4, true)
		for row := range s.origins {
			low, high := &c[lowColumn], &c[highColumn]
			if low.IsNull(row) != high.IsNull(row) || !low.IsNull(row) && low.Reals[row] >= high.Reals[row] {
				reject(lowColumn, row, errors.New("SDO_LB must be below SDO_UB"))
			}
			if !c[toleranceColumn].IsNull(row) && c[toleranceColumn].Reals[row] <= 0 {
				reject(toleranceColumn, row, errors.New("the tolerance must be above zero"))
			}
		}
	case classicRole:
		for column := sdo.ClassicESeq; column < sdo.ClassicX1; column++ {
			within(column, 0, 1<<31-1, true)
		}
		for x := sdo.ClassicX1; x < sdo.ClassicX1+t.ordinates; x += 2 {
			s.vetPair(x)
		}
	}
}

// vetPair checks one pair of ordinate columns.
func (s *stage) vetPair(column int) {
	t, x, y := s.target, &s.rows.Columns[column], &s.rows.Columns[column+1]
	reject, points := s.rejecter(t.schema.Fields[column].Name), sdo.Column{Type: sdo.Shape}
	for row := range s.origins {
		if x.IsNull(row) != y.IsNull(row) {
			reject(row, errHalfPoint)
		}
		if t.system != nil {
			points.Shapes.AppendPoint(sdo.Point{X: x.Reals[row], Y: y.Reals[row]})
		}
	}
	loader.Vet([]sdo.Field{{Type: sdo.Shape}}, t.system, &sdo.Batch{Columns: []sdo.Column{points}}, reject)
}

// readSettings takes in rows of _sdolayer or _sdodim. A later row beats an earlier.
func (p *plan) readSettings(t *target, rows *sdo.Batch, into *layer.Settings) {
	c := rows.Columns
	for row := range rows.Len() {
		if t.role == axesRole {
			d := layer.Dimension{Name: string(c[dimnameColumn].BytesAt(row)),
				Axis: index.Axis{Low: c[lowColumn].Reals[row], High: c[highColumn].Reals[row],
					Tolerance: c[toleranceColumn].Reals[row]}}
			switch c[dimnumColumn].Ints[row] {
			case 1:
				into.X = d
			case 2:
				into.Y = d
			default:
				p.note(fmt.Sprintf("tiles have two axes, so the rows of %s past SDO_DIMNUM 2 are not kept", t.table))
			}
			continue
		}
		into.Ordinates, into.Level = int(c[ordcntColumn].Ints[row]), int(min(c[levelColumn].Ints[row], index.Depth))
		if !c[numtilesColumn].IsNull(row) || !c[maxlevelColumn].IsNull(row) {
			p.note("SDO_NUMTILES and SDO_MAXLEVEL are not kept: SDO_LEVEL alone sets the size of tiles")
		}
		if label := cmp.Or(p.job.CRS, string(c[coordsysColumn].BytesAt(row))); label != "" {
			into.CRS = p.readSystem(label)
		}
	}
}

// readSystem returns the coordinate system that SDO_COORDSYS names, or "".
func (p *plan) readSystem(label string) string {
	if srid, ok := parseInt(trimSpace([]byte(label))); ok {
		label = fmt.Sprint("EPSG:", epsgOf(srid))
	}
	system, err := crs.Parse(label)
	if err != nil {
		p.note(fmt.Sprintf(
			"SDO_COORDSYS %.80q names no coordinate system that is known, so it is not kept: write it as EPSG:n", label))
		return ""
	}
	return system.String()
}
