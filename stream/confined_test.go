package stream_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/sdo"
	"cartouche/stream"
)

func TestATokenThatWritesFeaturesAltersNoLayer(t *testing.T) {
	ctx := t.Context()
	for text, change := range map[string]func(*layer.Tx) error{
		"b dropped layer t":        func(tx *layer.Tx) error { return tx.Drop(ctx, "t") },
		"dropped column m":         func(tx *layer.Tx) error { return tx.DropColumn(ctx, "t", "m") },
		"b renamed column m":       func(tx *layer.Tx) error { return tx.RenameColumn(ctx, "t", "m", "k") },
		"b added column k":         func(tx *layer.Tx) error { return tx.AddColumn(ctx, "t", sdo.Field{Name: "k"}) },
		"b changed the coordinate": func(tx *layer.Tx) error { return tx.SetCRS(ctx, "t", "EPSG:3857") },
		"b replaced layer t":       func(tx *layer.Tx) error { _, err := tx.Prepare(ctx, "t", sdo.Schema{}, layer.Replace); return err },
	} {
		a, b := newSite(t, "a").filled(1), newSite(t, "b")
		b.dials(a, rightsOn("t"))
		a.feeds(b, stream.TwoWay).reload("") // with the same columns, that is only features
		b.sync()
		b.alter(change)
		b.fails(text)
		a.has("t", "1|1|1|∅|POINT (1 1)")
		a.isStopped("without --alter")
		b.dials(a, auth.Rights{Alter: []string{"t"}, Replicate: []string{"g"}})
		testenv.Must(a.node.Retry(ctx, stream.Choice{}))
		b.sync()
	}

	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	b.Load("t", "", sdo.NewPoint(1, 1))
	b.dials(a, rightsOn("t"))
	group := stream.Group{Name: "g", Mode: stream.OneWay, Layers: []string{"t"}}
	_, err := b.node.Add(ctx, stream.Setup{Group: group, Link: testenv.Must(link.Parse(a.Location)), Replace: true})
	refused(t, err, "--alter")
	a.has("t", "1|1|1|∅|POINT (1 1)")
}

// confinedCopy checks out the features of t where n < 3, without m, and has the copy use its token.
func confinedCopy(a *site) (*site, *tampered) {
	t := a.T
	t.Setenv("CARTOUCHE_SECRETS", t.TempDir())
	file := filepath.Join(t.TempDir(), "field.db")
	s := a.setup(&site{name: "field"}, stream.Updatable, hiding("m"))
	s.Group.Subset.Where = map[string]string{"t": "n < 3"}
	_, _, err := a.node.CheckoutVia(a.ctx(), file, s, testenv.Must(link.Parse("https://hq.example.org")))
	a.Check(err)
	field := siteAt(t, "field", file)
	return field, field.dials(a, testenv.Must(auth.List(a.ctx(), a.Store.Store))[0].Rights)
}

func TestAConfinedTokenReadsOnlyItsAreaAndColumns(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(4)
	field, holder := confinedCopy(a)
	if rights := testenv.Must(auth.List(ctx, a.Store.Store))[0].Rights; rights.MayRead("t") {
		t.Errorf("the rights are %+v", rights)
	}
	for _, adjust := range []func(*stream.Setup){func(*stream.Setup) {}, hiding("m"), func(s *stream.Setup) { s.Group.Name = "h" }} {
		_, err := field.node.Add(ctx, a.setup(field, stream.Updatable, replacing, adjust))
		if err == nil {
			t.Fatal("the copy got other rules")
		}
		other := newSite(t, "field")
		other.node = stream.Open(other.Store.Store, stream.Options{Dial: func(context.Context, link.Link) (stream.Site, error) { return holder, nil }})
		_, err = other.node.Add(ctx, a.setup(other, stream.Updatable, adjust))
		if _, ok := errors.AsType[stream.Refusal](err); !ok {
			t.Errorf("a second copy gave %v", err)
		}
	}

	// The copy's word on which column is the withheld one counts for nothing.
	holder.request = func(r *stream.Request) {
		if r.Cursor != nil {
			r.Cursor = new(*r.Cursor)
			r.Cursor.Naming = stream.Naming{Former: map[string]string{"t\nm": "other"}}
		}
	}
	for _, sql := range []string{"update t set m = 50, s = 'a'", "alter table t rename m to cost", "update t set cost = 60, s = 'b'"} {
		a.SQL(sql)
		field.sync()
	}
	field.has("t", "1|1|b|POINT (1 1)", "2|2|b|POINT (2 2)")
	field.recopy("a")
	field.has("t", "1|1|b|POINT (1 1)", "2|2|b|POINT (2 2)")
}

func TestAConfinedTokenWritesOnlyItsAreaAndColumns(t *testing.T) {
	a := newSite(t, "a").filled(4)
	field, holder := confinedCopy(a)
	field.SQL(`alter table t add column m bigint; update t set m = 9, s = 'mine' where sdo_gid = 1; insert into t (sdo_gid, n) values (3, 0), (77, 0);
		update t set n = 8 where sdo_gid = 2; update t set s = 'left' where sdo_gid = 2`)
	field.sync()
	want := []string{"1|1|1|mine|POINT (1 1)", "2|8|2|left|POINT (2 2)", "3|3|3|∅|POINT (3 3)", "4|4|4|∅|POINT (4 4)"}
	a.has("t", want...)
	field.has("t", "1|1|mine|9|POINT (1 1)")
	if n := len(a.conflicts()); n != 3 {
		t.Errorf("there are %d conflicts", n)
	}
	holder.record = func(r *lcr.Record) { r.GID = 4 }
	field.alter(func(tx *layer.Tx) error { return tx.Delete(t.Context(), "t", []int64{1}) })
	field.sync()
	a.has("t", want...)
}
