package control

import (
	"strings"
	"testing"
	"time"

	"cartouche/nls"
	"cartouche/sdo"
)

// offlinePlan returns a plan that is never held against a store.
func offlinePlan(s *script) *plan {
	p := &plan{script: s, job: &Job{}, locale: nls.Default(), now: time.Now(), lessons: newLessons(), charset: charset{unit: 1}}
	if s.charset != "" {
		p.charset, _ = newCharset(s.charset, s.bigEndian)
	}
	return p
}

// readChunk returns all the records of some data, up to any fault in it.
func readChunk(t *testing.T, p *plan, data string) *chunk {
	k := &chunk{leads: true}
	var f framing
	if len(p.inputs) > 0 {
		f = p.inputs[0].framing
	}
	reader, err := newReader(strings.NewReader(data), f, p.script, p.charset)
	for more := err == nil; more && err == nil; more, err = reader.read(&k.records) {
		k.charset = reader.charset
	}
	if err == nil && !strings.HasPrefix(data, reader.mark+string(k.raw)) && f.digits == 0 {
		t.Fatalf("the records %q are not the start of %q", k.raw, data)
	}
	for _, c := range p.clauses {
		k.orders = append(k.orders, c.order)
	}
	return k
}

func work(w *worker, k *chunk) {
	k.before, k.after = make(chan int64, 1), make(chan int64, 1)
	k.before <- 0
	w.work(k)
}

var fuzzScripts = []string{
	"OPTIONS (SKIP=1) LOAD DATA INTO TABLE t WHEN a != 'x' " + quoted + `TRAILING NULLCOLS (a, lon DECIMAL EXTERNAL, lat ":lat / 2", d DATE "YYYY-MM-DD" NULLIF d = BLANKS)`,
	"LOAD CONTINUEIF NEXT (1:1) = '#' INTO TABLE t " + objectFields,
	`LOAD INFILE a "var 2" INTO TABLE t (a VARCHARC(1), b POSITION(*+1) INTEGER(2), c ZONED(2,1), d DECIMAL(3), e VARCHAR, n SEQUENCE(1, 2))`,
	"LOAD CHARACTERSET UTF16 CONCATENATE 2 INTO TABLE t (a POSITION(1:3), b POSITION(2) TERMINATED BY WHITESPACE DEFAULTIF (4) = X'41')",
	"LOAD CHARACTERSET JA16SJIS CONTINUEIF LAST = ',' INTO TABLE t FIELDS CSV (n FILLER, v VARRAY COUNT(n) (e), wkt)",
	"LOAD INTO TABLE t_sdogeom" + blanks + "(sdo_gid, sdo_etype, sdo_x1, sdo_y1) INTO TABLE t_sdodim" + blanks + "(sdo_dimnum POSITION(1), sdo_lb, sdo_ub)",
	"LOAD INTO TABLE t " + commas + `(w BOUNDFILLER, g EXPRESSION "sdo_geometry(2003, 8307, null, sdo_elem_info_array(1, 1003, :w), sdo_ordinate_array(0, 0, 1, 1))")`,
}

var fuzzData = []string{"a,\"1\",2,2020-01-02\n", " 2003||1|1005|2|1|2|1|3|2|2|/\n#-1|0|1|0|0|1|-1|0|/x\n", "122ab.\x01\x0212\x12\x3c\x00\x00",
	"a\x00b\x00\n\x00", "1,\"x\ny\",POINT(1 2)\n", "1 1 2 3\n", "3\n"}

// fuzzLoad runs a script on data as far as the store, and checks that the rows add up.
func fuzzLoad(t *testing.T, source, data string) {
	s, err := parse("fuzz.ctl", source, nls.Default())
	if err != nil || strings.Contains(strings.ToLower(source), "lobfile") { // which would read this machine's files
		return
	}
	p := offlinePlan(s)
	if p.compile() != nil || s.attempt(func() {
		for _, target := range p.targets {
			target.define(p)
		}
	}) != nil {
		return
	}
	k := readChunk(t, p, data)
	work(p.newWorker(), k)
	if err := p.rejectRepeats(t.Context(), k); err != nil {
		t.Fatal(err)
	}
	for _, y := range k.yields {
		for i := range y.rows.Columns {
			if c := &y.rows.Columns[i]; c.Len() != len(y.origins) {
				t.Fatalf("column %d has %d of %d rows", i, c.Len(), len(y.origins))
			}
		}
	}
	for _, target := range p.targets {
		rows := p.gather(target, k, len(k.spans))
		for i := 0; i < rows.Len() && target.schema.Geometry() >= 0; i++ {
			g := rows.Columns[target.schema.Geometry()].Shapes.At(i)
			if _, err := new(sdo.Geometry).ReadWKB(g.AppendWKB(nil)); !g.IsNull() && err != nil {
				t.Fatalf("the geometry %v is malformed: %v", g.Elements, err)
			}
		}
	}
}

func FuzzScript(f *testing.F) {
	for i, source := range fuzzScripts {
		f.Add(source, fuzzData[i])
	}
	f.Fuzz(fuzzLoad)
}

func FuzzData(f *testing.F) {
	for i, data := range fuzzData {
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, i uint8, data string) { fuzzLoad(t, fuzzScripts[int(i)%len(fuzzScripts)], data) })
}

func FuzzObject(f *testing.F) {
	f.Add(uint16(2003), []byte{1, 4, 2, 1, 2, 1, 3, 2, 2}, []byte{0, 0, 2, 0, 1, 1, 0, 0})
	f.Add(uint16(3004), []byte{1, 1, 1, 4, 3, 3, 10, 6, 4}, []byte{1, 2, 3, 0, 0, 0, 5, 5, 5, 8, 7, 0, 10, 9, 0, 8, 11, 0})
	f.Fuzz(func(t *testing.T, gtype uint16, info, ordinates []byte) {
		o := object{gtype: float64(gtype)}
		for i, v := range info {
			if o.info = append(o.info, float64(v)); i%3 == 1 {
				o.info[i] = [...]float64{0, 1, 2, 3, 4, 5, 1003, 2003, 1005, 2005}[v%10]
			}
		}
		for _, v := range ordinates {
			o.ordinates = append(o.ordinates, float64(v))
		}
		g, err := new(builder).build(o)
		if err != nil || g.IsNull() {
			return
		}
		var back sdo.Geometry
		if _, err := back.ReadWKB(g.AppendWKB(nil)); err != nil || back.String() != g.String() {
			t.Fatalf("%v came back as %v, %v", g, back, err)
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add("scott/tiger a.ctl,log = 'a b' silent=(all, header) skip=1")
	f.Fuzz(func(t *testing.T, line string) {
		if p, _, err := parseWords(splitOutsideQuotes(line, whitespace)); err == nil && limit(p.Skip, 0) < 0 {
			t.Fatalf("skip is %d", *p.Skip)
		}
	})
}
