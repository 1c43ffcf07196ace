package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/sdo"
	"cartouche/stream"
)

func rightsOn(layers ...string) auth.Rights {
	return auth.Rights{Write: layers, Replicate: []string{"g"}}
}

// tampered is a site whose requests and packets are altered on their way to it.
type tampered struct {
	stream.Site
	request func(*stream.Request)
	record  func(*lcr.Record)
}

func (s *tampered) Call(ctx context.Context, r stream.Request, in stream.Stream, out func(stream.Packet) error) (stream.Reply, error) {
	if s.request != nil {
		s.request(&r)
	}
	if in == nil {
		return s.Site.Call(ctx, r, in, out)
	}
	return s.Site.Call(ctx, r, func(each func(stream.Packet) error) error {
		return in(func(p stream.Packet) error {
			for i := 0; s.record != nil && i < len(p.Records); i++ {
				s.record(&p.Records[i])
			}
			return p.Frames(0, func(f stream.Frame) error { return each(testenv.Must(f.Packet())) })
		})
	}, out)
}

// dials has s reach a host as the holder of a token with its own name.
func (s *site) dials(host *site, rights auth.Rights) *tampered {
	holder := &tampered{Site: host.node.ForToken(s.name, rights)}
	s.node = stream.Open(s.Store.Store, stream.Options{Dial: func(context.Context, link.Link) (stream.Site, error) { return holder, nil }})
	return holder
}

func TestASetupStaysWithinATokensRights(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	a.Load("secret", "", sdo.NewPoint(1, 1))
	b.dials(a, auth.Rights{Write: []string{"*"}})
	a.refuses(b, stream.OneWay, "--replicate")
	b.dials(a, auth.Rights{Read: []string{"t"}, Replicate: []string{"g"}})
	a.refuses(b, stream.Updatable, "may not write")
	a.refuses(b, stream.OneWay, `may not read layer "*"`, everything)
	a.refuses(b, stream.OneWay, "may not replicate group", func(s *stream.Setup) { s.Group.Name = "h" })
	if _, err := b.node.Add(t.Context(), a.setup(b, stream.OneWay, func(s *stream.Setup) { s.Group.Layers = []string{"secrets"} })); err == nil || strings.Contains(err.Error(), "did you mean") {
		t.Errorf("the error is %v", err)
	}
	b.dials(a, rightsOn("t")).request = func(r *stream.Request) {
		if r.Verb == stream.Offer {
			r.Terms.Group.Layers = []string{"secret"}
		}
	}
	a.refuses(b, stream.OneWay, "may not read")
	b.dials(a, rightsOn("t"))
	a.refuses(b, stream.Updatable, "--relay", func(s *stream.Setup) { s.Number = 77 })
	a.isBare()

	// Now the host is the destination.
	b.filled(2).Load("Secret", "", sdo.NewPoint(2, 2))
	b.dials(a, rightsOn("t", "Secret"))
	for text, group := range map[string]stream.Group{
		"may not name a handler": {Delivery: stream.Delivery{Function: "pg_notify"}},
		"nor may any other":      {Delivery: stream.Delivery{Handler: "h"}},
		"may not enqueue":        {Delivery: stream.Delivery{Queue: "jobs"}},
		"--relay":                {Mode: stream.TwoWay},
		"may not write":          {Layers: []string{"Secret"}},
	} {
		group.Name = "g"
		if group.Layers == nil {
			group.Layers = []string{"t"}
		}
		if group.Mode == "" {
			group.Mode = stream.OneWay
		}
		_, err := b.node.Add(t.Context(), stream.Setup{Group: group, Link: testenv.Must(link.Parse(a.Location)), Replace: true})
		refused(t, err, text)
	}
	a.isBare()
	b.isBare()
}

func TestATokenCannotPassForAnotherSite(t *testing.T) {
	ctx, a, b, c := t.Context(), newSite(t, "a").filled(1), newSite(t, "b"), newSite(t, "c")
	b.dials(a, rightsOn("t"))
	theirs := *a.feeds(b, stream.Updatable).status().Site
	holder := c.dials(a, rightsOn("t"))
	for _, verb := range []stream.Verb{stream.Position, stream.Send, stream.Receive, stream.Acknowledge, stream.Await, stream.Rows, stream.Leave} {
		_, err := holder.Call(ctx, stream.Request{Verb: verb, Group: "g", Peer: theirs.ID, Layer: "t", Cursor: &stream.Cursor{SCN: 99}}, nil, nil)
		if _, ok := errors.AsType[stream.Refusal](err); !ok {
			t.Errorf("%s gave %v", verb, err)
		}
	}
	if profile := testenv.Must(holder.Call(ctx, stream.Request{Verb: stream.Describe}, nil, nil)).Profile; strings.Contains(fmt.Sprint(profile), theirs.ID) || strings.Contains(fmt.Sprint(profile), ".db") {
		t.Errorf("the profile is %+v", profile)
	}
	for _, claim := range []stream.Identity{{ID: theirs.ID, Name: "c"}, {ID: "X", Name: "b", Network: "elsewhere"}, *a.status().Site,
		{ID: "X", Name: "c", Network: theirs.Network, Number: theirs.Number}, {ID: "X", Name: "c", Network: theirs.Network, Number: 500}} {
		terms := &stream.Proposal{Group: a.setup(c, stream.Updatable).Group, Source: stream.Party{Identity: *a.status().Site},
			Destination: stream.Party{Identity: claim}, Enrol: claim.Network != theirs.Network}
		_, err := holder.Call(ctx, stream.Request{Verb: stream.Offer, Terms: terms}, nil, func(stream.Packet) error { return nil })
		refused(t, err, "token c may not")
	}
	a.refuses(c, stream.Updatable, "name no methods", resolving("discard"))
	b.SQL("update t set n = 5")
	b.sync()
	if len(a.status().Replicas) != 1 {
		t.Errorf("the replicas are %+v", a.status().Replicas)
	}
}

func TestRecordsStayWithinATokensRights(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	a.Load("secret", "", sdo.NewPoint(1, 1))
	holder := b.dials(a, rightsOn("t"))
	a.feeds(b, stream.TwoWay).SQL("update t set n = 5")
	for text, change := range map[string]func(*lcr.Record){
		`write layer "secret"`: func(r *lcr.Record) { r.Layer = "secret" },
		`write layer "mine"`:   func(r *lcr.Record) { r.Operation, r.From, r.Layer = lcr.Rename, "t", "mine" },
		`layer "secret"`:       func(r *lcr.Record) { r.Operation, r.From = lcr.Rename, "secret" },
		"edits of other sites": func(r *lcr.Record) { r.Tag = []byte{1, 2, 0, 0, 0} },
	} {
		holder.record = change
		b.fails(text)
	}
	// What a load would reject goes to the error queue.
	holder.record = func(r *lcr.Record) {
		r.New.Batch.Columns[3] = sdo.Column{}
		for range r.New.Batch.Len() {
			r.New.Batch.Columns[3].AppendString("a\x00b")
		}
	}
	b.fails("NUL")
	a.has("t", "1|1|1|∅|POINT (1 1)")
	if testenv.Must(a.node.Retry(t.Context(), stream.Choice{})) != 1 {
		t.Error("nothing was on the error queue")
	}
	holder.record = func(r *lcr.Record) { r.Origin = "a" }
	head := testenv.Must(a.Position(t.Context()))
	b.sync()
	testenv.Must(a.Changes(t.Context(), head, []string{"t"}, func(page layer.Page) error {
		if len(page.Records) != 1 || page.Records[0].Origin != "b" {
			t.Errorf("the feed has %+v", page.Records)
		}
		return nil
	}))

	// Rights do not follow a rename.
	a.Check(a.Write(func(tx *layer.Tx) error { return tx.Rename(t.Context(), "t", "u") }))
	b.fails(`layer "u"`)
}
