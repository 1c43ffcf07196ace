package control

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cartouche/nls"
)

func TestConditions(t *testing.T) {
	const three = commas + "TRAILING NULLCOLS (a, b, c)"
	runExamples(t, []example{
		{"WHEN pads", "", "WHEN a = 'x' AND (b <> 'y') " + three, "x  ,z\nx,y\nxx,z\n", "x  |z|∅"},
		{"null is never unequal", "", "WHEN b != 'y' " + three, "x,,c\nx,z\n", "x|z|∅"},
		{"positions", "", "WHEN (1:2) = 'ab' AND ((4) = X'63') AND (5:6 != BLANKS) " + three, "ab,cd\nab,c  \nab\n", "ab|cd|∅"},
		{"another layout", "", "WHEN (1) = 'D' " + commas + "(k FILLER, a, b)", "H\nD,1,2\nD,1\n", "1|2 ! not found"},
		{"NULLIF", "", commas + "(a NULLIF b = '-', b NULLIF a = 'x', c NULLIF c = BLANKS, d)", "x,-,  ,1\ny,z,\t,2\n", "∅|∅|∅|1; y|z|\t|2"},
		{"NULLIF of the table", "", commas + "NULLIF = 'NA' (a, b INTEGER EXTERNAL, c NO NULLIF)", "NA,NA,NA\n", "∅|∅|NA"},
		{"DEFAULTIF", "", commas + "(a INTEGER EXTERNAL DEFAULTIF a = '?', b DEFAULTIF b = '?', c DECIMAL EXTERNAL DEFAULTIF a = '?', d)", "?,?,,x\n", "0|∅|∅|x"},
		{"NULLIF comes first", "", commas + "(a INTEGER EXTERNAL NULLIF b = 'x' DEFAULTIF b = 'x', b)", "1,x\n", "∅|x"},
	})
}

func TestValues(t *testing.T) {
	runExamples(t, []example{
		{"numbers", "", commas + "(a INTEGER EXTERNAL, b FLOAT EXTERNAL(9), c ZONED EXTERNAL, d)", " +7 ,-1e3,.5,x\n ,  ,,y\nNaN,1,1,z\n1,0x1p2,1,z\n1,1e999,1,z\n",
			"7|-1000|0.5|x; ∅|∅|∅|y ! ORA-01722 ! column b ! column b"},
		{"dates", "", commas + `(a DATE "YYYY-MM-DD\"T\"HH24:MI", b DATE, c TIMESTAMP(3) 'YYYYMMDD HH24MISS.FF', d TIMESTAMP WITH TIME ZONE "YYYY-MM-DD HH24 TZH:TZM")`,
			"2020-01-02T03:04,05-JUN-07,20200102 030405.25,2020-01-02 03 +02:00\n2020-13-01T00:00,,,,\n",
			"2020-01-02T03:04:00|2007-06-05T00:00:00|2020-01-02T03:04:05.25|2020-01-02T01:00:00Z ! column a"},
		{"mask of the table", "", commas + `DATE FORMAT "DD-Month-YYYY" (a DATE)`, "01-March-1999\n", "1999-03-01T00:00:00"},
		{"SQL, then the mask", "", commas + `(a DATE "YYYYMMDD" "nullif(:a, '0')", b)`, "0,x\n20010203,y\n", "∅|x; 2001-02-03T00:00:00|y"},
		{"generated", "", commas + "(a CONSTANT abc, b CONSTANT \"x y\", c CONSTANT -1.5, d RECNUM, e SEQUENCE(10, -2), f SEQUENCE, g)", "x\ny\n", "abc|x y|-1.5|1|10|1|x; abc|x y|-1.5|2|8|2|y"},
		{"binds see inputs", "", commas + `(a "upper(:b) || ':a'", b "lower(:A)", c BOUNDFILLER, d EXPRESSION ":c * 2", e FILLER)`, "X,y,4,\"\nX,y,four,.\n", "Y:a|x|8 ! column d"},
		{"SQL runs for null", "", commas + `TRAILING NULLCOLS (a, b "nvl(:b, 'none')", c INTEGER EXTERNAL "decode(:c, null, '0', :c)")`, "x\n", "x|none|0"},
		{"SQL sees NULLIF", "", commas + `(a NULLIF a = '-' "case when :a is null then 'no' else trim(:a) end", n RECNUM, b ":n + 1")`, "-,.\n y ,.\n", "no|1|2; y|2|3"},
		{"SQL over lines", "", commas + "(a \"ltrim(rtrim(\n:a), '0')\" -- a comment\n, \"Mixed Case\" \"to_char(:\\\"Mixed Case\\\" / 2, '0.00')\")", "007 ,3\n", "7| 1.50"},
		{"NEXTVAL", "", commas + `(a, id EXPRESSION "'k' || ids.NEXTVAL")`, "x\ny\n", "x|k1; y|k2"},
	})
}

func TestSysdate(t *testing.T) {
	s := embedded(t)
	s.load(inline(`t (a, b SYSDATE, c EXPRESSION "SYSDATE")`, "x\n"))
	row := s.SQL("select b, c from t")[0]
	at, err := time.ParseInLocation("2006-01-02T15:04:05", row[0], time.Local)
	if err != nil || time.Since(at).Abs() > time.Hour || row[0] != row[1] {
		t.Errorf("got %v, %v", row, err)
	}
}

func TestLocale(t *testing.T) {
	s := embedded(t)
	locale, err := nls.Default().With(nls.FromFlag, "NLS_LANG=GERMAN_GERMANY.WE8MSWIN1252")
	s.Check(err)
	_, err = s.try(inline("t WHEN c = '\xe4' FIELDS TERMINATED BY ';' (a DECIMAL EXTERNAL, b DATE, c)", "1,5;03.02.01;\xe4\n"), Job{Locale: locale})
	s.Check(err)
	s.has("t", "1|1.5|2001-02-03T00:00:00|ä")
}

func TestANewColumnSuitsTheWholeFile(t *testing.T) {
	onEachStore(t, func(s *site) {
		data := "bad,1,1\n" + strings.Repeat("1,2,3\n", 2*chunkRecords) + "1.5,123456789012345678901,9007199254740993\n"
		result := s.load(inline("t "+commas+"(a INTEGER EXTERNAL, b INTEGER EXTERNAL, c INTEGER EXTERNAL)", data))
		same(s.T, counts(result), [3]int64{2*chunkRecords + 1, 1, 0})
		same(s.T, s.layout("t"), "a:real b:decimal c:integer")
		same(s.T, fmt.Sprint(s.SQL("select a, b, c from t where a > 1")), "[[1.5 123456789012345678901 9007199254740993]]")
		same(s.T, s.read("job.bad"), "bad,1,1\n")
	})
}

func TestAnExistingColumnDecidesTheType(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.load(inline(`"Mixed" `+commas+`(n INTEGER EXTERNAL, "Day" DATE "YYYY", code, kept)`, "1,2000,a,k\n"))
		result := s.load(inline(`MIXED REPLACE `+commas+`(n, day, code INTEGER EXTERNAL, extra)`, "2.0,01-FEB-03,007,x\n3,2004-05-06 07:08:09,8,y\n2.5,,9,z\n4,soon,9,z\n"))
		same(s.T, s.layout("Mixed"), "n:integer Day:timestamp code:text kept:text extra:text")
		s.has("Mixed", "2|2|2003-02-01T00:00:00|007|∅|x; 3|3|2004-05-06T07:08:09|8|∅|y")
		contains(s.T, fmt.Sprint(result.Rejects), "not a whole number", "give the field a mask")
	})
}

func TestSequencesGoOnFromTheTable(t *testing.T) {
	onEachStore(t, func(s *site) {
		const table = `t APPEND (a, m SEQUENCE(MAX, 10), c SEQUENCE(COUNT), v EXPRESSION "s.nextval")`
		s.load(inline(table, "x\ny\n"))
		s.load(inline(table, "z\n"))
		s.has("t", "1|x|10|1|1; 2|y|20|2|2; 3|z|30|3|3")
	})
}

func TestSequencesCountAcrossChunks(t *testing.T) {
	s := embedded(t)
	const rounds = 3 * chunkRecords
	s.load("OPTIONS (ERRORS=-1, SILENT=ALL)" + inline("t WHEN a != '-' (a INTEGER EXTERNAL, s SEQUENCE(0), r RECNUM)", strings.Repeat("1\n-\nx\n", rounds)))
	same(t, s.SQL("select count(*) from t where s = 2 * (sdo_gid - 1) and r = 3 * sdo_gid - 2")[0][0], fmt.Sprint(rounds))
}

func TestLOBFILE(t *testing.T) {
	s := embedded(t)
	s.write("a.txt", "two\nlines")
	s.write("b.bin", "\xe9")
	result := s.load(inline("t "+commas+"(f FILLER, g FILLER, a LOBFILE(f) TERMINATED BY EOF, b LOBFILE(g) TERMINATED BY EOF, "+
		"c LOBFILE(CONSTANT 'b.bin' CHARACTERSET WE8ISO8859P1) TERMINATED BY EOF)", "a.txt,b.bin\nnone,a.txt\n.,a.txt\n"))
	s.has("t", "1|two\nlines|\\xe9|é")
	contains(t, fmt.Sprint(result.Rejects), "no such file", "not a plain file")
}

func TestAllocationsDoNotGrowWithRecords(t *testing.T) {
	s := embedded(t)
	s.write("job.dat", strings.Repeat(`17,"a ""b""",8.25,47.5`+"\n", chunkRecords))
	script, err := parse("job.ctl", "LOAD INTO TABLE t "+quoted+"(id INTEGER EXTERNAL, name, lon DECIMAL EXTERNAL, lat DECIMAL EXTERNAL)", nls.Default())
	s.Check(err)
	p := offlinePlan(script)
	s.Check(p.compile())
	p.targets[0].define(p)
	w, k := p.newWorker(), readChunk(t, p, s.read("job.dat"))
	allocations := testing.AllocsPerRun(3, func() { work(w, k) })
	if k.yields[0].rows.Len() != chunkRecords || allocations > 60 {
		t.Errorf("%v allocations for %d rows", allocations, k.yields[0].rows.Len())
	}
}
