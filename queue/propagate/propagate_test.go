package propagate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/link"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a store with a queue named q.
type site struct {
	*storetest.Store
	queues *queue.Queues
}

func newSite(s *storetest.Store, config queue.Config) *site {
	w := &site{s, queue.Open(s.Store)}
	config.Name = "q"
	s.Check(w.queues.Create(s.T.Context(), nil, config))
	return w
}

func embedded(t *testing.T, config queue.Config) *site {
	return newSite(storetest.Open(t, filepath.Join(t.TempDir(), "test.db")), config)
}

func (s *site) enqueue(payloads ...string) {
	var messages []queue.Message
	for _, payload := range payloads {
		messages = append(messages, queue.Message{Payload: []byte(payload), Correlation: "c"})
	}
	_, err := s.queues.Enqueue(s.T.Context(), nil, "q", messages, queue.EnqueueOptions{})
	s.Check(err)
}

func (s *site) payloads(name string) (all []string) {
	for _, m := range testenv.Must(s.queues.Dequeue(s.T.Context(), nil, name, queue.DequeueOptions{Mode: queue.Browse, Max: 10_000})) {
		all = append(all, string(m.Payload))
	}
	return all
}

func (s *site) holds(name string, want ...string) {
	s.T.Helper()
	if got := s.payloads(name); !slices.Equal(got, want) {
		s.T.Fatalf("%s holds %v, want %v", name, got, want)
	}
}

func (s *site) entry() propagate.Entry {
	return testenv.Must(propagate.List(s.T.Context(), s.Store.Store))[0]
}

func (s *site) add(p propagate.Propagation, secret string) propagate.Propagation {
	p.Name, p.Queue = "p", "q"
	s.Check(propagate.Add(s.T.Context(), s.Store.Store, s.queues, p, secret, "", ""))
	return s.entry().Propagation
}

func (s *site) addLinked(address string) propagate.Propagation {
	testenv.Must(link.Add(s.T.Context(), s.Store.Store, "far", testenv.Must(link.Parse(address))))
	return s.add(propagate.Propagation{Link: "far", Target: "q"}, "")
}

func (s *site) runner(allowed ...string) *propagate.Runner {
	return (&propagate.Runner{Store: s.Store.Store, Queues: queue.Open(s.Store.Store), Allowed: testenv.Must(propagate.Allow(allowed...))}).Hurry(0, nil)
}

// run keeps a runner going until the test ends.
func (s *site) run(r *propagate.Runner) {
	ctx, cancel := context.WithCancel(s.T.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx, slog.New(slog.DiscardHandler)); err != nil {
			s.T.Error(err)
		}
	})
	s.T.Cleanup(func() { cancel(); running.Wait() })
}

// serve returns the address, with a token, of a service whose requests pass through meddle.
func (s *site) serve(o web.Options, meddle func(serve func(http.ResponseWriter), w http.ResponseWriter)) string {
	token := testenv.Must(auth.Issue(s.T.Context(), s.Store.Store, auth.Token{Name: "t", Rights: auth.Rights{Enqueue: []string{"q"}}}))
	o.Log, o.NoBackground = slog.New(slog.DiscardHandler), true
	service := testenv.Must(web.New(s.T.Context(), s.Store.Store, o))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		meddle(func(w http.ResponseWriter) { service.ServeHTTP(w, r) }, w)
	}))
	s.T.Cleanup(func() { server.Close(); service.Close() })
	return server.URL + "?access_token=" + token
}

func numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, fmt.Sprint(i))
	}
	return all
}

// Three senders are killed or stall before any step, and the service in between
// loses requests and answers, while messages keep coming.
func TestExactlyOnceAndInOrderThroughFaults(t *testing.T) {
	const total, term = 240, 150 * time.Millisecond
	for seed, kind := range []string{"file", "postgres", "service"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			storetest.Each(t, func(t *testing.T, s *storetest.Store) {
				var mu sync.Mutex
				var faults atomic.Int64
				random := rand.New(rand.NewPCG(uint64(seed), 8))
				roll := func(n int) int { mu.Lock(); defer mu.Unlock(); return random.IntN(n) }
				// A lease that is this short lapses on a busy machine, which is an attempt.
				from, location := newSite(s, queue.Config{MaxAttempts: 1000}), filepath.Join(t.TempDir(), "far.db")
				if kind == "postgres" {
					location = testenv.Postgres(t)
				}
				to := newSite(storetest.Open(t, location), queue.Config{})
				if kind == "service" {
					location = to.serve(web.Options{}, func(serve func(http.ResponseWriter), w http.ResponseWriter) {
						switch roll(6) {
						case 0:
							serve(httptest.NewRecorder())
							fallthrough
						case 1:
							faults.Add(1)
							panic(http.ErrAbortHandler)
						}
						serve(w)
					})
				}
				p := from.addLinked(location)
				ctx, cancel := context.WithCancel(t.Context())
				var senders sync.WaitGroup
				defer senders.Wait()
				defer cancel()
				for range 3 {
					senders.Go(func() {
						for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
							dead := false
							_, _ = from.runner().Hurry(term, func(step string) error {
								if n := roll(12); step != "claim" && step != "finish" && n < 2 && !dead {
									faults.Add(1)
									if n == 0 {
										time.Sleep(2 * term) // and go on as if nothing had happened
									}
									dead = n == 1
								}
								if dead {
									return errors.New("killed")
								}
								return nil
							}).Once(ctx, p)
						}
					})
				}
				for i := 0; i < total; i += 12 {
					from.enqueue(numbers(i, i+12)...)
					testenv.Eventually(t, "progress", func() bool { return from.entry().Sent >= int64(i) })
				}
				testenv.Eventually(t, "all to be sent", func() bool { return from.entry().Sent == total })
				cancel()
				senders.Wait()
				to.holds("q", numbers(0, total)...)
				from.holds("q_exceptions")
				if stats := testenv.Must(from.queues.Stats(t.Context(), "q")); stats.Ready+stats.Leased+stats.Waiting != 0 || faults.Load() == 0 {
					t.Errorf("after %d faults the source has %+v", faults.Load(), stats)
				}
				t.Log(faults.Load(), "faults")
			})
		})
	}
}

func TestARefusedMessageBlocksUntilItIsSkipped(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		from, to := newSite(s, queue.Config{MaxAttempts: 1}), embedded(t, queue.Config{Schema: []byte(`{"type": "integer"}`)})
		p := from.addLinked(to.serve(web.Options{MaxBody: 600}, func(serve func(http.ResponseWriter), w http.ResponseWriter) { serve(w) }))
		from.enqueue("0", "1", "2", "3", "4", `"five"`, "6", "7")
		if _, err := propagate.Skip(t.Context(), s.Store, from.queues, "p"); !errors.Is(err, queue.ErrInvalid) {
			t.Errorf("skipping while all is well: %v", err)
		}
		for range 3 {
			if _, err := from.runner().Once(t.Context(), p); err == nil || !strings.Contains(err.Error(), "schema") {
				t.Fatal(err)
			}
		}
		if e := from.entry(); e.Sent != 5 || e.Failures != 3 || e.Held != 3 || e.Retry.IsZero() {
			t.Errorf("%+v", e)
		}
		testenv.Must(propagate.Skip(t.Context(), s.Store, from.queues, "p"))
		testenv.Must(from.runner().Once(t.Context(), p))
		to.holds("q", "0", "1", "2", "3", "4", "6", "7")
		from.holds("q_exceptions", `"five"`)

		s.Check(to.queues.Alter(t.Context(), nil, "q", func(c *queue.Config) error { c.EnqueueStopped = true; return nil }))
		from.enqueue("8", "9")
		if _, err := from.runner().Once(t.Context(), p); err == nil {
			t.Error("a stopped queue took messages")
		}
		testenv.Must(propagate.Drop(t.Context(), s.Store, from.queues, "p"))
		from.holds("q", "8", "9")
	})
}

func TestAMessageOnItsWayDoesNotExpire(t *testing.T) {
	t.Parallel()
	s := embedded(t, queue.Config{})
	s.Check(s.queues.Create(t.Context(), nil, queue.Config{Name: "copy", EnqueueStopped: true}))
	p := s.add(propagate.Propagation{Target: "copy"}, "")
	for life := 100 * time.Millisecond; s.entry().Held == 0; life *= 2 {
		testenv.Must(s.queues.Enqueue(t.Context(), nil, "q", []queue.Message{{Payload: []byte("1"), Expiration: life}}, queue.EnqueueOptions{}))
		_, _ = s.runner().Once(t.Context(), p)
		time.Sleep(life)
	}
	if stats := testenv.Must(s.queues.Stats(t.Context(), "q")); stats.Leased != 1 {
		t.Errorf("%+v", stats)
	}
}

func TestARestoredSourceIsNoticed(t *testing.T) {
	t.Parallel()
	s := embedded(t, queue.Config{})
	s.Check(s.queues.Create(t.Context(), nil, queue.Config{Name: "copy"}))
	p := s.add(propagate.Propagation{Target: "copy"}, "")
	s.enqueue("1", "2")
	testenv.Must(s.runner().Once(t.Context(), p))
	for range 3 {
		s.SQL("update cartouche_propagations set status = '{}'")
		s.enqueue("3", "4")
		if _, err := s.runner().Once(t.Context(), p); !errors.Is(err, propagate.ErrDiverged) {
			t.Fatal(err)
		}
	}
	s.holds("copy", "1", "2")
}

func TestRunFindsNewPropagationsAndKeepsGroupsAndSubscribers(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, store *storetest.Store) {
		s := newSite(store, queue.Config{Multiple: true, Grouped: true})
		s.Check(s.queues.Create(t.Context(), nil, queue.Config{Name: "copy", Grouped: true}))
		s.run(s.runner())
		s.run(s.runner())
		p := propagate.Propagation{Name: "p", Queue: "q", Target: "copy"}
		s.Check(propagate.Add(t.Context(), store.Store, s.queues, p, "", "n > 0", "n * 2 as m"))
		p.Name, p.Consumer = "rival", "p"
		if !errors.Is(propagate.Add(t.Context(), store.Store, s.queues, p, "", "", ""), queue.ErrExists) {
			t.Error("two propagations share a consumer")
		}
		s.enqueue(`{"n": 1}`, `{"n": 2}`)
		s.enqueue(`{"n": 3}`)
		testenv.Eventually(t, "all to be sent", func() bool { return s.entry().Sent == 3 })
		s.holds("copy", `{"m":2}`, `{"m":4}`, `{"m":6}`)
		if group := testenv.Must(s.queues.Dequeue(t.Context(), nil, "copy", queue.DequeueOptions{})); len(group) != 2 || group[0].Correlation != "c" {
			t.Errorf("the first group is %+v", group)
		}
	})
}
