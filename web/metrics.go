package web

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
	"cartouche/web/queues"
)

// buckets are the upper bounds of the histogram of durations.
var buckets = [...]time.Duration{100 * time.Microsecond, 250 * time.Microsecond, time.Millisecond,
	2500 * time.Microsecond, 10 * time.Millisecond,
	25 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, time.Second, 2500 * time.Millisecond,
	10 * time.Second, time.Minute}

// metrics go by route, so they name no layer and clients cannot add series.
type metrics struct {
	routes  map[string]*routeMetrics
	refused routeMetrics // before they reached a route
	running atomic.Int64
}

type routeMetrics struct {
	statuses                   [6]atomic.Int64 // by first digit
	durations                  [len(buckets) + 1]atomic.Int64
	nanoseconds, bytes, broken atomic.Int64
}

func (m *metrics) add(pattern string) *routeMetrics {
	if m.routes == nil {
		m.routes = map[string]*routeMetrics{"none": &m.refused}
	}
	m.routes[pattern] = new(routeMetrics)
	return m.routes[pattern]
}

func (m *routeMetrics) observe(status int, broken bool, took time.Duration, bytes int64) {
	bucket, _ := slices.BinarySearch(buckets[:], took)
	m.statuses[min(status/100, 5)].Add(1)
	m.durations[bucket].Add(1)
	m.nanoseconds.Add(int64(took))
	m.bytes.Add(bytes)
	if broken {
		m.broken.Add(1)
	}
}

// eachConsumer passes on the counts that the summaries show, with their labels.
func eachConsumer(all []*queues.Summary, sample func(labels string, c queue.Counts)) {
	for _, s := range all {
		consumers := s.Consumers
		if !s.Multiple && s.Counts != nil {
			consumers = map[string]queue.Counts{"": *s.Counts}
		}
		for _, name := range slices.Sorted(maps.Keys(consumers)) {
			sample(label("queue", s.Name)+","+label("consumer", name), consumers[name])
		}
	}
}

// sendMetrics writes Prometheus's text format.
func (s *Service) sendMetrics(w http.ResponseWriter, r *http.Request) error {
	var text []byte
	family := func(name, kind, help string) {
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	}
	byRoute := func(name, kind, help string, write func(m *routeMetrics, sample func(suffix, label string, value any))) {
		family(name, kind, help)
		for _, route := range slices.Sorted(maps.Keys(s.metrics.routes)) {
			if m := s.metrics.routes[route]; m.nanoseconds.Load() > 0 {
				write(m, func(suffix, label string, value any) {
					text = fmt.Appendf(text, "%s%s{route=%q%s} %v\n", name, suffix, route, label, value)
				})
			}
		}
	}
	byRoute("cartouche_requests_total", "counter", "Requests answered.", func(m *routeMetrics, sample func(string, string, any)) {
		for digit := 2; digit < len(m.statuses); digit++ {
			sample("", fmt.Sprintf(`,status="%dxx"`, digit), m.statuses[digit].Load())
		}
	})
	byRoute("cartouche_request_duration_seconds", "histogram", "Time to answer.", func(m *routeMetrics, sample func(string, string, any)) {
		var count int64
		for i := range m.durations {
			bound := "+Inf"
			count += m.durations[i].Load()
			if i < len(buckets) {
				bound = fmt.Sprint(buckets[i].Seconds())
			}
			sample("_bucket", `,le="`+bound+`"`, count)
		}
		sample("_sum", "", time.Duration(m.nanoseconds.Load()).Seconds())
		sample("_count", "", count)
	})
	byRoute("cartouche_response_bytes_total", "counter", "Bytes of bodies sent.", func(m *routeMetrics, sample func(string, string, any)) {
		sample("", "", m.bytes.Load())
	})
	byRoute("cartouche_broken_responses_total",
		"counter", "Responses that failed midway.", func(m *routeMetrics, sample func(string, string, any)) {
			sample("", "", m.broken.Load())
		})
	gauge := func(name, help string, value any) {
		family(name, "gauge", help)
		text = fmt.Appendln(text, name, value)
	}
	up := 0
	if s.live.Err() == nil {
		up = 1
	}
	names, _ := s.live.Names()
	var memory runtime.MemStats // package runtime/metrics would slow every command's start
	runtime.ReadMemStats(&memory)
	gauge("cartouche_store_up", "Whether the last poll of the store succeeded.", up)
	gauge("cartouche_layers", "Layers in the store.", len(names))
	gauge("cartouche_requests_running", "Requests being answered.", s.metrics.running.Load())
	gauge("cartouche_requests_waiting", "Long polls and event streams that are open.", s.waits.Waiting.Load())
	gauge("cartouche_heavy_queries_running", "Heavy queries that have their turn.", s.limits.Running())
	gauge("cartouche_heavy_queries_paused", "Heavy queries that wait for their clients.", s.limits.Paused())
	gauge("cartouche_spooled_bytes", "Bytes in memory and on disk that wait for slow clients.", s.limits.Spooled())
	gauge("go_goroutines", "Goroutines that exist.", runtime.NumGoroutine())
	gauge("go_memstats_heap_alloc_bytes", "Heap in use, with its garbage.", memory.HeapAlloc)
	gauge("go_memstats_next_gc_bytes", "Heap at which the next collection runs.", memory.NextGC)
	// The other figures matter most when the store cannot be read.
	if all, err := s.queuing.Summaries(r); err == nil && len(all) > 0 {
		family("cartouche_queue_messages", "gauge", "Messages in a queue, for each consumer.")
		eachConsumer(all, func(labels string, c queue.Counts) {
			for i, n := range [...]int64{c.Ready, c.Waiting, c.Leased} {
				text = fmt.Appendf(text, "cartouche_queue_messages{%s,state=%q} %d\n",
					labels, [...]queue.State{queue.Ready, queue.Waiting, queue.Leased}[i], n)
			}
		})
		family("cartouche_queue_oldest_seconds", "gauge", "Age of the oldest message that is ready.")
		eachConsumer(all, func(labels string, c queue.Counts) {
			age := 0.0
			if c.Ready > 0 {
				age = max(time.Since(c.Oldest).Seconds(), 0)
			}
			text = fmt.Appendf(text, "cartouche_queue_oldest_seconds{%s} %.3f\n", labels, age)
		})
	}
	sample := func(name, labels string, value any) {
		if labels != "" {
			name += "{" + labels + "}"
		}
		text = fmt.Appendln(text, name, value)
	}
	s.writeHealth(r, family, sample)
	s.sites.WriteMetrics(r, family, sample)
	httpx.Send(w, "text/plain; version=0.0.4; charset=utf-8", text)
	return nil
}
