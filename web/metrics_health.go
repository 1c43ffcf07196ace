package web

import (
	"fmt"
	"net/http"
	"strings"

	"cartouche/stream/health"
)

// label spells a label of a sample. %q has escapes that Prometheus lacks.
func label(name, value string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// writeHealth passes on what a request's own token may know of rules, readers and
// propagation. It has nothing to say if the store cannot be read.
func (s *Service) writeHealth(
	r *http.Request, family func(name, kind, help string), sample func(name, labels string, value any),
) {
	rights, err := s.ownRights(r)
	if err != nil {
		return
	}
	report, err := health.Take(r.Context(), s.live.Store(), s.queues)
	if err != nil {
		return
	}
	report = report.For(rights)
	each := func(name, kind, help string, n int, at func(i int) (labels string, value any)) {
		if n > 0 {
			family("cartouche_"+name, kind, help)
		}
		for i := range n {
			labels, value := at(i)
			sample("cartouche_"+name, labels, value)
		}
	}
	// There may be thousands of fences, so only those that have stopped get a series.
	var stopped []health.Rule
	for _, rule := range report.Rules {
		if rule.Problem != "" {
			stopped = append(stopped, rule)
		}
	}
	counts := [...]int{len(report.Rules) - len(stopped), len(stopped)}
	each("rules", "gauge", "Capture rules and fences.", len(counts), func(i int) (string, any) {
		return label("state", [...]string{"ok", "stopped"}[i]), counts[i]
	})
	each("rule_stopped", "gauge", "1 for a rule or a fence that cannot go on.", len(stopped), func(i int) (string, any) {
		return label("rule", stopped[i].Name), 1
	})
	perPropagation := func(name, kind, help string, value func(health.Propagation) any) {
		each("propagation_"+name, kind, help, len(report.Propagations), func(i int) (string, any) {
			p := report.Propagations[i]
			return fmt.Sprint(label("propagation", p.Name), ",", label("queue", p.Queue)), value(p)
		})
	}
	perPropagation("sent_total", "counter", "Messages that have arrived.", func(p health.Propagation) any { return p.Sent })
	perPropagation("waiting", "gauge", "Messages that are ready or on their way.", func(p health.Propagation) any {
		return p.Waiting
	})
	perPropagation("failures", "gauge", "Attempts that have failed in a row.", func(p health.Propagation) any {
		return p.Failures
	})
	log := report.Log
	if log == nil {
		return
	}
	each("log_entries", "gauge", "Rows of cartouche_changes.", 1, func(int) (string, any) { return "", log.Entries })
	each("log_transactions", "gauge", "Transactions that the feed keeps.", 1, func(int) (string, any) {
		return "", log.Transactions
	})
	each("log_bytes", "gauge", "Size of the records that the feed keeps.", 1, func(int) (string, any) {
		return "", log.Bytes
	})
	each("reader_behind", "gauge", "Transactions after a reader's position.", len(log.Readers), func(i int) (string, any) {
		return label("reader", log.Readers[i].Name), log.Readers[i].Behind
	})
	each("reader_lag_seconds", "gauge", "Age of the oldest record that is kept for a reader.", len(log.Readers), func(i int) (string, any) {
		return label("reader", log.Readers[i].Name), log.Readers[i].Lag
	})
}
