package stream_test

import (
	"fmt"
	"slices"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/stream"
)

// reload replaces t by its own features, without some fields.
func (s *site) reload(crs string, without ...string) {
	s.T.Helper()
	schema, rows := sdo.Schema{CRS: crs}, &sdo.Batch{}
	s.Read(func(layers ...*layer.Layer) {
		s.Check(layers[0].Each(s.ctx(), func(features *sdo.Batch) error {
			for i, field := range layers[0].Schema.Fields {
				if !slices.Contains(without, field.Name) {
					schema.Fields, rows.Columns = append(schema.Fields, field), append(rows.Columns, features.Columns[i])
				}
			}
			return nil
		}))
	}, "t")
	s.Check(s.TryLoad("t", layer.Replace, schema, rows))
}

func TestAReplacementInACopyKeepsWhatItNeverHad(t *testing.T) {
	a := newSite(t, "a").filled(2)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	field := a.feeds(newSite(t, "field"), stream.Updatable, hiding("m"))
	field.SQL("update t set s = 'seen' where sdo_gid = 1")
	field.reload("")
	field.sync()
	b.sync()
	want := []string{"1|1|1|seen|POINT (1 1)", "2|2|2|∅|POINT (2 2)"}
	b.has("t", want...)
	a.lost()

	for problem, reload := range map[string]func(){
		"would lose the columns":           func() { field.reload("", "sdo_gid") },
		"another coordinate system":        func() { field.reload("EPSG:3857") },
		"the copy field replaced layer t,": func() { field.reload("", "n") },
	} {
		reload()
		field.fails(problem)
		a.has("t", want...)
		field.recopy("a")
		field.sync()
		a.has("t", want...)
		field.has("t", "1|1|seen|POINT (1 1)", "2|2|∅|POINT (2 2)")
	}
}

func TestTwoReplacementsDoNotAddUp(t *testing.T) {
	for _, mode := range []stream.Mode{stream.TwoWay, stream.Updatable} {
		a := newSite(t, "a").filled(2)
		b := a.feeds(newSite(t, "b"), mode)
		a.filled(2)
		b.filled(1)
		b.fails("b replaced layer t")
		a.has("t", "3|1|1|∅|POINT (1 1)", "4|2|2|∅|POINT (2 2)")
		b.recopy("a")
		b.sync()
		a.has("t", "3|1|1|∅|POINT (1 1)", "4|2|2|∅|POINT (2 2)")
		b.equals(a, "t")
		if conflicts := b.conflicts(); len(conflicts) != 1 || !conflicts[0].Lost.Exists() {
			t.Errorf("the conflicts are %+v", conflicts)
		}
	}
}

func TestAReplacementSparesADestinationsOwn(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		a := newSite(t, "a").filled(2)
		shop := a.feeds(siteAt(t, "shop", location), stream.OneWay)
		shop.SQL("alter table t add column shelf text; update t set shelf = 'A1' where sdo_gid = 1")
		a.reload("", "m")
		shop.sync()
		shop.has("t", "1|1|∅|A1|POINT (1 1)", "2|2|∅|∅|POINT (2 2)")
		shop.SQL("insert into t (sdo_gid, shelf) values (99, 'B2')")
		a.reload("", "sdo_gid")
		shop.sync()
		shop.has("t", "3|1|∅|∅|POINT (1 1)", "4|2|∅|∅|POINT (2 2)", "99|∅|∅|B2|∅")
		shop.lost("1 delete shop: n=1, s=, shelf=A1, geometry=POINT (1 1)")
	})
}

func TestAReadOnlyCopyGetsBackWhatItLost(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		ctx, a := t.Context(), newSite(t, "a").filled(2)
		kiosk := a.feeds(siteAt(t, "kiosk", location), stream.ReadOnly)
		for i, spoil := range []func(){
			func() { kiosk.alter(func(tx *layer.Tx) error { return tx.Drop(ctx, "t") }) },
			func() { kiosk.alter(func(tx *layer.Tx) error { return tx.DropColumn(ctx, "t", "m") }) },
			func() { kiosk.SQL("alter table t rename n to k") },
			func() { kiosk.reload("", "n") },
			func() { kiosk.alter(func(tx *layer.Tx) error { return tx.Rename(ctx, "t", "u") }) },
		} {
			spoil()
			if state := kiosk.status().Replicas[0].State; state == stream.InStep {
				t.Errorf("after change %d the state is %s", i, state)
			}
			kiosk.sync()
			kiosk.equals(a, "t")
			a.SQL(fmt.Sprint("update t set n = ", 10+i))
			if e := kiosk.sync(); e.Received.Records != 2 {
				t.Errorf("after change %d, %d records came", i, e.Received.Records)
			}
			kiosk.equals(a, "t")
		}
	})
}

func TestACopysOwnColumnYieldsToItsMasters(t *testing.T) {
	a := newSite(t, "a").filled(1)
	field := a.feeds(newSite(t, "field"), stream.Updatable)
	field.SQL("alter table t add column k text; update t set k = 'mine'")
	field.sync()
	a.SQL("alter table t add column k bigint")
	field.sync()
	field.has("t", "1|1|1|∅|∅|POINT (1 1)")
	a.lost("1 refused field: k=mine")
}
