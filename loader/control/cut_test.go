package control

import (
	"strings"
	"testing"
)

const (
	commas = "FIELDS TERMINATED BY ',' "
	quoted = commas + `OPTIONALLY ENCLOSED BY '"' `
)

func TestDelimitedFields(t *testing.T) {
	runExamples(t, []example{
		{"blanks stay", "", commas + "(a, b)", " x , y ,surplus\n", " x | y "},
		{"optional quotes", "", quoted + "(a, b)", `  x ,  " y,""z"" "  ` + "\n", `x | y,"z" `},
		{"bad quotes", "", quoted + "(a, b)", "\"x\"y,z\nx,\"y\n", " ! no terminator ! second enclosure"},
		{"two kinds of quote", "", commas + "ENCLOSED BY '(' AND ')' (a, b)", "(x),(y))z)\nx,y\n,(y)\n", "x|y)z; ∅|y ! initial enclosure"},
		{"only quotes", "", `(a ENCLOSED BY "'", b ENCLOSED BY '\'')`, "'x' 'y'\n", "x|y"},
		{"short record", "", commas + "(a, b, c)", "x,y\nx,y,\nx,y,,\n", "x|y|∅ ! TRAILING NULLCOLS ! column c"},
		{"trailing nulls", "", commas + "TRAILING NULLCOLS (a, b, c)", "x\n\n,,\nx,y,\n", "x|∅|∅; x|y|∅"},
		{"whitespace", "", "FIELDS TERMINATED BY WHITESPACE OPTIONALLY ENCLOSED BY '\"' (a, b, c)", "  x \t\"y z\"  w \n", "x|y z|w"},
		{"after whitespace", "", "(a TERMINATED BY WHITESPACE, b TERMINATED BY ',')", "x   y ,\n", "x|y "},
		{"tabs", "", `FIELDS TERMINATED BY X'9' (a, b TERMINATED BY '\t', c)`, "x\t\tz\n", "x|∅|z"},
		{"long terminator", "", `FIELDS TERMINATED BY "||"(a,b)`, "x|y||z\n", "x|y|z"},
		{"own terminator", "", quoted + "(a TERMINATED BY ':', b)", `"x:":y` + "\n", "x:|y"},
		{"lengths", "", commas + "(a, b CHAR(2))", strings.Repeat("x", 256) + ",y\nx,éy\nx,é\n", "x|é ! (255 ! (2"},
		{"characters", "LENGTH SEMANTICS CHAR", "(a CHAR(2), b CHAR(2) TERMINATED BY ',')", "ééüü,\n", "éé|üü"},
		{"preserve", "PRESERVE BLANKS", "(a CHAR(3), b TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"')", "x   y\n", "x  | y"},
		{"preserve one", "", "(a CHAR(2) PRESERVE BLANKS, b CHAR(2))", "x y \n", "x |y"},
		{"CRLF and a mark", "", commas + "(a, b)", "\ufeffx,y\r\nz,w\r\n\x1a", "x|y; z|w"},
		{"NUL and other bytes", "", commas + "(a)", "x\x00\n\xe9\n", " ! NUL ! CHARACTERSET"},
		{"CSV", "", "FIELDS CSV WITH EMBEDDED (a, b)", "5\" pipe,\"x\n\"\"y\n\"\nz,w\n", "5\" pipe|x\n\"y\n; z|w"},
		{"CSV in lines", "", "FIELDS CSV WITHOUT EMBEDDED TERMINATED BY ';' (a, b)", "x;\"y\nz;w\n", "z|w ! second enclosure"},
		{"names", "FIELD NAMES FIRST FILE", "FIELDS CSV (a, b, c)", "B,other,\"a\"\n1,2,3\n", "3|1|∅"},
		{"names ignored", "FIELD NAMES ALL FILES IGNORE", commas + "(a, b)", "b,a\n1,2\n", "1|2"},
	})
}

func TestOptionalQuotesSwallowATabAndSaySo(t *testing.T) {
	s := embedded(t)
	s.load(inline(`t FIELDS TERMINATED BY '\t' OPTIONALLY ENCLOSED BY '"' TRAILING NULLCOLS (a, b, c)`, "x\t\tz\n"))
	s.has("t", "1|x|z|∅")
	s.noticed("an empty field was lost")
}

func TestPlacedFields(t *testing.T) {
	runExamples(t, []example{
		{"positions", "", commas + "(a POSITION(1:4), b POSITION(6-7), c POSITION(20:30))", " x, .yz\n", " x,|yz|∅"},
		{"relative", "", "(a, b POSITION(*+1) CHAR(2), c POSITION(*:6), d POSITION(2) CHAR(3))", "123456789\n", "1|34|56|234"},
		{"length beats end", "", "(a POSITION(1:5) CHAR(2))", "12345\n", "12"},
		{"start, then delimiters", "", commas + "(a POSITION(3), b)", "..x,y\n", "x|y"},
		{"past the end", "", "(a CHAR(2), b CHAR(2))", "12\n123\n", "12|3 ! not found"},
		{"mask gives the length", "", `(d DATE "YYYYMMDD", a)`, "20240229x\n", "2024-02-29T00:00:00|x"},
		{"split character", "", "(a POSITION(1:1), b POSITION(2:3))", "éx\n", " ! splits a character"},
		{"VARCHARC", "", commas + "(a VARCHARC(2), b VARCHARC(1,3), c)", "03x, 0y\n09x\nzzx\n004abcdy\n", "x, |∅|y ! ends before ! not the length ! maximum"},
		{"Latin-1", "CHARACTERSET WE8ISO8859P1", "(a POSITION(1:2), b CHAR(2) TERMINATED BY X'A7', c)", "\xe9\xe8\xfc\xfc\xa7x\n", "éè|üü|x"},
		{"Shift JIS", "CHARACTERSET JA16SJIS", "(a POSITION(1:2), b TERMINATED BY '|', c)", "\x93\x8c\x83\x7c|x\n\x83\n", "東|ポ|x ! JA16SJIS"},
		{"UTF-16", "CHARACTERSET UTF16", "(a POSITION(1:4), b TERMINATED BY ',')", "\xfe\xff\x01\x00\x0a\x05\x00y\x00\r\x00\n", "Āਅ|y"},
		{"UTF-16 counts characters", `CHARACTERSET UTF16 BYTEORDER LITTLE INFILE job "str X'003B'"`, "FIELDS TERMINATED BY X'002c' (a CHAR(2), b)",
			"a\x00b\x00,\x00c\x00;\x00", "ab|c"},
		{"UTF-16 in bytes", "CHARACTERSET UTF16 LENGTH BYTE", "(a CHAR(2), b CHAR(4))", "a\x00b\x00c\x00", "a|bc"},
		{"EBCDIC", `CHARACTERSET WE8EBCDIC37 INFILE job "fix 3"`, commas + "(a, b)", "\xc1\x6b\xf1", "A|1"},
		{"binary", `INFILE job "fix 19"`, "(a INTEGER, b SMALLINT UNSIGNED, c BYTEINT, d FLOAT, e DECIMAL(3,1), f ZONED(3), g RAW(1), h VARRAWC(1))",
			"\xfe\xff\xff\xff\xff\xff\x80\x00\x00\xc0\x3f\x12\x3d12J\xab1\xcd", `-2|65535|-128|1.5|-12.3|-121|\xab|\xcd`},
		{"big-endian", "BYTEORDER BIG ENDIAN", "(a INTEGER(2), b VARCHAR(9), c DOUBLE)", "\x01\x02\x00\x02hi\x40\x04\x00\x00\x00\x00\x00\x00\n", "258|hi|2.5"},
	})
}

func TestRecords(t *testing.T) {
	const whole = "(a CHAR(20))"
	runExamples(t, []example{
		{"str", `INFILE 'job.dat' "str '|\n'"`, whole, "x\ny|\nz|\n\n", "x\ny; z"},
		{"str in hexadecimal", `INFILE job "STR X'0D0A'"`, whole, "x\ny\r\nz", "x\ny; z"},
		{"fix", `INFILE job "fix 3"`, "(a CHAR(2))", "ab\ncd\ne", "ab; cd ! in the middle"},
		{"var", `INFILE job "var 3"`, commas + "(a, b)", "005x,y,\n003z,w\n", "x|y; z|w"},
		{"CONCATENATE", "CONCATENATE (3)", whole, "a\nb\nc\nd\n", "abc; d"},
		{"THIS", "CONTINUEIF (1) = '*'", whole, "*a\n*b\n.c\n.d\n", "abc; d"},
		{"THIS PRESERVE", "CONTINUEIF THIS PRESERVE (1:2) != '..'", whole, "%%a\n..b\n..c\n", "%%a..b; ..c"},
		{"NEXT", "CONTINUEIF NEXT(2:2)='#'", whole, "a b\nc#d\ne f\n", "abcd; ef"},
		{"LAST", "CONTINUEIF LAST = ','", whole, "a, \nb\nc\n", "a, b; c"},
	})
}

func TestArraysAndObjectsThatAreNoGeometry(t *testing.T) {
	runExamples(t, []example{
		{"counted", "", commas + "(n FILLER, a VARRAY COUNT(n) (e INTEGER EXTERNAL), b VARRAY COUNT(CONSTANT 2) (e))",
			"2,1,2.5,x\"y,z\n0,,w\n3,1\n1,x,y,z\n", `[1,2.5]|["x\"y","z"]; ∅|[null,"w"] ! 1 of the array's 3 ! invalid number`},
		{"object", "", commas + "(home COLUMN OBJECT NULLIF home.city = '-' (city, zip \"lpad(:zip, 3, '0')\"), a)", "Ulm,7,x\n-,8,y\n", "Ulm|007|x; ∅|∅|y"},
	})
}
