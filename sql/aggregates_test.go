package sql_test

import (
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/query"
)

// aggregates are calls on the table points, with ;; between.
const aggregates = `count(v) ;; sum(v) ;; avg(v) ;; avg(v / 7.0) ;; sum(v::float8 / 7) ;; min(t) ;; max(v * interval '1 h') ;; avg(v * interval '1 day')
	stddev(v) ;; stddev_pop(v::float8) ;; variance(v / 3.0) ;; var_pop(v) ;; corr(v, id) ;; covar_pop(v, id) ;; covar_samp(v, id)
	regr_slope(v, id) ;; regr_intercept(v, id) ;; regr_r2(v, id) ;; regr_count(v, k) ;; regr_avgx(v, id) ;; regr_sxy(v, id)
	bool_and(v > 3) ;; bool_or(v > 38) ;; bit_or(v) ;; bit_xor(v) ;; count(*) filter (where v > 20)
	percentile_cont(0.3) within group (order by v) ;; percentile_cont(0.3) within group (order by v desc)
	percentile_disc(array[0.1, 0.9]) within group (order by t) ;; mode() within group (order by v) ;; mode() within group (order by t desc)
	string_agg(t, ',' order by v desc, id) ;; array_agg(v order by t nulls first, id) ;; array_agg(id order by id) filter (where v < 5)
	json_agg(t order by id) ;; jsonb_agg(v order by id desc) ;; jsonb_object_agg(id, t)
	count(distinct v) ;; count(distinct v / 2.0) ;; count(distinct (k, t)) ;; sum(distinct v) filter (where id > 99) ;; avg(distinct v / 4.0)
	string_agg(distinct t, '-') ;; string_agg(distinct t, '-' order by t desc) ;; array_agg(distinct v) ;; jsonb_agg(distinct v) ;; max(distinct t)
	st_npoints(st_collect(distinct geom)) ;; st_astext(st_makeline(geom order by v, id) filter (where v < 9))`

func TestAggregatesAgreeWithPostgreSQL(t *testing.T) {
	p := newPeer(t)
	texts := []string{"select id, regexp_matches(t || id, '([a-c])|(1)', 'g') from points"}
	for line := range strings.Lines(aggregates) {
		calls := strings.ReplaceAll(strings.TrimSpace(line), " ;;", ",")
		texts = append(texts,
			"select "+calls+" from points",
			"select "+calls+" from points where id < 0",
			"select t, k, "+calls+" from points group by 1, 2",
			"select extract(dow from date '2024-01-01' + v::int), "+calls+" from points group by 1")
	}
	for _, text := range texts {
		want := canonical(testenv.Must(p.ask(t.Context(), text)), false)
		for _, memory := range []int64{0, 128 << 10} {
			rows, err := p.rows(text, query.Options{Memory: memory})
			if got := canonical(rows, false); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s, in %d bytes: %v\n%q, want\n%q", text, memory, err, got, want)
			}
		}
	}
}
