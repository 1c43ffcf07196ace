package control

import (
	"fmt"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/layer"
	"cartouche/sdo"
)

const blanks = " FIELDS TERMINATED BY WHITESPACE TRAILING NULLCOLS "

func classic(mode string, pairs int, data string) string {
	fields := "sdo_gid, sdo_eseq, sdo_etype, sdo_seq"
	for i := range pairs {
		fields += fmt.Sprintf(", sdo_x%d, sdo_y%[1]d", i+1)
	}
	return inline("roads_sdogeom "+mode+blanks+"("+fields+")", data)
}

func attributes(mode, data string) string {
	return inline("roads "+mode+blanks+"(sdo_gid, name)", data)
}

// finds asks _sdoindex, and no pack, for the features near a box.
func (s *site) finds(box sdo.Box, want int) {
	s.T.Helper()
	s.ForgetPacks()
	s.Read(func(layers ...*layer.Layer) {
		view, origin, err := layers[0].View(s.T.Context(), sdo.Need{Boxes: []sdo.Box{box}})
		s.Check(err)
		same(s.T, origin, index.FromTiles)
		same(s.T, view.Len(), want)
	}, "roads")
}

func TestALayersTablesLoadInAnyOrder(t *testing.T) {
	steps := []string{
		inline("roads_sdolayer"+blanks+"(sdo_ordcnt, sdo_level, sdo_numtiles, sdo_coordsys)", "6 5 9 8307\n"),
		inline("ROADS_SDODIM"+blanks+"(sdo_dimnum, sdo_lb, sdo_ub, sdo_tolerance, sdo_dimname)", "2 0 64 .05 north\n1 -8 64 .005 east\n"),
		classic("", 3, "7 0 2 1 2 0 3 3\n5 0 1 0 50 50\n7 0 2 0 0 0 1 1 2 0\n"),
		attributes("", "9 none\n7 High\n5 Well\n"),
	}
	for _, order := range [][]int{{0, 1, 2, 3}, {3, 2, 1, 0}, {2, 0, 3, 1}, {1, 3, 0, 2}} {
		onEachStore(t, func(s *site) {
			for _, step := range order {
				same(s.T, s.load(steps[step]).Rejected, 0)
			}
			s.has("roads", "5|Well|POINT (50 50); 7|High|LINESTRING (0 0,1 1,2 0,3 3); 9|none|∅")
			same(s.T, fmt.Sprint(s.SQL("select * from roads_sdolayer")), "[[6 5 EPSG:4326]]")
			same(s.T, fmt.Sprint(s.SQL("select sdo_dimname from roads_sdodim where sdo_lb = -8 and sdo_ub = 64 and sdo_tolerance = 0.005")), "[[east]]")
			s.finds(sdo.Box{MinX: 49, MinY: 49, MaxX: 51, MaxY: 51}, 1)
		})
	}
}

func TestAModeConcernsOneTable(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.load(classic("", 2, "1 0 1 0 1 1\n2 0 1 0 2 2\n"))
		s.load(attributes("", "1 a\n2 b\n"))
		s.has("roads", "1|a|POINT (1 1); 2|b|POINT (2 2)")
		s.fails(classic("", 2, ""), "must be empty")
		s.fails(attributes("INSERT", ""), "must be empty")
		s.load(classic("REPLACE", 2, "2 0 1 0 5 5\n"))
		s.has("roads", "1|a|∅; 2|b|POINT (5 5)")
		s.load(attributes("TRUNCATE", "2 c\n"))
		s.has("roads", "2|c|POINT (5 5)")
		same(s.T, counts(s.load(attributes("APPEND", "2 again\n8 d\n8 again\n-1 e\n"))), [3]int64{1, 3, 0})
		s.load(classic("APPEND", 2, "20 0 1 0 900 900\n"))
		s.load(inline("roads APPEND"+blanks+"(name, x, y)", "new 7 7\n"))
		s.has("roads", "2|c|POINT (5 5); 8|d|∅; 20|∅|POINT (900 900); 21|new|POINT (7 7)")
		s.finds(sdo.Box{MinX: 899, MinY: 899, MaxX: 901, MaxY: 901}, 1)
		s.finds(sdo.Box{MinX: 0.9, MinY: 0.9, MaxX: 1.1, MaxY: 1.1}, 0)
	})
}

func TestAMendedRowCompletesItsGeometry(t *testing.T) {
	onEachStore(t, func(s *site) {
		job := classic("", 2, "1 0 2 0 0 0 1 0\n1 0 2 1 1 0 1 ?\n1 0 2 2 1 1 0 1\n1 0 2 2 9 9 9 9\n1 0 2 3 0\n")
		result := s.load(job)
		contains(s.T, fmt.Sprint(result.Rejects), "invalid number", "same SDO_GID, SDO_ESEQ and SDO_SEQ", "one coordinate")
		s.write("job.bad", strings.Replace(s.read("job.bad"), "?", "0.5", 1))
		same(s.T, counts(s.load(job, "data=job.bad")), [3]int64{1, 2, 0})
		s.has("roads", "1|LINESTRING (0 0,1 0,1 0.5,1 1,0 1)")
	})
}

func TestRowsWidenAndKeepExtraColumns(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.load(inline("roads_sdogeom"+blanks+"(sdo_gid, sdo_etype CONSTANT 1, sdo_x1, sdo_y1, surveyed INTEGER EXTERNAL)", "1 5 5 1999\n"))
		s.load(classic("APPEND", 32, "2 0 2 0"+strings.Repeat(" 1 2 3 4", 16)+"\n"))
		s.has("roads", "1|POINT (5 5); 2|LINESTRING ("+strings.Repeat("1 2,3 4,", 15)+"1 2,3 4)")
		same(s.T, s.SQL("select surveyed + 1 from roads_sdogeom where sdo_gid = 1")[0][0], "2000")
	})
}

func TestOneFileFillsSeveralTables(t *testing.T) {
	onEachStore(t, func(s *site) {
		result := s.load(`LOAD DATA INFILE * APPEND
			INTO TABLE roads_sdogeom WHEN kind = 'P' ` + commas + `(kind FILLER, sdo_gid, sdo_etype CONSTANT 1, sdo_x1, sdo_y1)
			INTO TABLE roads WHEN (1) = 'P' ` + commas + `(lanes INTEGER EXTERNAL, sdo_gid POSITION(3), x)
			INTO TABLE notes WHEN (1) = 'N' ` + commas + `(id EXPRESSION "s.nextval", note POSITION(3))
			INTO TABLE notes WHEN (1) = 'N' ` + commas + `(id EXPRESSION "s.nextval", note)
			INTO TABLE links WHEN (1) = 'N' (id EXPRESSION "s.currval", k POSITION(1))
			BEGINDATA
P,4,1,2,3
P,5,1,2,many
N,a,b
?
N,c,d
`)
		same(s.T, counts(result), [3]int64{8, 1, 1})
		s.has("roads", "4|3|1|POINT (1 2)")
		s.has("notes", "1|5|a; 2|6|b; 3|7|c; 4|8|d")
		s.has("links", "1|6|N; 2|8|N")
	})
}

func TestKeySet(t *testing.T) {
	var set keySet
	seen := map[key]bool{}
	for i := range int64(5000) {
		k := key{i / 400, i % 400}
		if i%7 == 0 {
			k = key{i * 31 % 14, i * 17 % 500}
		}
		if same(t, set.has(k), seen[k]); !seen[k] {
			set.add(k)
			seen[k] = true
		}
	}
}
