package main

import (
	"regexp"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

func (sh *shell) matches(patterns []string, args ...string) {
	sh.Helper()
	printed := sh.ok(args...)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(printed) {
			sh.Errorf("%q lacks %s in\n%s", args, pattern, printed)
		}
	}
}

func TestStatusShowsWhatHasStopped(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		testenv.NeedFeed(sh.T, sh.db)
		sh.ok("load", "shops.csv")
		sh.ok("fence", "add", "gate", "--watch", "shops", "--bbox", "-2,54,0,55", "--queue", "events")
		sh.ok("changes", "shops", "--reader", "forgotten")
		sh.ok("queue", "create", "in")
		sh.ok("queue", "create", "out")
		sh.ok("queue", "propagate", "add", "onward", "in", "out")
		sh.ok("queue", "enqueue", "in", "1", "2")
		sh.ok("queue", "stop", "events", "--enqueue")
		sh.ok("update", "shops", "--id", "1", "--set", "staff=99")
		sh.matches([]string{`fence +gate +stopped`, `reader +forgotten +behind +1 transaction`, `propagation +onward +behind +2 messages`,
			`the change log has \d+ row`}, "status")
		sh.matches([]string{`"replicas"`, `"problem": ?"[^"]*stopped`, `"behind": ?1`, `"bytes": ?[1-9]`}, "status", "--json")
		sh.ok("queue", "start", "events")
		sh.matches([]string{`fence +gate +ok`}, "status")
	})
}

func TestAFenceKeepsItsLayer(t *testing.T) {
	sh := embedded(t)
	sh.ok("load", "shops.csv")
	sh.ok("load", "districts.geojson")
	sh.ok("fence", "add", "gate", "--watch", "shops", "--in", "districts")
	sh.exits(exitFailed, "fence drop gate", "drop", "districts")
	sh.ok("alter", "districts", "--rename", "zones") // which the fence has yet to hear of
	sh.exits(exitFailed, "fence drop gate", "drop", "shops", "zones")
	sh.matches([]string{`(?m)gate.* ok *$`}, "fence", "list")
	sh.ok("drop", "zones", "--force")
	sh.matches([]string{"layer zones has been dropped"}, "fence", "list")
	sh.ok("load", "districts.geojson", "--layer", "zones")
	sh.ok("update", "shops", "--id", "1", "--set", "staff=99")
	sh.matches([]string{`"event":"inside"`}, "queue", "dequeue", "gate")
}

func TestUnsubscribingKeepsABacklog(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("queue", "create", "news", "--multiple")
		for _, name := range strings.Fields("reads idles") {
			sh.ok("queue", "subscribe", "news", name)
		}
		sh.ok("queue", "enqueue", "news", "1", "2")
		sh.exits(exitFailed, "2 in all", "queue", "unsubscribe", "news", "reads")
		sh.prints("1\n2", "queue", "dequeue", "news", "--consumer", "reads", "--all")
		sh.ok("queue", "unsubscribe", "news", "reads")
		sh.ok("queue", "unsubscribe", "news", "idles", "--force")
	})
}
