package stream_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream"
)

// The model knows nothing of records, dots or versions, and reads the sites by plain SQL.
// Their table t has the columns tag, which names a feature whatever its gid, and x, which
// the copy's rule looks at. Every value in the others is written once, so the model can
// say which column and feature it belongs to, and what has become of it. Feature 1 holds,
// in each column, a value that stands for the column itself.

// value is one that a site has written.
type value struct {
	site   *site
	column *column
	tag    string
	// settled says that it may be gone: a site replaced it knowingly, or a restore took it.
	settled bool
	// misdated says that its site's clock was a year ahead.
	misdated bool
}

// column is one for its whole life, whatever its names.
type column struct {
	born     string
	site     *site
	withheld bool
	// shared says that it is one with a column that another site has added or rewritten likewise.
	shared bool
}

// table is a site's t: the values of its rows by the names of their columns.
type table struct {
	columns []string
	rows    []map[string]string
}

type model struct {
	*rand.Rand
	t *testing.T
	// sites has the masters first, then the copy of masters[0] where x < 50, and a read-only copy.
	sites, masters []*site
	copy, kiosk    *site
	// links are pairs of a destination, which connects, and its source.
	links   [][2]*site
	values  map[string]*value
	order   []string
	backups map[*site]backup
	// recopies counts those, and calm says that only values and names have changed.
	recopies int
	calm     bool
	log      []string
}

type backup struct {
	path             string
	values, recopies int
}

func (m *model) note(format string, args ...any) { m.log = append(m.log, fmt.Sprintf(format, args...)) }

func (m *model) fail(format string, args ...any) {
	m.t.Helper()
	for _, s := range m.sites {
		m.note("%s has %v", s.name, m.read(s).rows)
		for _, c := range s.conflicts() {
			m.note("    and the conflict %s", testenv.Must(c.MarshalJSON()))
		}
	}
	m.t.Fatalf("%s, after\n%s", fmt.Sprintf(format, args...), strings.Join(m.log, "\n"))
}

func pick[T any](m *model, all []T) T { return all[m.IntN(len(all))] }

func (m *model) read(s *site) (t table) {
	query := "select name from pragma_table_info('t')"
	if testenv.IsPostgres(s.Location) {
		query = "select attname from pg_attribute where attrelid = to_regclass('t') and attnum > 0 and not attisdropped order by attnum"
	}
	var texts []string
	for _, row := range s.SQL(query) {
		t.columns, texts = append(t.columns, row[0]), append(texts, fmt.Sprintf("coalesce(cast(%s as text), '')", row[0]))
	}
	if texts == nil {
		return t
	}
	for _, values := range s.SQL("select " + strings.Join(texts, ", ") + " from t order by sdo_gid") {
		row := map[string]string{}
		for i, name := range t.columns {
			row[name] = values[i]
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func isPayload(name string) bool { return name != "sdo_gid" && name != "tag" && name != "x" }

func (t table) payload() []string {
	return slices.DeleteFunc(slices.Clone(t.columns), func(name string) bool { return !isPayload(name) })
}

// head returns the row that stands for the columns, and body the others.
func (t table) head() map[string]string {
	return t.rows[slices.IndexFunc(t.rows, func(row map[string]string) bool { return row["tag"] == "head" })]
}

func (t table) body() []map[string]string {
	return slices.DeleteFunc(slices.Clone(t.rows), func(row map[string]string) bool { return row["tag"] == "head" })
}

func (m *model) columnOf(t table, name string) *column {
	v := m.values[t.head()[name]]
	if v == nil {
		m.fail("column %s has lost the value that stands for it", name)
	}
	return v.column
}

func (m *model) write(s *site, c *column, tag string) string {
	text := strconv.Itoa(1000 + len(m.order))
	m.values[text], m.order = &value{site: s, column: c, tag: tag}, append(m.order, text)
	return text
}

func (m *model) settle(rows []map[string]string, columns ...string) {
	for _, row := range rows {
		for _, name := range columns {
			if v := m.values[row[name]]; v != nil {
				v.settled = true
			}
		}
	}
}

func (m *model) sql(s *site, format string, args ...any) {
	m.note(s.name+": "+format, args...)
	s.later(fmt.Sprintf(format, args...))
}

// load replaces t by rows, with or without their gids.
func (m *model) load(s *site, columns []string, rows []map[string]string, types func(name string) sdo.Type) {
	var schema sdo.Schema
	for _, name := range columns {
		schema.Fields = append(schema.Fields, sdo.Field{Name: name, Type: types(name)})
	}
	batch := sdo.NewBatch(schema.Fields)
	for _, row := range rows {
		for i, name := range columns {
			appendValue(&batch.Columns[i], row[name])
		}
	}
	s.Check(s.TryLoad("t", layer.Replace, schema, batch))
}

func appendValue(c *sdo.Column, text string) {
	switch {
	case text == "":
		c.AppendNull()
	case c.Type == sdo.Integer:
		c.AppendInt(testenv.Must(strconv.ParseInt(text, 10, 64)))
	default:
		c.AppendString(text)
	}
}

func typesAt(s *site) func(string) sdo.Type {
	var schema sdo.Schema
	s.Read(func(layers ...*layer.Layer) { schema = layers[0].Schema }, "t")
	return func(name string) sdo.Type { return schema.Fields[schema.Index(name)].Type }
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{Rand: rand.New(rand.NewPCG(seed, 15)), t: t, values: map[string]*value{}, backups: map[*site]backup{}, calm: true}
	a, b := newSite(t, "a"), newSite(t, "b")
	if seed%4 == 3 {
		b = siteAt(t, "b", testenv.Postgres(t))
	}
	rows := make([]map[string]string, 5)
	for i := range rows {
		rows[i] = map[string]string{"tag": fmt.Sprint("f", i), "x": strconv.Itoa(15 * i)}
	}
	rows[0]["tag"] = "head"
	for _, name := range [...]string{"n", "m", "cost"} {
		c := &column{born: name, withheld: name == "cost"}
		for _, row := range rows {
			row[name] = m.write(a, c, row["tag"])
		}
	}
	m.load(a, []string{"tag", "x", "n", "m", "cost"}, rows, func(name string) sdo.Type {
		return map[bool]sdo.Type{true: sdo.Text, false: sdo.Integer}[name == "tag"]
	})
	m.masters, m.links = []*site{a, a.feeds(b, stream.TwoWay)}, [][2]*site{{b, a}}
	if seed%2 == 0 {
		source := pick(m, m.masters)
		c := source.feeds(newSite(t, "c"), stream.TwoWay)
		m.masters, m.links = append(m.masters, c), append(m.links, [2]*site{c, source})
	}
	m.copy = a.feeds(newSite(t, "field"), stream.Updatable, withholding("cost"))
	m.kiosk = b.feeds(newSite(t, "kiosk"), stream.ReadOnly)
	m.sites, m.links = append(slices.Clone(m.masters), m.copy, m.kiosk), append(m.links, [2]*site{m.copy, a}, [2]*site{m.kiosk, b})
	return m
}

func withholding(columns ...string) func(*stream.Setup) {
	return func(s *stream.Setup) {
		s.Group.Subset = stream.Subset{Where: map[string]string{"t": "x < 50"}, Drop: map[string][]string{"t": columns}}
	}
}

// edit changes a feature at a master or the copy.
func (m *model) edit(s *site, gentle bool) {
	t := m.read(s)
	body, payload := t.body(), t.payload()
	if len(payload) == 0 {
		return
	}
	name, choice := pick(m, payload), m.IntN(12)
	if len(body) == 0 || choice == 0 {
		tag := fmt.Sprint("f", len(m.order))
		schema := sdo.Schema{Fields: []sdo.Field{{Name: "tag"}, {Name: "x", Type: sdo.Integer}, {Name: name, Type: typesAt(s)(name)}}}
		rows := sdo.NewBatch(schema.Fields)
		for i, text := range [...]string{tag, "7", m.write(s, m.columnOf(t, name), tag)} {
			appendValue(&rows.Columns[i], text)
		}
		m.note("%s: add %s with %s = %s", s.name, tag, name, m.order[len(m.order)-1])
		s.Check(s.Write(func(tx *layer.Tx) error { _, err := tx.Insert(s.ctx(), "t", schema, rows); return err }))
		return
	}
	row := pick(m, body)
	old, gid := []map[string]string{row}, row["sdo_gid"]
	switch {
	case choice == 1:
		m.sql(s, "update t set x = %d where sdo_gid = %s", m.IntN(70), gid)
	case choice == 2 && !gentle:
		m.calm = false
		m.settleFeature(s, row)
		m.sql(s, "delete from t where sdo_gid = %s", gid)
	case choice == 3 && !gentle && !testenv.IsPostgres(s.Location):
		m.calm = false
		m.settle(old, payload...)
		m.sql(s, "insert or replace into t (sdo_gid, tag, x, %s) values (%s, '%s', %s, '%s')", name, gid, row["tag"], row["x"], m.write(s, m.columnOf(t, name), row["tag"]))
	case choice == 4:
		m.settle(old, name)
		m.misdate(s, gid, name, m.write(s, m.columnOf(t, name), row["tag"]))
	default:
		m.settle(old, name)
		m.sql(s, "update t set %s = '%s' where sdo_gid = %s", name, m.write(s, m.columnOf(t, name), row["tag"]), gid)
	}
}

// settleFeature is for a delete. That of the copy takes the withheld values too.
func (m *model) settleFeature(s *site, row map[string]string) {
	m.settle([]map[string]string{row}, slices.Collect(maps.Keys(row))...)
	for _, v := range m.values {
		if s == m.copy && v.tag == row["tag"] && v.column.withheld {
			v.settled = true
		}
	}
}

// misdate sets a value while the site's clock is a year ahead.
func (m *model) misdate(s *site, gid, name, text string) {
	m.note("%s: a year ahead, set %s = %s in %s", s.name, name, text, gid)
	m.values[text].misdated = true
	s.Check(s.Write(func(tx *layer.Tx) error {
		l := testenv.Must(tx.Layer(s.ctx(), "t"))
		r := lcr.Record{GID: testenv.Must(strconv.ParseInt(gid, 10, 64)), Time: time.Now().AddDate(1, 0, 0)}
		r.Old = lcr.Row{Batch: testenv.Must(l.Feature(s.ctx(), r.GID))}
		r.New = lcr.Row{Batch: &sdo.Batch{Columns: slices.Clone(r.Old.Batch.Columns)}}
		c := &r.New.Batch.Columns[l.Schema.Index(name)]
		*c = sdo.Column{Type: c.Type}
		appendValue(c, text)
		return tx.Apply(s.ctx(), "t", []lcr.Record{r})
	}))
}

// fill gives a new or emptied column a life of its own, and values.
func (m *model) fill(s *site, name string, withheld bool, rows []map[string]string) string {
	c, cases := &column{born: name, site: s, withheld: withheld, shared: name[0] == 'p' || len(rows) > 1}, "case sdo_gid"
	for _, row := range rows {
		cases += fmt.Sprintf(" when %s then %s", row["sdo_gid"], m.write(s, c, row["tag"]))
	}
	return cases + " end"
}

// alter changes the columns at a master.
func (m *model) alter(s *site, gentle bool) {
	t := m.read(s)
	own := slices.DeleteFunc(t.payload(), func(name string) bool { return name[0] == 'p' })
	name, other, ctx := pick(m, own), pick(m, own), s.ctx()
	withheld, head := m.columnOf(t, name).withheld, []map[string]string{t.head()}
	choice := m.IntN(6)
	if gentle {
		choice %= 2
	}
	m.calm = m.calm && choice < 2
	switch extra := fmt.Sprint("p", m.IntN(2)); {
	case choice == 0 || choice == 1 && name == other:
		m.sql(s, "alter table t rename column %s to r%d", name, len(m.log))
	case choice == 1:
		m.sql(s, "alter table t rename column %s to spare; alter table t rename column %s to %[1]s; alter table t rename column spare to %[2]s", name, other)
	case choice == 2 && testenv.IsPostgres(s.Location):
		m.settle(t.rows, name)
		m.sql(s, "alter table t alter column %s type %s using %s", name, pick(m, []string{"text", "bigint"}), m.fill(s, name, withheld, t.rows))
	case choice == 2:
		m.settle(t.rows, name)
		m.change(s, "rewrite "+name, name, m.fill(s, name, withheld, t.rows), func(tx *layer.Tx) error {
			return tx.RewriteColumn(ctx, "t", sdo.Field{Name: name, Type: pick(m, []sdo.Type{sdo.Text, sdo.Integer})})
		})
	case choice == 3:
		m.settle(t.rows, name)
		m.change(s, "drop and add "+name, name, m.fill(s, name, withheld || name == "cost", head), func(tx *layer.Tx) error {
			return errors.Join(tx.DropColumn(ctx, "t", name), tx.AddColumn(ctx, "t", sdo.Field{Name: name, Type: sdo.Integer}))
		})
	case slices.Contains(t.columns, extra):
		m.settle(t.rows, extra)
		m.change(s, "drop "+extra, "", "", func(tx *layer.Tx) error { return tx.DropColumn(ctx, "t", extra) })
	default:
		m.sql(s, "alter table t add column %s bigint; update t set %[1]s = %s", extra, m.fill(s, extra, false, head))
	}
}

// change alters t, and then sets a column to an expression, in one transaction.
func (m *model) change(s *site, what, name, expression string, alter func(*layer.Tx) error) {
	m.note("%s: %s %s", s.name, what, expression)
	s.Check(s.Write(func(tx *layer.Tx) error {
		err := alter(tx)
		if err != nil || name == "" {
			return err
		}
		return tx.Conn().Exec(s.ctx(), fmt.Sprintf("update t set %s = %s", name, expression))
	}))
}

// replace exports t, changes a value, and loads that with --replace.
func (m *model) replace(s *site) {
	t := m.read(s)
	m.calm = false
	if body, payload := t.body(), t.payload(); len(body) > 0 && len(payload) > 0 {
		row, name := pick(m, body), pick(m, payload)
		m.settle([]map[string]string{row}, name)
		row[name] = m.write(s, m.columnOf(t, name), row["tag"])
	}
	columns := t.columns[m.IntN(2):]
	m.note("%s: replace with the columns %v: %v", s.name, columns, t.rows)
	m.load(s, columns, t.rows, typesAt(s))
	for _, v := range m.values { // with new ids, no site need keep a withheld value that this one never had
		v.settled = v.settled || s == m.copy && columns[0] != "sdo_gid" && v.column.withheld && v.site != m.masters[0]
	}
}

// kept returns the values in a site's conflicts.
func (m *model) kept(s *site) (texts []string) {
	for _, c := range s.conflicts() {
		for i := 1; c.Lost.Exists() && i < len(c.Schema.Fields); i++ {
			if c.Columns == nil || slices.Contains(c.Columns, c.Schema.Fields[i].Name) {
				texts = append(texts, string(c.Lost.Batch.Columns[i].AppendText(nil, c.Lost.At)))
			}
		}
	}
	return texts
}

// restore takes a backup of a site, or goes back to the one that it has. What was
// written there since is lost, and so are its new conflicts. No other site's edit may be.
func (m *model) restore(s *site) {
	b, saved := m.backups[s]
	if testenv.IsPostgres(s.Location) {
		return
	} else if !saved {
		m.note("%s: back up", s.name)
		m.backups[s] = backup{s.backUp(), len(m.order), m.recopies}
		return
	}
	m.note("%s: restore", s.name)
	m.calm = false
	for _, text := range m.order[b.values:] {
		m.values[text].settled = m.values[text].settled || m.values[text].site == s
	}
	for _, text := range m.kept(s) {
		m.settle([]map[string]string{{"": text}}, "")
	}
	if t := m.read(s); b.recopies < m.recopies { // a site hands in nothing from before its last copy
		m.settle(t.rows, t.columns...)
	}
	delete(m.backups, s)
	s.restore(b.path)
}

var advice = regexp.MustCompile("--from ([a-z]+)`| at ([a-z]+), so \\w+ is out of step")

// sync does what a user would, who follows the advice of any problem. It reports whether anything happened.
func (m *model) sync(link [2]*site) bool {
	s, source := link[0], link[1]
	e := s.trySync(source.name)
	m.note("%s: sync with %s: %d sent, %d received %s", s.name, source.name, e.Sent.Records, e.Received.Records, e.Problem)
	defer m.checkWithheld()
	if e.Problem == "" {
		return e.Sent.Records+e.Received.Records > 0
	}
	if !strings.Contains(e.Problem, "replicate recopy") {
		m.fail("the problem has no remedy")
	}
	from := source.name
	if slices.Contains(m.masters, s) {
		from = pick(m, link[:]).name
		if named := advice.FindStringSubmatch(e.Problem); named != nil {
			from = cmp.Or(named[1], named[2])
		}
	}
	m.calm = false
	m.recopies++
	outcome, err := s.node.Recopy(s.ctx(), stream.Choice{Site: source.name}, from)
	m.note("%s: recopy from %s: %d handed in, %d conflicts", s.name, from, outcome.HandedIn, outcome.Conflicts)
	if err != nil {
		m.fail("%v", err)
	}
	return true
}

func (m *model) checkWithheld() {
	texts := m.kept(m.copy)
	for _, row := range m.read(m.copy).rows {
		texts = slices.AppendSeq(texts, maps.Values(row))
	}
	for _, text := range texts {
		if v := m.values[text]; v != nil && v.column.withheld {
			m.fail("the copy has the withheld value %s", text)
		}
	}
}

func (m *model) quiesce() {
	for round, moved := 0, true; moved; round++ {
		if round > 12 {
			m.fail("the sites never come to rest")
		}
		moved = false
		for _, link := range m.links {
			moved = m.sync(link) || moved
		}
	}
}

func (m *model) check() {
	first := m.read(m.masters[0])
	for _, s := range m.sites {
		want := first.rows
		if s == m.copy {
			want = nil
			for _, row := range first.rows {
				if x, _ := strconv.Atoi(row["x"]); x < 50 {
					row = maps.Clone(row)
					maps.DeleteFunc(row, func(name, _ string) bool { return isPayload(name) && m.columnOf(first, name).withheld })
					want = append(want, row)
				}
			}
		}
		if !slices.EqualFunc(m.read(s).rows, want, maps.Equal) {
			m.fail("%s differs from %s", s.name, m.masters[0].name)
		}
		for _, r := range s.status().Replicas {
			if r.State != stream.InStep {
				m.fail("at %s, %s is %s: %s", s.name, r.Site, r.State, r.Problem)
			}
		}
	}
	found, tags, contested := map[string]bool{}, map[string]bool{}, false
	for _, s := range m.sites {
		for _, text := range m.kept(s) {
			found[text] = true
		}
		contested = contested || len(s.conflicts()) > 0
	}
	for _, row := range first.rows {
		if tags[row["tag"]] && !contested {
			m.fail("feature %s is there twice", row["tag"])
		}
		tags[row["tag"]] = true
		for _, name := range first.payload() {
			m.checkValue(first, row, name)
			found[row[name]] = true
		}
	}
	if len(first.rows) >= 2*len(tags) {
		m.fail("every feature is there twice")
	}
	for _, text := range m.order {
		if v := m.values[text]; !v.settled && !found[text] && v.tag != "head" {
			m.fail("the value %s of %s is not there, was not replaced by an edit that saw it, and is in no conflict", text, v.site.name)
		}
	}
}

func (m *model) checkValue(t table, row map[string]string, name string) {
	v, c := m.values[row[name]], m.columnOf(t, name)
	if v == nil {
		return
	}
	addedAtBoth := v.column.born == c.born && v.column.site != c.site && v.column.shared && c.shared
	if v.tag != row["tag"] || v.column != c && !addedAtBoth {
		m.fail("the value %s is in column %s of %s, where it does not belong", row[name], name, row["tag"])
	}
	for _, text := range slices.Backward(m.order) {
		if last := m.values[text]; m.calm && last.tag == v.tag && last.column == c {
			if last != v && !last.misdated {
				m.fail("the value %s has won against the later %s", row[name], text)
			}
			break
		}
	}
}

// TestSitesHoldToAModel has two or three masters, a field copy and a read-only one take
// edits, changes to columns, replacements, wrong clocks and restores, and sync in any
// order. CARTOUCHE_SOAK gives the number of seeds.
func TestSitesHoldToAModel(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("CARTOUCHE_SOAK"))
	for seed := range max(seeds, 6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, gentle := newModel(t, uint64(seed)), seed%5 == 0
			editors := m.sites[:len(m.sites)-1]
			for range 45 {
				switch choice := m.IntN(40); {
				case choice < 12:
					m.sync(pick(m, m.links))
				case choice < 17:
					m.alter(m.masters[m.IntN(len(m.masters))*m.IntN(2)], gentle)
				case choice < 19 && !gentle:
					m.replace(pick(m, editors))
				case choice < 23 && !gentle:
					m.restore(pick(m, m.sites[:3+m.IntN(len(m.sites)-2)]))
				case choice == 23 && m.read(m.kiosk).rows != nil:
					m.change(m.kiosk, "drop t", "", "", func(tx *layer.Tx) error { return tx.Drop(t.Context(), "t") })
				default:
					m.edit(pick(m, editors), gentle)
				}
			}
			m.quiesce()
			m.check()
		})
	}
}
