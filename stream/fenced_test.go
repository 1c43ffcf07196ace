package stream_test

import (
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/queue"
	"cartouche/stream"
	"cartouche/stream/rules"
)

func TestADropWaitsForTheFenceThatHasItsLayer(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	engine := rules.Open(b.Store.Store, queue.Open(b.Store.Store))
	b.Check(engine.Add(b.ctx(), rules.Rule{Name: "near", Layer: "t", Queue: "events", Fence: &rules.Fence{Layer: "t"}}))
	a.alter(func(tx *layer.Tx) error { return tx.Drop(a.ctx(), "t") })
	b.fails("has the shapes of fence near")
	b.Check(engine.Drop(b.ctx(), "near"))
	testenv.Must(b.node.Retry(b.ctx(), stream.Choice{}))
	b.sync()
	if names := testenv.Must(b.Names(b.ctx())); len(names) > 0 {
		t.Errorf("the layers %v are left", names)
	}
}
