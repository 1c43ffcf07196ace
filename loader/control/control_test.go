package control

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

const wells = " INTO TABLE wells " + commas + "(name, depth INTEGER EXTERNAL)"

func TestModes(t *testing.T) {
	onEachStore(t, func(s *site) {
		job := func(mode, data string) string {
			return "OPTIONS (ERRORS=1) LOAD DATA INFILE * " + mode + wells + "\nBEGINDATA\n" + data
		}
		s.load(job("INSERT", ""))
		s.load(job("", "a,1\n"))
		s.fails(job("", "b,2\n"), "must be empty")
		s.load(job("APPEND", "b,2\n"))
		for _, mode := range []string{"REPLACE", "TRUNCATE"} {
			s.fails(job(mode, "c,3\nd,?\ne,?\n"), "is undone")
			same(s.T, s.read("job.bad"), "d,?\ne,?\n")
			s.fails(job(mode, "d,?\n"), "keeps its rows")
			contains(s.T, s.read("job.log"), "nothing has changed", "0 Rows successfully loaded")
		}
		s.fails(inline("wells PARTITION (p1) TRUNCATE (name)", "c\n"), "would empty the whole layer")
		s.load(inline("scott.wells PARTITION (p1) (name)", "c\n"))
		s.has("wells", "1|a|1; 2|b|2; 3|c|∅")
		s.load(strings.Replace(job("APPEND", "z,9\n"), "wells", "wells REPLACE", 1))
		s.has("wells", "4|z|9")
	})
}

func TestLimitsAndLog(t *testing.T) {
	s := embedded(t)
	s.write("wells.dat", "name,depth\na,1\nb,?\n-,0\nc,3\nd,?\n-,0\ne,5\n")
	const job = "OPTIONS (SKIP=1, DIRECT=TRUE) LOAD INFILE wells DISCARDFILE 'left' APPEND INTO TABLE wells WHEN name != '-' " + commas + "(name, depth INTEGER EXTERNAL)"
	for args, want := range map[string][3]int64{"": {3, 2, 2}, "load=2": {1, 1, 0}, "skip=5": {1, 1, 1}, "errors=0": {1, 1, 0}, "discardmax=2": {2, 2, 2}} {
		same(t, counts(s.load(job, args)), want)
	}
	result := s.load(job, "errors=1", "log=run", "bad=.")
	same(t, result.Discontinued, "the limit of 1 errors was passed")
	same(t, s.read("wells.bad"), "name,depth\nb,?\nd,?\n")
	same(t, s.read("left.dsc"), "name,depth\n-,0\n")
	contains(t, s.read("run.log"), "Record 3: Rejected - Error on table WELLS, column DEPTH.\nORA-01722", "Record 4: Discarded - failed all WHEN clauses.",
		"MAXIMUM ERROR COUNT EXCEEDED", "Specify SKIP=6 when continuing", "  2 Rows successfully loaded.", "  2 Rows not loaded due to data errors.",
		"  1 Row not loaded because all WHEN clauses were failed.", "Total logical records skipped:          1", "Total logical records read:             5",
		"Total logical records rejected:         2", "Total logical records discarded:        1", "change nothing: DIRECT")
	s.load(job, "silent=(errors,", "discards)", "userid=scott/secret")
	if log := s.read("job.log"); strings.Contains(log, "Record ") || strings.Contains(log, "secret") {
		t.Errorf("the log says too much:\n%s", log)
	}
}

func TestFiftyErrorsAreAllowed(t *testing.T) {
	s := embedded(t)
	same(t, counts(s.load("LOAD INFILE *"+wells+"\nBEGINDATA\n"+strings.Repeat("a,1\nb,?\n", 3*chunkRecords))), [3]int64{51, 51, 0})
}

func TestAMendedBadFileLoadsWithTheSameControlFile(t *testing.T) {
	for name, c := range map[string]struct{ head, data string }{
		"a heading":   {"OPTIONS (SKIP=2) LOAD INFILE w", "title\nname,depth\na,1\nb,?\nc,?"},
		"resumed":     {"OPTIONS (SKIP=101) LOAD INFILE w", strings.Repeat("z,0\n", 101) + "a,1\nb,?\nc,?\n"},
		"REPLACE":     {"LOAD INFILE w REPLACE", "a,1\r\nb,?\r\nc,?\r\n"},
		"names":       {"LOAD INFILE w FIELD NAMES FIRST FILE", "depth,name\n1,a\n?,b\n?,c\n"},
		"continued":   {"LOAD INFILE w CONTINUEIF NEXT (1) = '#'", " a,\n#1\n b\n#,?\n c,\n#?\n"},
		"lengths":     {`LOAD INFILE w "var 2"`, "03a,103b,?03c,?"},
		"terminators": {`LOAD INFILE w "str ';'" BADFILE w.bad`, "a,1;b,?;c,?;"},
		"UTF-16":      {"LOAD CHARACTERSET UTF16 INFILE w", "\xfe\xff\x00" + strings.Join(strings.Split("a,1\nb,?\nc,?\n", ""), "\x00")},
	} {
		t.Run(name, func(t *testing.T) {
			s := embedded(t)
			s.write("w.dat", c.data)
			same(t, counts(s.load(c.head+wells)), [3]int64{1, 2, 0})
			half := strings.Replace(s.read("w.bad"), "?", "2", 1)
			s.write("w.bad", half)
			same(t, counts(s.load(c.head+wells, "data=w.bad")), [3]int64{1, 1, 0})
			same(t, s.read("w.bad"), half)
			s.write("mended.txt", strings.Replace(s.read("w.bad.bad"), "?", "3", 1))
			_, err := s.try(strings.Replace(c.head, "101", "0", 1)+wells, Job{Parameters: Parameters{Data: []string{"mended.txt"}}, Append: true})
			s.Check(err)
			s.has("wells", "1|a|1; 2|b|2; 3|c|3")
		})
	}
}

func TestFindingFiles(t *testing.T) {
	s := embedded(t)
	s.Check(os.Mkdir("in", 0o777))
	s.write("in/n1.dat", "a,1\nb,?\n")
	s.write("in/n2.dat", "c,3\n")
	s.write("job.dat", "d,4\n")
	t.Setenv("FOLDER", "in")
	for head, want := range map[string]int64{"": 1, `INFILE 'in\n1.dat'`: 1, "INFILE '$FOLDER/n*.dat'": 2, "INFILE in/n1 BADFILE one INFILE in/n2.dat": 2} {
		same(t, s.load("LOAD DATA "+head+" APPEND"+wells).Loaded, want)
	}
	same(t, s.read("one.bad"), "b,?\n")
	same(t, s.load("LOAD INFILE * INFILE job APPEND"+wells+"\nBEGINDATA\ne,5\nf,6\n").Loaded, 3)
	same(t, s.load("LOAD INFILE none INFILE job APPEND"+wells, "data=in/n2", "log=job.dat").Loaded, 2)
	same(t, s.read("job.dat"), "d,4\n")

	result, err := s.try("LOAD INFILE '-' INTO TABLE piped (n INTEGER EXTERNAL(3))", Job{Stdin: strings.NewReader("1\n2.5\n")})
	s.Check(err)
	same(t, result.Loaded, 2)
	_, err = s.try("LOAD INFILE none"+wells, Job{})
	if _, ok := errors.AsType[*FileError](err); !ok || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	s.fails(`LOAD INFILE job "var 2" APPEND`+wells, `"var 2" needs its length`)
}

func TestInlineDataMayBeLongerThanAScript(t *testing.T) {
	s := embedded(t)
	line := strings.Repeat("x", 1<<20) + "\n"
	same(t, s.load(inline("t (a CHAR(2000000))", strings.Repeat(line, 5))).Loaded, 5)
	s.fails("LOAD INTO TABLE t (a)"+strings.Repeat("-- "+line, 5), "which is the limit")
}

func TestRefusalsNameLineAndColumn(t *testing.T) {
	s := embedded(t)
	s.write("job.dat", "")
	// § marks the place.
	for text, want := range map[string]string{
		"§CONTINUE_LOAD DATA":                                     "not supported",
		"OPTIONS (SKIP=1,\n §ERORS=2) LOAD":                       `did you mean "errors"`,
		"OPTIONS (§SKIP=one) LOAD":                                "whole number",
		"OPTIONS (§EXTERNAL_TABLE=EXECUTE) LOAD":                  "not supported",
		"LOAD CHARACTERSET §KLINGON":                              "unknown character set",
		"LOAD INFILE job \"§recsize 80\"":                         "STR or FIX or VAR",
		"LOAD INFILE job §INFILE *":                               "first INFILE",
		"LOAD §INFILE * INTO TABLE t (a)":                         "needs BEGINDATA",
		"LOAD INFILE job INTO TABLE t (a) BEGINDATA§\nx":          "would not be loaded",
		"LOAD CONCATENATE 2 §CONTINUEIF LAST = ','":               "only one",
		"LOAD INFILE §'job":                                       "never closed",
		"LOAD INTO TABLE §t_sdoindex (a)":                         "tiles are made",
		"LOAD INTO TABLE §t_sdogeom (sdo_gid)":                    "needs a field SDO_ETYPE",
		"LOAD INTO TABLE t_sdodim (sdo_dimnum, §unit)":            "no column unit",
		"LOAD INTO TABLE t\n WHEN a = 'é' §OR a = 'y' (a)":        "OR is not supported",
		"LOAD INTO TABLE t WHEN §nmae = 'x' (name)":               `did you mean "name"`,
		"LOAD INTO TABLE t §SKIP 3 (a)":                           "not supported",
		"LOAD INTO TABLE t FIELDS TERMINATED BY §'' (a)":          "cannot be empty",
		"LOAD INTO TABLE t FIELDS TERMINATED BY §X'G' (a)":        "not hexadecimal",
		"LOAD INTO TABLE t " + commas + "(§a INTEGER)":            "write INTEGER EXTERNAL",
		"LOAD INTO TABLE t (a §VARCHAR2(9))":                      "type of column",
		"LOAD INTO TABLE t (a §NESTED TABLE (b))":                 "not supported",
		"LOAD INTO TABLE t (a §INTERVAL DAY TO SECOND)":           "not supported",
		"LOAD INTO TABLE t (a §LOBFILE(b) TERMINATED BY ',')":     "EOF",
		"LOAD INTO TABLE t (a §b)":                                "a comma",
		"LOAD INTO TABLE t (a, §A)":                               "twice",
		"LOAD INTO TABLE §t (a FILLER)":                           "nothing to load",
		"LOAD INTO TABLE t (a POSITION(5:§4))":                    "out of range",
		"LOAD INTO TABLE t (a CONSTANT 1 §\":a\")":                "EXPRESSION",
		"LOAD INTO TABLE t (§a DATE \"to_date(:a)\")":             "always its mask",
		"LOAD INTO TABLE t (a FILLER,\nb \"upper(§:a)\")":         "BOUNDFILLER",
		"LOAD INTO TABLE t (a \"1 +\n §my_function(:a)\")":        "no function",
		"LOAD INTO TABLE t (a §\"sdo_geom.sdo_buffer(:a, 1)\")":   "not supported",
		"LOAD INTO TABLE t (§a \"s.currval\")":                    "needs a NEXTVAL",
		"LOAD INTO TABLE t (g COLUMN OBJECT (sdo_gtype, §color))": "not in an SDO_GEOMETRY",
		"LOAD INTO TABLE t (a) §COMMIT":                           "the end of the file",
		"LOAD INTO TABLE t WHEN (((((((((§((a":                    "nested more than",
	} {
		before, after, _ := strings.Cut(text, "§")
		lines := strings.Split(before, "\n")
		_, err := s.try(before+after, Job{})
		contains(t, fmt.Sprint(text, ": ", err), fmt.Sprintf("job.ctl, line %d, column %d: ", len(lines), len([]rune(lines[len(lines)-1]))+1))
		contains(t, fmt.Sprint(err), want)
	}
	names, err := s.Names(t.Context())
	s.Check(err)
	same(t, len(names), 0)
}

func TestClausesThatTuneOracleAreNoted(t *testing.T) {
	s := embedded(t)
	s.load(`OPTIONS (ROWS=9 BINDSIZE=1000, SILENT=(HEADER, FEEDBACK)) UNRECOVERABLE LOAD DATA INFILE * READBUFFERS 2
		INTO TABLE gis.t SORTED INDEXES (i) SINGLEROW REENABLE DISABLED_CONSTRAINTS OPTIONS (FILE=a.dbf) (a);
		BEGINDATA -- follows
x`)
	contains(t, s.read("job.log"), "BINDSIZE, FILE, ROWS", "UNRECOVERABLE", "READBUFFERS", "schema gis", "SORTED", "SINGLEROW", "REENABLE")
	s.has("t", "1|x")
}

func TestArguments(t *testing.T) {
	s := embedded(t)
	s.write("job.par", "# nightly\ncontrol = 'my job.ctl', skip=1\nERRORS=9 log=a.log\n")
	for want, args := range map[string][]string{
		"a b c [d] e 0 50":             {"scott/tiger@(HOST=db)", "a,b", "c", "d", "e"},
		"a   [x y.dat z.dat]  2 50":    {"CONTROL=a,", "data=x y.dat,z.dat", "skip", "=", "2", "direct=true"},
		"my job.ctl a.log  []  1 3":    {"/", "parfile=job.par", "errors=3"},
		"error: argument 2 needs":      {"control=a", "scott/tiger"},
		`error: did you mean "control`: {"contrl=a"},
		"error: no such file":          {"parfile=none"},
	} {
		p, err := ParseArguments(args)
		if reason, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
			contains(t, fmt.Sprint(err), reason)
		} else {
			same(t, fmt.Sprintf("%s %s %s %v %s %d %d", p.Control, p.Log, p.Bad, p.Data, p.Discard, limit(p.Skip, 0), limit(p.Errors, 50)), want)
		}
	}
}
