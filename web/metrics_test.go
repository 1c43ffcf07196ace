package web_test

import (
	"testing"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/stream/rules"
	"cartouche/web"
)

func TestMetricsShowWhatHasStopped(t *testing.T) {
	s, ctx := embedded(t), t.Context()
	queues := queue.Open(s.Store.Store)
	s.Check(rules.Open(s.Store.Store, queues).Add(ctx, rules.Rule{Name: `the "gate"`, Layer: "areas", Queue: "events"}))
	s.Check(queues.Create(ctx, nil, queue.Config{Name: "out"}))
	s.Check(propagate.Add(ctx, s.Store.Store, queues, propagate.Propagation{Name: "onward", Queue: "events", Target: "out"}, "", "", ""))
	s.Check(s.Write(func(tx *layer.Tx) error { _, err := tx.Follow(ctx, "forgotten", "areas"); return err }))
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(ctx, "areas") }))
	all := s.bearer("monitor", auth.Rights{Read: []string{"*"}, Dequeue: []string{"*"}})
	few := s.bearer("website", auth.Rights{Read: []string{"towns"}})
	s.start(web.Options{NoBackground: true, Public: true})
	s.get("/metrics", all).has(`cartouche_rules{state="stopped"} 1`, `cartouche_rule_stopped{rule="the \"gate\""} 1`,
		`cartouche_reader_behind{reader="forgotten"} 1`, `cartouche_reader_lag_seconds{reader="forgotten"}`, "\ncartouche_log_bytes ",
		`cartouche_propagation_failures{propagation="onward",queue="events"} 0`)
	s.get("/metrics", few).has("\ncartouche_log_entries ").lacks("gate\\").lacks("forgotten").lacks("onward")
	s.get("/metrics").lacks("forgotten")
}
