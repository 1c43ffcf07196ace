package propagate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/queue/propagate"
)

// receiver is a webhook on loopback, which keeps the bodies that it accepts.
type receiver struct {
	*httptest.Server
	secret string
	calls  atomic.Int64
	mu     sync.Mutex
	bodies []string
}

func newReceiver(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, call int64) (accepted bool)) *receiver {
	hook := &receiver{secret: propagate.NewSecret()}
	hook.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if want, _ := propagate.Sign(hook.secret, r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body); r.Header.Get("Webhook-Signature") != want {
			t.Errorf("the signature is wrong in %v", r.Header)
		}
		if call := hook.calls.Add(1); answer == nil || answer(w, r, call) {
			hook.mu.Lock()
			defer hook.mu.Unlock()
			hook.bodies = append(hook.bodies, string(body))
		}
	}))
	t.Cleanup(hook.Close)
	return hook
}

func (hook *receiver) got() []string {
	hook.mu.Lock()
	defer hook.mu.Unlock()
	return slices.Clone(hook.bodies)
}

func (hook *receiver) address() string { return hook.Listener.Addr().String() }

func TestWebhookOutageCostsNoAttempt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, store *storetest.Store) {
		s, ids := newSite(store, queue.Config{MaxAttempts: 1}), make(chan string, 100)
		hook := newReceiver(t, func(w http.ResponseWriter, r *http.Request, call int64) bool {
			if r.URL.RawQuery != "key=hush" {
				t.Errorf("the query is %q", r.URL.RawQuery)
			}
			if call >= 2 && call <= 9 {
				ids <- r.Header.Get("Webhook-Id")
			}
			if call >= 2 && call < 9 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return false
			}
			return true
		})
		s.add(propagate.Propagation{URL: hook.URL + "/in?key=hush"}, hook.secret)
		s.enqueue(numbers(0, 20)...)
		s.run(s.runner(hook.address()))
		s.run(s.runner(hook.address()))
		s.run(s.runner()) // which must not get in the way
		testenv.Eventually(t, "all to be sent", func() bool { return s.entry().Sent == 20 })
		var got []string
		for _, body := range hook.got() {
			var event struct{ Data queue.Message }
			s.Check(json.Unmarshal([]byte(body), &event))
			got = append(got, string(event.Data.Payload))
		}
		if !slices.Equal(got, numbers(0, 20)) || s.entry().Failures != 0 {
			t.Errorf("got %v, with %+v", got, s.entry())
		}
		for first := <-ids; len(ids) > 0; {
			if id := <-ids; id != first {
				t.Errorf("a retry of %s came as %s", first, id)
			}
		}
		s.holds("q_exceptions")
		if row := fmt.Sprint(s.SQL("select definition, status from cartouche_propagations")); strings.Contains(row, "hush") || strings.Contains(row, hook.secret[6:]) {
			t.Errorf("the catalogue has %s", row)
		}
	})
}

func TestWebhookGoesOnlyWhereItMay(t *testing.T) {
	elsewhere := newReceiver(t, nil)
	t.Setenv("HTTP_PROXY", elsewhere.URL)
	hook := newReceiver(t, func(w http.ResponseWriter, r *http.Request, call int64) bool {
		switch call {
		case 1:
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case 2:
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			<-r.Context().Done()
		}
		return false
	})
	s := embedded(t, queue.Config{})
	s.enqueue("1")
	fails := func(p propagate.Propagation, want string, allowed ...string) {
		t.Helper()
		if _, err := s.runner(allowed...).Once(t.Context(), p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %v: %v, want %s", allowed, err, want)
		}
	}
	p := s.add(propagate.Propagation{URL: strings.Replace(hook.URL, "127.0.0.1", "localhost", 1)}, hook.secret)
	fails(p, "not allowed")
	fails(p, "not allowed", elsewhere.address())
	fails(p, "leads to", "*") // the name passes, and its address does not
	testenv.Must(propagate.Drop(t.Context(), s.Store.Store, s.queues, "p"))
	if p.HasSecret() || hook.calls.Load() != 0 {
		t.Error("the secret is kept, or the receiver was called")
	}

	p = s.add(propagate.Propagation{URL: hook.URL}, hook.secret)
	fails(p, "no redirect", hook.address(), elsewhere.address())
	fails(p, "429", hook.address())
	if time.Until(s.entry().Retry) < 5*time.Minute {
		t.Errorf("Retry-After gave %+v", s.entry())
	}
	s.SQL(`update cartouche_propagations set definition = replace(definition, '"stream"', '"timeout":0.05,"stream"')`)
	fails(s.entry().Propagation, "no answer", hook.address())
	s.SQL(fmt.Sprintf("update cartouche_propagations set definition = replace(definition, '%s', '%s')", hook.URL, elsewhere.URL))
	fails(s.entry().Propagation, "no secret", elsewhere.address())
	if elsewhere.calls.Load() != 0 {
		t.Error("a request went elsewhere")
	}
}

func TestNoticesTellOnceAndEndWithTheirToken(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, store *storetest.Store) {
		s, hook := newSite(store, queue.Config{}), newReceiver(t, nil)
		testenv.Must(auth.Issue(t.Context(), s.Store.Store, auth.Token{Name: "t", Rights: auth.Rights{Dequeue: []string{"q"}}}))
		s.add(propagate.Propagation{URL: hook.URL, Token: "t"}, hook.secret)
		r := s.runner(hook.address())
		r.Notice = func(_ propagate.Propagation, messages []queue.Message) ([]byte, []string) {
			return fmt.Append(nil, len(messages)), nil
		}
		s.enqueue("1", "2")
		s.run(r)
		testenv.Eventually(t, "a notice", func() bool { return s.entry().Sent == 2 })
		s.enqueue("3")
		testenv.Eventually(t, "another", func() bool { return s.entry().Sent == 3 })
		s.Check(auth.Revoke(t.Context(), s.Store.Store, "t"))
		s.enqueue("4")
		testenv.Eventually(t, "its end", func() bool { return len(testenv.Must(propagate.List(t.Context(), store.Store))) == 0 })
		s.holds("q", "1", "2", "3", "4")
		if !slices.Equal(hook.got(), []string{"2", "1"}) {
			t.Errorf("the notices were %v", hook.got())
		}
	})
}

func TestATokenHasFewNotices(t *testing.T) {
	t.Parallel()
	s := embedded(t, queue.Config{})
	for i := range propagate.MaxNotices + 1 {
		p := propagate.Propagation{Name: fmt.Sprint(i), Queue: "q", URL: "https://example.org/", Token: "t"}
		if err := propagate.Add(t.Context(), s.Store.Store, s.queues, p, propagate.NewSecret(), "", ""); errors.Is(err, queue.ErrTooLarge) != (i == propagate.MaxNotices) {
			t.Fatal(i, err)
		}
	}
}

// The claim is what another process waits for if this one is killed.
func TestAWebhooksClaimIsShortAndRenewed(t *testing.T) {
	t.Parallel()
	s, release := embedded(t, queue.Config{}), make(chan struct{})
	hook := newReceiver(t, func(http.ResponseWriter, *http.Request, int64) bool { <-release; return true })
	defer close(release)
	s.add(propagate.Propagation{URL: hook.URL, Timeout: 3600}, hook.secret)
	s.enqueue("1")
	s.run(s.runner(hook.address()))
	testenv.Eventually(t, "the receiver is called", func() bool { return hook.calls.Load() > 0 })
	first := s.entry().Claimed
	if left := time.Until(first); left > 10*time.Second {
		t.Errorf("the claim lasts for %s more", left)
	}
	testenv.Eventually(t, "the claim is renewed", func() bool { return s.entry().Claimed.After(first) })
}
