package sql_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/query"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	seed    = flag.Uint64("seed", 1, "that of the tables and the random queries")
	queries = flag.Int("queries", 400, "how many random queries to put to PostGIS")
)

// peer is PostGIS with the tables of a catalog.
type peer struct {
	*catalog
	conn *pgconn.PgConn
}

func newPeer(t *testing.T) peer {
	p := peer{newCatalog(t, *seed), testenv.Must(pgconn.Connect(t.Context(), testenv.PostGIS(t)))}
	t.Cleanup(func() { p.conn.Close(context.Background()) })
	testenv.Must(p.conn.Exec(t.Context(), p.script.String()+"analyze; set jit = off").ReadAll())
	return p
}

func (p peer) ask(ctx context.Context, text string) (rows [][]string, err error) {
	result := p.conn.ExecParams(ctx, text, nil, nil, nil, nil).Read()
	for _, row := range result.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
		rows = append(rows, cells)
	}
	return rows, result.Err
}

// canonical spells rows so that both systems' are equal, and sorts them unless their order counts.
func canonical(rows [][]string, ordered bool) (lines []string) {
	for _, row := range rows {
		for i, cell := range row {
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				row[i] = strconv.FormatFloat(number, 'g', 8, 64)
			} else if cell == "true" || cell == "false" {
				row[i] = cell[:1]
			}
		}
		lines = append(lines, strings.Join(row, "|"))
	}
	if !ordered {
		slices.Sort(lines)
	}
	return lines
}

// compare fails the test if our answer is not the one wanted.
func (p peer) compare(t *testing.T, text string, want [][]string, ordered bool) {
	t.Helper()
	got, err := p.rows(text, query.Options{})
	ours, theirs := canonical(got, ordered), canonical(want, ordered)
	if err != nil {
		t.Errorf("%s\n%v", text, err)
	} else if !slices.Equal(ours, theirs) {
		same := 0
		for same < min(len(ours), len(theirs)) && ours[same] == theirs[same] {
			same++
		}
		first := func(lines []string) []string { return lines[same:min(same+3, len(lines))] }
		t.Errorf("%s\ngot %d rows, want %d; after %d alike, got %q, want %q", text, len(ours), len(theirs), same, first(ours), first(theirs))
	}
}

// writtenQueries returns those of testdata, with no comments.
func writtenQueries() []string {
	return regexp.MustCompile(`(?m)^[^-\n].*[^;\n]`).FindAllString(string(testenv.Must(os.ReadFile("testdata/queries.sql"))), -1)
}

func TestQueriesAgainstPostGIS(t *testing.T) {
	p := newPeer(t)
	t.Run("written", func(t *testing.T) {
		endsInOrder := regexp.MustCompile(`order by [^()]*$`)
		for _, text := range writtenQueries() {
			want, err := p.ask(t.Context(), text)
			if err != nil {
				t.Errorf("%s\nPostGIS: %v", text, err)
			} else {
				p.compare(t, text, want, endsInOrder.MatchString(text))
			}
		}
	})
	t.Run("random", func(t *testing.T) {
		testenv.Must(p.ask(t.Context(), "set statement_timeout = '1s'"))
		withRows := 0
		for i := range *queries {
			g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(i)))}
			text := fmt.Sprintf("select id, k, v, t, st_astext(geom) from (%s) result", g.query(scope{depth: 1 + i%3}))
			want, err := p.ask(t.Context(), text)
			switch {
			case pgconn.Timeout(err) || err != nil && strings.Contains(err.Error(), "statement timeout"):
			case err != nil:
				t.Errorf("%s\nPostGIS: %v", text, err)
			default:
				p.compare(t, text, want, false)
				withRows += min(len(want), 1)
			}
		}
		if withRows < *queries/2 {
			t.Errorf("only %d of %d queries had rows", withRows, *queries)
		}
	})
}
