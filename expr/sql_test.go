package expr

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// sqlColumns has, for each type, the names of its columns and the values that they draw from.
var sqlColumns = []struct{ names, typ, values string }{
	{"i j", "bigint", "0|1|-1|2|7|-13|1000003|-4294967296|9223372036854775807|-9223372036854775808"},
	{"k", "integer", "0|1|-1|2|3|-7|29|1234|-56789|2147483647|-2147483648"},
	{"f g", "float8", "0|1|0.5|2.5|-3.5|0.1|2.675|-1234.5678|1e-5|123456789.125|1e15|3e18"},
	{"n m", "numeric", "0|1|1.50|-2.5|0.05|0.999|-0.001|123.456|99999.995|12345678901234567890.1"},
	{"s u", "text", `|a|abc|b|a b  c| padded |Zürich 12.5|12|t|50% of_it|it's \"so"|a,b`},
	{"b", "boolean", "true|false"},
	{"d", "date", "2024-02-29|2023-01-31|2021-01-03|1969-12-31|2000-12-31|1582-10-10|0001-01-01"},
	{"t v", "timestamp", "2024-01-31 12:00|2024-02-29 23:59:59.999999|2020-12-31 00:00|1969-12-31 06:07:08.5|2000-03-01 00:30|1900-01-01 13:14:15"},
	{"z", "timestamptz", "2024-03-10 07:00Z|2024-11-03 05:30Z|1999-12-31 23:00:00.25Z"},
	{"js", "json", `{"a":[1,2],"b":1.50}|{"b": "2", "a": null, "b": "3"}|[1, "a", {"x": 1e2}]|"a"|null|1`},
}

// sqlTable holds the same seeded rows here and in PostgreSQL.
type sqlTable struct {
	conn  *pgx.Conn
	scope Scope
	batch sdo.Batch
}

// tryFunction gives the type of an expression, and then its text for each row, or "!" where it fails.
const tryFunction = `create function try(e text) returns setof text language plpgsql as $$
declare r record; answer text;
begin
	begin
		execute format('select pg_typeof((select %s from sample limit 0))::text', e) into answer;
	exception when others then answer = '!' || sqlstate;
	end;
	return next answer;
	for r in select id from sample where answer not like '!%' order by id loop
		begin
			execute format('select (%s)::text from sample where id = %s', e, r.id) into answer;
		exception when others then answer = '!';
		end;
		return next coalesce(answer, '~');
	end loop;
end $$`

func newSQLTable(t *testing.T, random *rand.Rand, rows int) *sqlTable {
	table := &sqlTable{conn: testenv.Must(pgx.Connect(t.Context(), testenv.Postgres(t)))}
	t.Cleanup(func() { table.conn.Close(context.Background()) })
	var names []string
	var types []Type
	selected := make([]string, rows)
	for _, c := range sqlColumns {
		for name := range strings.FieldsSeq(c.names) {
			written, _ := sqlType(c.typ)
			values, column := append(strings.Split(c.values, "|"), "~"), sdo.Column{Type: written.Type.Type}
			random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
			for row := range rows {
				literal := strings.Replace(quote(values[row%len(values)], "'"), "'~'", "null", 1) + "::" + c.typ
				value, _ := testenv.Must(Compile(literal, Scope{Dialect: PostgreSQL})).Constant()
				column.AppendFrom(value, 0)
				selected[row] += ", " + literal + " as " + name
			}
			names, types, table.batch.Columns = append(names, name), append(types, written.Type), append(table.batch.Columns, column)
		}
	}
	for row := range selected {
		selected[row] = fmt.Sprint("select ", row, " as id", selected[row])
	}
	testenv.Must(table.conn.Exec(t.Context(), "set timezone = 'UTC'; create table sample as "+strings.Join(selected, " union all ")+";"+tryFunction))
	table.scope = Scope{Dialect: PostgreSQL, Resolve: func(name string) (int, Type, error) {
		i, err := Lookup(name, names)
		return i, types[i], err
	}}
	return table
}

// ours answers as tryFunction does.
func (table *sqlTable) ours(text string) (answers []string, refusal error) {
	e, err := Compile(text, table.scope)
	if err != nil {
		return nil, err
	}
	answers = []string{e.Type().Settled().SQLName()}
	v := testenv.Must(e.As(Type{Type: sdo.Text})).NewEvaluator()
	column, _ := v.Eval(&table.batch)
	for row := range column.Len() {
		if answers = append(answers, string(column.BytesAt(row))); column.IsNull(row) {
			answers[row+1] = "~"
		}
	}
	for _, failure := range v.Failures() {
		answers[failure.Row+1], refusal = "!", failure.Err
	}
	return answers, refusal
}

// compare holds an expression against PostgreSQL. Unless strict, either may refuse what the other answers.
func (table *sqlTable) compare(t *testing.T, text string, strict bool) (agreed int) {
	t.Helper()
	rows, _ := table.conn.Query(t.Context(), "select try($1)", text)
	want := testenv.Must(pgx.CollectRows(rows, pgx.RowTo[string]))
	got, refusal := table.ours(text)
	switch {
	case want[0][0] == '!' || got == nil:
		if strict && (got == nil) != (want[len(want)-1][0] == '!') {
			t.Errorf("%s gives %q, %v; want %q", text, got, refusal, want)
		}
		return 0
	case got[0] != want[0]:
		t.Errorf("%s is of type %s; want %s", text, got[0], want[0])
	}
	for row := 1; row < len(want); row++ {
		if sameAnswer(got[row], want[row], want[0]) {
			agreed++
		} else if strict || got[row] != "!" && want[row] != "!" {
			var values []string
			for i := range table.batch.Columns {
				values = append(values, string(table.batch.Columns[i].AppendText(nil, row-1)))
			}
			t.Errorf("%s = %q, want %q (%v), for %q", text, got[row], want[row], refusal, values)
			break
		}
	}
	return agreed
}

// sameAnswer allows for the last bits of the C library's functions, for the sign of zero,
// and for the digit more that PostgreSQL prints of some large reals.
func sameAnswer(got, want, typ string) bool {
	a, notOurs := strconv.ParseFloat(got, 64)
	b, notTheirs := strconv.ParseFloat(want, 64)
	if typ == "real" && notOurs == nil && notTheirs == nil {
		return float32(a) == float32(b)
	}
	return got == want || typ == "double precision" && notOurs == nil && notTheirs == nil && (a != b || a == 0 || math.Abs(a) > 1<<53) && math.Abs(a-b) <= 1e-14*math.Abs(b)
}

func scalarCases() (all []string) {
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("testdata/scalars.sql")))) {
		if !strings.HasPrefix(line, "--") {
			all = append(all, strings.Split(strings.TrimSpace(line), " ;; ")...)
		}
	}
	return all
}

// sqlForms has ways to make a value of each kind, of others in capitals.
var sqlForms = map[byte][]string{
	'I': {"i", "k", "3", "-2", "I + I", "I - I", "I * I", "I / I", "I % I", "-I", "length(S)", "N::int", "N::bigint", "abs(I)",
		"D::date - d", "coalesce(I, I)", "nullif(I, I)", "position(S in S)", "B::int", "case when B then I else I end"},
	'N': {"f", "n", "m", "1.25", "I", "N + N", "N - N", "N * N", "N / N", "-N", "round(N)", "round(N::numeric, 2)", "floor(N)",
		"N::numeric", "N::float8", "greatest(N, N)", "coalesce(N, N)", "nullif(N, N)", "extract(epoch from P)", "extract(second from D)",
		"extract(week from D)", "sign(N)", "sqrt(abs(N))", "(array[N, N])[2]", "case when B then N else N end"},
	'S': {"s", "u", "'b'::text", "S || S", "S || I", "upper(S)", "substr(S, k % 5, 3)", "replace(S, S, S)", "P::text", "D::text",
		"array[S, S]::text", "concat(B, S)", "trim(S)", "least(S, S)", "to_char(D, 'IW Dy HH12:MI')", "row(I, S)::text"},
	'B': {"b", "N < N", "I = N", "I >= I", "S < S", "D <= D", "P > P", "B and B", "B or B", "not B", "N is null", "I in (I, 1, 2)",
		"N between N and N", "S like S", "I = any (array[I, I])", "N is distinct from N"},
	'D': {"t", "v", "z", "d", "D + P", "D - P", "date_trunc('month', D)", "date_trunc('week', D)", "D::date + k % 500", "greatest(D, D)"},
	'P': {"interval '1 mon 2 days -3 h'", "t - v", "D - t", "age(D, D)", "P + P", "-P", "P * (k % 9)", "P / 7", "justify_interval(P)"},
}

func randomSQL(random *rand.Rand, kind byte, depth int) string {
	forms := sqlForms[kind]
	if depth <= 0 {
		forms = forms[:map[byte]int{'I': 4, 'N': 4, 'S': 3, 'B': 1, 'D': 4, 'P': 2}[kind]]
	}
	var text strings.Builder
	quoted := false
	for _, b := range []byte(forms[random.IntN(len(forms))]) {
		if quoted = quoted != (b == '\''); sqlForms[b] != nil && !quoted {
			text.WriteString("(" + randomSQL(random, b, depth-1) + ")")
		} else {
			text.WriteByte(b)
		}
	}
	return text.String()
}

func TestScalarsAgreeWithPostgreSQL(t *testing.T) {
	seed, _ := strconv.ParseUint(os.Getenv("CARTOUCHE_SEED"), 10, 64)
	random := rand.New(rand.NewPCG(seed, 1))
	table := newSQLTable(t, random, 13)
	for _, text := range scalarCases() {
		table.compare(t, text, true)
	}
	const tries = 400
	agreed := 0
	for range tries {
		agreed += table.compare(t, randomSQL(random, "INSBDP"[random.IntN(6)], 1+random.IntN(3)), false)
	}
	if agreed < tries*table.batch.Len()*9/10 {
		t.Errorf("only %d answers to random expressions could be compared", agreed)
	}
}

func FuzzSQL(f *testing.F) {
	for _, text := range scalarCases() {
		f.Add(text)
	}
	for _, c := range cases(sqlTrees) {
		f.Add(c[0])
	}
	scope, b := sample(f)
	columns := scope.Resolve
	scope.Dialect, scope.MaxBytes = PostgreSQL, 1<<20
	scope.Resolve = func(name string) (int, Type, error) {
		i := strings.Index("s i f b d z u g", name[:min(1, len(name))])
		return columns([]string{"name", "n", "r", "ok", "day", "seen", "code", "geometry"}[max(i, 0)/2])
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := parseSQL(text)
		if err != nil {
			_ = err.Error()
			return
		}
		if same := n.Rewrite(func(*Node) *Node { return nil }); !same.Equal(n) || n.String() == "" || n.Text() == "" {
			t.Fatalf("%q is not spelt or rewritten", text)
		}
		e, err := scope.Compile(n)
		if err == nil {
			e, err = e.Spelled()
		}
		if err != nil {
			_ = err.Error()
			return
		}
		v := e.NewEvaluator()
		v.MaxBytes = scope.MaxBytes
		if result, _ := v.Eval(b); result.Len() != b.Len() || result.Type != e.Type().Type {
			t.Fatalf("got %d rows of %s", result.Len(), result.Type)
		}
	})
}
