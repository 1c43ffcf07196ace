package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cartouche/crs"
	"cartouche/internal/testenv"
	"cartouche/nls"
	"cartouche/sdo"
)

// sample has three rows. In its table, ~ is null.
func sample(t testing.TB) (Scope, *sdo.Batch) {
	var schema sdo.Schema
	batch := &sdo.Batch{}
	for _, c := range []struct {
		name   string
		typ    sdo.Type
		values string
	}{
		{"name", sdo.Text, "Zürich|~|"},
		{"n", sdo.Integer, "9007199254740993|0|~"},
		{"r", sdo.Real, "2.675|-1.5|~"},
		{"ok", sdo.Boolean, "true|false|~"},
		{"day", sdo.Date, "2024-01-31|2023-02-28|~"},
		{"seen", sdo.Instant, "2024-01-31T12:00:00Z|2020-05-05T00:00:00Z|~"},
		{"code", sdo.Text, "12,5|x|-"},
		{"addr:city", sdo.Text, "b|a|c"},
		{"Número de hogares", sdo.Integer, "1|2|3"},
		{"left.odd name", sdo.Integer, "4|5|6"},
		{"geometry", sdo.Shape, "POLYGON((0 0,4 0,4 3,0 3,0 0))|LINESTRING(10 0,13 4)|~"},
	} {
		column := sdo.Column{Type: c.typ}
		for value := range strings.SplitSeq(c.values, "|") {
			if value == "~" {
				column.AppendNull()
			} else if err := column.AppendParsed(value); err != nil {
				t.Fatal(err)
			}
		}
		schema.Fields, batch.Columns = append(schema.Fields, sdo.Field{Name: c.name, Type: c.typ}), append(batch.Columns, column)
	}
	scope := SchemaScope(schema)
	scope.Now = time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC)
	return scope, batch
}

// show spells a column as sample does, or gives one value if all are the same.
func show(c *sdo.Column) string {
	values := make([]string, c.Len())
	for row := range values {
		if values[row] = string(c.AppendText(nil, row)); c.IsNull(row) {
			values[row] = "~"
		}
	}
	if len(slices.Compact(slices.Clone(values))) == 1 {
		return values[0]
	}
	return strings.Join(values, "|")
}

func evaluate(text string, scope Scope, b *sdo.Batch) (string, error) {
	e, err := Compile(text, scope)
	if err != nil {
		return "", err
	}
	result, err := e.NewEvaluator().Eval(b)
	return show(result), err
}

// cases yields the two sides of each line "expression → outcome".
func cases(table string) (pairs [][2]string) {
	for line := range strings.Lines(strings.TrimSpace(table)) {
		text, want, _ := strings.Cut(line, "→")
		pairs = append(pairs, [2]string{strings.TrimSpace(text), strings.TrimSpace(want)})
	}
	return pairs
}

func expectValues(t *testing.T, scope Scope, b *sdo.Batch, table string) {
	t.Helper()
	for _, c := range cases(table) {
		if got, err := evaluate(c[0], scope, b); err != nil || got != c[1] {
			t.Errorf("%s = %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

const values = `
	1 + 2 * 3 - -2 ^ 2 → 11
	7 / 2 || ' ' || 7 div 2 || ' ' || -7 % 4 → 3.5 3 -3
	-9223372036854775808 → -9223372036854775808
	n = 9007199254740993 → true|false|~
	n > 9007199254740992.0 → true|false|~
	n = '0' → false|true|~
	n in (9007199254740992, 0.0) → false|true|~
	n not in (0, null) → ~|false|~
	r in (1, n, -1.5) → false|true|~
	r not between -2 and 0 → true|false|~
	ok and null → ~|false|~
	ok or null → true|~|~
	not ok or n = 0 and r < 0 → false|true|~
	ok = 1 → true|false|~
	ok is not true → false|true|true
	name is null → false|true|false
	name is distinct from null → true|false|true
	NAME != '' → true|~|false
	name like 'Z_r%' → true|~|false
	name ilike '%ÜRI%' → true|~|false
	'50%' like '50\%' and '5_' not like '5!%' escape '!' → true
	accenti(casei(name)) = accenti(casei('ZURICH')) → true|~|false
	casei('Straße') = casei('STRASSE') → true
	addr:city || "Número de hogares" || left."odd name" → b14|a25|c36
	name || 'it''s' → Zürichit's|~|it's
	concat(name, 1) → Zürich1|1|1
	case when n = 0 then 0 else 1 / (n - n + 2) end → 0.5|0|~
	case when false then 1 / 0 else 2 end → 2
	n <> 0 and 1 / n < 1 → true|false|~
	case code when 'x' then 1 when '-' then 2.5 end → ~|1|2.5
	nvl(n, 'unknown') → 9007199254740993|0|unknown
	coalesce(null, r, 1 / "Número de hogares" * 3) → 2.675|-1.5|1
	decode(n, null, 'none', 0, 'zero', 'some') → some|zero|none
	nvl2(name, 'y', 'n') || nullif(code, 'x') → y12,5|~|y-
	greatest(r, 0) || least('b', addr:city) → 2.675b|0a|0b
	round(r, 2) → 2.68|-1.5|~
	round(r) → 3|-2|~
	trunc(0.29, 2) || ' ' || round(-1250, -2) || ' ' || trunc(1299, -2) || ' ' || round(0.5) || ' ' || round(0.04) → 0.29 -1300 1200 1 0
	floor(r) + ceil(r) + abs(-2) + sqrt(9) + mod(5, 0) + sign(r) → 16|6|~
	upper(name) || initcap(' o''neil-SMITH') → ZÜRICH O'Neil-Smith|~| O'Neil-Smith
	substr('Zürich', 2, 3) || substr('Zürich', -2) || substr('ab', -3) || substr('ab', 0, 1) → üricha
	left('Zürich', 2) || right('Zürich', 1) || left('abc', -1) → Zühab
	instr('äbcäbc', 'bc', 1, 2) || instr('äbcäbc', 'ä', -1) || instr('a', 'b') → 540
	lpad(7, 4, 'äb') || rpad('abc', 2) || rpad('x', 3, '.') → äbä7abx..
	trim(' a ') || ltrim('xxa', 'x') || trim(trailing '0' from '100') → aa1
	translate('aäb', 'äb', 'o') || replace('a-b', '-') || split_part('a;b;c', ';', -2) || length('ü') || chr(228) → aoabb1ä
	cast('12' as integer) + '1.5'::float + cast(2.5 as int) → 16.5
	day > '2024-01-01' → true|false|~
	day < '2024-01-31 00:00:01' → true|true|~
	day = DATE('2024-01-31') and seen > day → true|false|~
	seen = TIMESTAMP('2024-01-31T13:00:00+01:00') → true|false|~
	day + 1 → 2024-02-01|2023-03-01|~
	day - 0.25 → 2024-01-30T18:00:00|2023-02-27T18:00:00|~
	day - date '2024-01-01' → 30|-307|~
	day + interval '1' month → 2024-02-29|2023-03-28|~
	add_months(day, 1) → 2024-02-29|2023-03-31|~
	sysdate - interval '2 hours' → 2025-03-04T03:06:07
	trunc(sysdate, 'MM') || ' ' || date_trunc('week', current_date) || ' ' || last_day(current_date) → 2025-03-01T00:00:00 2025-03-03 2025-03-31
	extract(year from day) → 2024|2023|~
	T_DURING(seen, INTERVAL('2024-01-01', '..')) → true|false|~
	t_overlaps(interval(day, '2024-06-01'), interval('2024-01-01', '2025-01-01')) → false|true|~
	to_char(1234.5, 'FM999G999D0', 'NLS_NUMERIC_CHARACTERS='',.''') → 1.234,5
	to_char(day, 'DD.MM.YYYY') → 31.01.2024|28.02.2023|~
	to_date('31.01.2024', 'DD.MM.YYYY') = day → true|false|~
	to_number('1,234.5', '9G999D9') → 1234.5
	nls_upper('straße', 'NLS_SORT=XGERMAN') → STRASSE
	area || ' ' || length → 12 14|0 5|~
	S_INTERSECTS(geometry, POINT(1 1)) → true|false|~
	s_within(geometry, BBOX(9, -1, 20, 20)) → false|true|~
	st_distance(geometry, point(7, 0)) → 3|3|~
	st_dwithin(geometry, 'POINT(5 0)', 1) → true|false|~
	st_x(POINT Z (1 2 3)) + z(POINT Z (1 2 3)) + xmax(geometry) → 8|17|~
	centroid(geometry) → POINT (2 1.5)|POINT (11.5 2)|~
	area(st_intersection(geometry, BBOX(1, 1, 9, 9))) → 6|0|~
	st_isvalid(make_valid(geometry)) and covers(convex_hull(geometry), point_on_surface(geometry)) → true|true|~
	num_points(simplify(geometry, 9)) → 4|2|~
	geometry_type(geometry) || is_empty(MULTIPOINT EMPTY) → Polygontrue|LineStringtrue|~
`

func TestValues(t *testing.T) {
	scope, b := sample(t)
	expectValues(t, scope, b, values)
}

func TestOracle(t *testing.T) {
	scope, b := sample(t)
	scope.Dialect = Oracle
	expectValues(t, scope, b, `
		:name is null → false|true|true
		upper(:name) || :code → ZÜRICH12,5|x|-
		nvl(trim('  '), 'blank') || length('') → blank
		decode(:code, '-', null, lpad(:code, 5, '0')) → 012,5|0000x|~
		decode(:code, '12,5', round(to_number(replace(:code, ',', '.')), 0)) → 13|~|~
		case when :code like '1%' then substr(:code, 1, 2) / 10 end → 1.2|~|~
		nvl(:name, 0) → Zürich|0|0
		replace(:code, ',', '') || ':x' → 125:x|x:x|-:x
		greatest(:r, 0) → 2.675|0|~
		to_date('2024-05-06 07:08:09', 'YYYY-MM-DD HH24:MI:SS') → 2024-05-06T07:08:09`)
}

// inSystem puts a scope's geometries in a system.
func inSystem(scope Scope, system *crs.CRS) Scope {
	resolve := scope.Resolve
	scope.CRS = system
	scope.Resolve = func(name string) (int, Type, error) {
		column, t, err := resolve(name)
		if t.IsGeometry() {
			t.CRS = system
		}
		return column, t, err
	}
	return scope
}

func mustCRS(t testing.TB, text string) *crs.CRS {
	c, err := crs.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGround(t *testing.T) {
	scope, b := sample(t)
	scope = inSystem(scope, mustCRS(t, "EPSG:4326"))
	expectValues(t, scope, b, `
		round(area(buffer(POINT(8 47), '1km')), -4) → 3140000
		round(area(buffer(buffer(POINT(8 47), '3km'), '-2km')), -5) → 3100000
		round(area(difference(st_union(envelope(geometry), geometry), geometry))) > 0 → false|true|~
		invalid_reason(POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))) → self-intersection at 1 1
		round(length(LINESTRING(0 0, 1 0))) → 111319
		dwithin(POINT(0 0), POINT(1 0), '112km') and not dwithin(POINT(0 0), POINT(1 0), 111000) → true
		s_intersects(POINT(-175 0), BBOX(170, -1, -170, 1)) and s_disjoint(POINT(0 0), BBOX(170, -1, -170, 1)) → true`)
	scope.LiteralCRS = scope.CRS
	scope = inSystem(scope, mustCRS(t, "EPSG:3857"))
	expectValues(t, scope, b, `round(x(POINT(1 0))) → 111319`)
}

const faults = `
	nmae = 'a' → no column named "nmae"; did you mean "name"? (at character 1
	name = "Bern" → text goes in single quotes
	'ü' || uper(name) → did you mean "upper"? (at character 8
	st_distanse(1) → did you mean "st_distance"?
	name = 5 → put the value in single quotes
	name + 1 → expected a number, not name (text)
	n = 'abc' → "abc" is not of type real (at character 5
	day = '2024-13-45' → is not a date
	n and ok → expected a condition, not n (integer)
	substr(name) → needs 2
	1 + → the expression ends
	(1 → expected )
	1 2 → expected an operator
	'abc → never closed
	1e999 → not a number
	1 / 0 → division by zero
	9223372036854775807 + 1 → 64-bit
	geometry = geometry → S_EQUALS
	interval('2020-01-01', '..') → not a value
	POLYGON((0 0, 1)) → at character 1
	BBOX(1, 1, 0, 0) → west, south
	to_char(r, name) → single quotes
	lpad('a', 1e9) → cannot pad
	day + 1e9 → outside the years
	x(geometry) → centroid
`

func TestErrors(t *testing.T) {
	scope, b := sample(t)
	for _, c := range append(cases(faults),
		[2]string{strings.Repeat("(", 1e5), "nested"},
		[2]string{strings.Repeat("not ", 1e4), "nested"},
		[2]string{"n" + strings.Repeat("+n", 1e4), "nested"},
		[2]string{strings.Repeat("(", 60) + "ok" + strings.Repeat(" between ok and ok)", 60), "too large"},
		[2]string{strings.Repeat("replace(", 12) + "'a'" + strings.Repeat(",'a','aaaaaaaaaaaaaaaa')", 12), "too long"},
	) {
		if _, err := evaluate(c[0], scope, b); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60s: got %v, want %q", c[0], err, c[1])
		}
	}
	expectValues(t, scope, b, "n = 1"+strings.Repeat(" or n = 0", 2000)+" → false|true|~")
}

func TestFailedRows(t *testing.T) {
	scope, b := sample(t)
	e, err := CompileCondition("nvl(to_number(replace(code, ',', '.')), 1) > 0 or to_number(code) > 0", scope)
	if err != nil {
		t.Fatal(err)
	}
	v := e.NewEvaluator()
	result, err := v.Eval(b)
	if first, ok := errors.AsType[*RowError](err); !ok || first.Row != 1 || len(v.Failures()) != 2 || show(result) != "true|~|~" {
		t.Errorf("got %s, %v, %v", show(result), err, v.Failures())
	}
	if rows, _ := v.Select(b, nil); !slices.Equal(rows, []int32{0}) {
		t.Errorf("selected %v", rows)
	}
}

func TestFields(t *testing.T) {
	scope, _ := sample(t)
	for _, c := range cases(`
		name, addr:city,Número de hogares → name=0 addr:city=7 Número de hogares=8
		Número de hogares as homes,"left.odd name", left.* → homes=8 left.odd name=9
		to_char(r,'9G9,') as x → error
		substr(name, 1, 2) AS "a, b", area , n*2 → a, b area n*2
		cast(n as text), case when ok then 1 end as c → cast(n as text) c
		Numero de hogares → did you mean "Número de hogares"
		name, → expected a value`) {
		fields, err := CompileFields(c[0], scope)
		var got []string
		for _, f := range fields {
			if column, bare := f.Expr.Column(); bare {
				f.Name += fmt.Sprint("=", column)
			}
			got = append(got, f.Name)
		}
		if err == nil && strings.Join(got, " ") != c[1] || err != nil && !strings.Contains("error "+err.Error(), c[1]) {
			t.Errorf("%s: got %q, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestSort(t *testing.T) {
	scope, b := sample(t)
	var err error
	if scope.NLS, err = nls.Default().With(nls.FromFlag, "NLS_SORT=GERMAN"); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases(`
		r → [1 0 2]
		-r → [0 1 2]
		r desc nulls first → [2 0 1]
		-addr:city → [2 0 1]
		-upper(addr:city) → [2 0 1]
		Número de hogares DESC → [2 1 0]
		-Número de hogares → [2 1 0]
		-r + 2 * r → [1 0 2]
		ok is null, name desc → [0 1 2]
		decode(code, 'x', 'Ä', '-', 'Z', 'b') → [1 0 2]
		decode(code, 'x', 'a', '-', 'ab', ''), n → [0 1 2]`) {
		key, err := CompileSort(c[0], scope)
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		keys, err := key.NewEvaluator().Eval(b)
		rows := []int{0, 1, 2}
		slices.SortStableFunc(rows, func(i, j int) int { return bytes.Compare(keys.BytesAt(i), keys.BytesAt(j)) })
		if got := fmt.Sprint(rows); err != nil || got != c[1] {
			t.Errorf("%s: got %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestIntegersAgainstBig(t *testing.T) {
	edges := []int64{0, 1, -1, 2, 3037000500, -3037000500, 1 << 62, -1 << 62, 1<<63 - 1, -1 << 63}
	for sign, exact := range map[string]func(z, a, b *big.Int) *big.Int{"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul} {
		for _, a := range edges {
			for _, b := range edges {
				want := exact(new(big.Int), big.NewInt(a), big.NewInt(b))
				got, err := evaluate(fmt.Sprint(a, " ", sign, " ", b), Scope{}, &sdo.Batch{Columns: []sdo.Column{{Ints: []int64{0}}}})
				if want.IsInt64() && got != want.String() || !want.IsInt64() && !errors.Is(err, errOverflow) {
					t.Errorf("%d %s %d = %s, %v", a, sign, b, got, err)
				}
			}
		}
	}
}

func TestLikeAgainstRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters ...string) (s string) {
		for range random.IntN(7) {
			s += letters[random.IntN(len(letters))]
		}
		return s
	}
	for range 5000 {
		text, pattern := word("a", "é", "%"), word("a", "é", "%", "_", `\%`)
		want := regexp.MustCompile("^" + strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".").Replace(pattern) + "$").MatchString(text)
		if matches(text, pattern, `\`) != want {
			t.Fatalf("%q LIKE %q is not %v", text, pattern, want)
		}
	}
}

func manyRows(t testing.TB) (Scope, *sdo.Batch) {
	scope, b := sample(t)
	for row := range 4093 {
		b.AppendRow(b, row%3)
	}
	return scope, b
}

func poolKeeps() bool {
	var pool sync.Pool
	for i := range 100 {
		if pool.Put(&i); pool.Get() == nil {
			return false
		}
	}
	return true
}

func TestNoAllocationPerRow(t *testing.T) {
	scope, b := manyRows(t)
	for _, c := range cases(values) {
		e, err := Compile(c[0], scope)
		if err != nil {
			continue // TestValues reports it
		}
		v := e.NewEvaluator()
		// Under the race detector a sync.Pool drops some of what it is given.
		if allocations := testing.AllocsPerRun(2, func() { v.Eval(b) }); allocations > 2 && poolKeeps() {
			t.Errorf("%s allocates %v times a batch", c[0], allocations)
		}
	}
}

// TestManual runs the examples of the manual, which have an arrow between two code spans.
func TestManual(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "expressions.md"))
	if err != nil {
		t.Fatal(err)
	}
	scope, b := sample(t)
	examples := regexp.MustCompile("`([^`]+)` → `([^`]+)`").FindAllStringSubmatch(string(page), -1)
	if len(examples) < 10 {
		t.Errorf("found %d examples", len(examples))
	}
	for _, example := range examples {
		expectValues(t, scope, b, example[1]+" → "+example[2])
	}
}

func BenchmarkSelect(b *testing.B) {
	scope, batch := manyRows(b)
	e, err := CompileCondition("r > 0 and name like 'Z%' and n in (1, 2, 3)", scope)
	if err != nil {
		b.Fatal(err)
	}
	v, rows := e.NewEvaluator(), []int32(nil)
	for b.Loop() {
		rows, _ = v.Select(batch, rows[:0])
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range cases(values + strings.TrimSpace(faults)) {
		f.Add(c[0], uint8(CQL2))
	}
	scope, b := sample(f)
	f.Fuzz(func(t *testing.T, text string, dialect uint8) {
		scope.Dialect = Dialect(dialect % 3)
		fields, _ := CompileFields(text, scope)
		if key, err := CompileSort(text, scope); err == nil {
			fields = append(fields, Field{Expr: key})
		}
		for _, field := range fields {
			if result, _ := field.Expr.NewEvaluator().Eval(b); result.Len() != b.Len() || result.Type != field.Expr.Type().Type {
				t.Fatalf("got %d rows of %s", result.Len(), result.Type)
			}
		}
	})
}
