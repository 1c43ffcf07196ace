package rules_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/queue"
	"cartouche/stream/rules"
)

// Writers, servers and someone who adds, stops and drops rules are all at work at once.
func TestEachEventComesOnceOnABusyStore(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		const trips = 12
		ctx := t.Context()
		w.add(fence("port", rules.Fence{WKT: square(0, 0, 2)}), rules.Rule{Name: "halting", Layer: "boats", Queue: "h"})
		check := func(err error) {
			if err != nil {
				t.Error(err)
			}
		}
		running, stop := context.WithCancel(ctx)
		var servers, users sync.WaitGroup
		defer servers.Wait()
		defer stop()
		for range 2 {
			servers.Go(func() { check(rules.Open(w.Store.Store, w.queues).Run(running, "")) })
		}
		for gid := range int64(2) {
			users.Go(func() {
				for range trips {
					w.put("boats", gid+1, "POINT (1 1)")
					w.put("boats", gid+1, "POINT (9 9)")
				}
			})
		}
		users.Go(func() {
			for i := range 8 {
				check(w.rules.Add(ctx, fence("passing", rules.Fence{WKT: square(50, 50, 1)})))
				check(w.queues.Alter(ctx, nil, "h", func(c *queue.Config) error { c.EnqueueStopped = i%2 == 0; return nil }))
				check(w.rules.Drop(ctx, "passing"))
			}
		})
		users.Wait()
		var events, records []string
		testenv.Eventually(t, "all has come", func() bool {
			events, records = append(events, w.take("q", "")...), append(records, w.take("h", "")...)
			return len(events) >= 4*trips && len(records) >= 4*trips
		})
		w.expect("q")
		w.expect("h")
		for _, gid := range "12" {
			got := slices.DeleteFunc(slices.Clone(events), func(line string) bool { return rune(line[0]) != gid })
			if !slices.Equal(got, slices.Repeat([]string{fmt.Sprintf("%c enter port", gid), fmt.Sprintf("%c leave port", gid)}, trips)) || len(records) != 4*trips {
				t.Errorf("%d records, and the events %q", len(records), got)
			}
		}
	})
}
