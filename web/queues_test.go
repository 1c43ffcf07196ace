package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/web"
)

// withQueues makes jobs, blobs and news, and returns the header of a token with every right on queues.
func (s *site) withQueues() string {
	for _, config := range []queue.Config{{Name: "jobs", Order: queue.ByPriority}, {Name: "blobs", Payload: queue.Raw},
		{Name: "news", Multiple: true, Subscribers: []queue.Subscriber{{Name: "ana", Transform: "title"}, {Name: `b"o`}}}} {
		s.Check(queue.Open(s.Store.Store).Create(s.T.Context(), nil, config))
	}
	return s.bearer("all", auth.Rights{Enqueue: []string{"*"}, Dequeue: []string{"*"}})
}

func (r reply) messages(payloads string) []queue.Message {
	r.t.Helper()
	var got struct{ Messages []queue.Message }
	var texts []string
	err := json.Unmarshal([]byte(r.body), &got)
	for _, m := range got.Messages {
		texts = append(texts, string(m.Payload))
	}
	if err != nil || strings.Join(texts, " ") != payloads {
		r.t.Fatalf("%s gave %s, want %s", r.Request.URL, r.body, payloads)
	}
	return got.Messages
}

func TestQueuesOverHTTP(t *testing.T) {
	onEachStore(t, func(s *site) {
		all := s.withQueues()
		s.start(web.Options{})
		post := func(status int, path, body string) reply {
			s.T.Helper()
			return s.send(status, "POST /queues/"+path, body, all)
		}
		post(200, "jobs?priority=5&correlation=a&sender=me", `{"n":1}`).has(`"ids":["`)
		post(200, "jobs/messages", `[{"payload": {"n":2}, "priority": 1}, {"payload": {"n":3}, "delay": 600}, {"payload": {"n":4}, "priority": 9}]`)
		for path, body := range map[string]string{"jobs": "{", "jobs?dealy=1": "1", "jobs?delay=-1": "1", "jobs?delay=NaN": "1", "jobs/messages": `[{"payload":5},{"n":6}]`,
			"jobs/receive?max=0": "", "jobs/receive?condition=(": "", "jobs/receive": `{"max":3}`, "jobs/ack?receipt=x": "", "jobs/ack": "{}", "news/receive": "",
			"jobs/inbox": `{"stream":"s","after":-1}`, "jobs/receive?correlation=%00": "", "jobs?sender=%ff": "1"} {
			post(400, path, body)
		}
		post(404, "job", "1").lacks("jobs")
		post(404, "%00%ff", "1")
		s.get("/queues/jobs/messages?max=9", all).messages(`{"n":2} {"n":1} {"n":4}`)
		s.send(400, "GET /queues/jobs/messages?mode=remove", "", all)
		s.get("/queues/jobs", all).has(`"ready":3`, `"waiting":1`)

		locked := post(200, "jobs/receive?mode=lock&correlation=a", "").messages(`{"n":1}`)[0]
		post(200, "jobs/receive?correlation=a", "").messages("")
		post(204, "jobs/nack?receipt="+string(locked.Receipt), "")
		m := post(200, "jobs/receive?id="+locked.ID.String(), "").messages(`{"n":1}`)[0]
		post(204, "jobs/extend?lease=1h&receipt="+string(m.Receipt), "")
		post(204, "jobs/ack", fmt.Sprintf(`{"receipts": [%q]}`, m.Receipt))
		post(410, "jobs/ack?receipt="+string(m.Receipt), "")
		if m.Attempts != 1 {
			s.T.Errorf("a lock counted: %+v", m)
		}

		// A client that goes away loses nothing.
		post(200, "jobs/receive?condition=n%3D2&lease=10ms", "").messages(`{"n":2}`)
		m = post(200, "jobs/receive?condition=n%3D2&wait=60", "").has(`"attempts":2`).messages(`{"n":2}`)[0]
		post(204, "jobs/nack?give_up&reason=broken&receipt="+string(m.Receipt), "")
		s.get("/queues/jobs_exceptions/messages", all).has("broken").messages(`{"n":2}`)
		post(200, "jobs/receive?ack=auto", "").lacks("receipt").messages(`{"n":4}`)
		testenv.Eventually(s.T, "the ack", func() bool { return strings.Contains(s.get("/queues/jobs", all).body, `"leased":0`) })

		post(200, "blobs", "\x00\xff")
		post(200, "blobs/receive", "").has(`"raw":"AP8="`)
		s.get("/api", all).has("/queues/{name}/receive", "/idap")
		if strings.Contains(s.log.String(), "level=ERROR") {
			s.T.Error(s.log.String())
		}
	})
}

func TestIdempotentEnqueue(t *testing.T) {
	onEachStore(t, func(s *site) {
		all, other := s.withQueues(), s.bearer("other", auth.Rights{Enqueue: []string{"jobs"}})
		s.start(web.Options{})
		const key = "Idempotency-Key: k"
		s.send(400, "POST /queues/jobs", "{", all, key) // which does not use the key up
		var answers [6]string
		var clients sync.WaitGroup
		for i := range answers {
			clients.Go(func() { answers[i] = s.send(0, "POST /queues/jobs", "1", all, key).body })
		}
		clients.Wait()
		s.send(200, "POST /queues/jobs/receive?ack=auto&max=9", "", all).messages("1")
		again := s.send(200, "POST /queues/jobs", "1", all, key).with("Idempotent-Replayed", "true")
		if strings.Join(answers[:], "") != strings.Repeat(again.body, len(answers)) {
			s.T.Errorf("the answers differ: %q", answers)
		}
		s.send(422, "POST /queues/jobs", "2", all, key)
		s.send(422, "POST /queues/jobs?delay=1", "1", all, key)
		s.send(200, "POST /queues/jobs", "3", other, key)
		s.get("/queues/jobs/messages?max=9", all).messages("3")
	})
}

func TestRightsOnQueues(t *testing.T) {
	s := embedded(t)
	s.start(web.Options{Public: true}).send(401, "GET /queues", "")
	all, layers := s.withQueues(), s.bearer("layers", auth.Rights{Write: []string{"*"}})
	sender, ana := s.bearer("sender", auth.Rights{Enqueue: []string{"jobs"}}), s.bearer("ana", auth.Rights{Dequeue: []string{"*:ana"}})
	s.start(web.Options{Public: true})
	s.send(200, "POST /queues/news", `{"title":"t","source":"hidden"}`, all)
	for _, line := range []string{"GET /queues/%s", "POST /queues/%s", "POST /queues/%s/messages", "GET /queues/%s/messages", "POST /queues/%s/receive", "GET /queues/%s/events",
		"POST /queues/%s/ack", "POST /queues/%s/nack", "POST /queues/%s/extend", "POST /queues/%s/inbox"} {
		s.send(401, fmt.Sprintf(line, "blobs"), "")
		for _, token := range []string{layers, sender, ana} {
			real, none := s.send(0, fmt.Sprintf(line, "blobs"), "", token), s.send(0, fmt.Sprintf(line, "blots"), "", token)
			if real.StatusCode != 403 && token != ana || real.StatusCode < 400 || real.body != strings.ReplaceAll(none.body, "blots", "blobs") {
				t.Errorf("%s: %s and %s", line, real.body, none.body)
			}
		}
	}
	s.send(401, "POST /idap", "")
	s.send(403, "POST /queues/jobs/receive", "", sender)
	s.send(403, "POST /queues/jobs?exception_queue=blobs_exceptions", "1", sender)
	s.get("/queues", sender).has("jobs").lacks("news").lacks("ready")
	s.get("/queues", layers).has("[]")
	s.get("/queues", ana).has(`"ana":{"ready":1`).lacks(`b\"o`).lacks("jobs").lacks("counts")
	for _, query := range []string{"consumer=b%22o", "transform=source", "condition=source%3D'hidden'"} {
		s.send(403, "GET /queues/news/messages?"+query, "", ana)
	}
	s.get("/queues/news/messages", ana).messages(`{"title":"t"}`)
	s.get("/metrics").lacks("cartouche_queue")
	s.get("/metrics", sender).lacks("jobs")
	s.get("/metrics", ana).has(`cartouche_queue_messages{queue="news",consumer="ana",state="ready"} 1`).lacks("jobs")
	s.get("/metrics", all).has(`{queue="news",consumer="b\"o",state="ready"} 1`, `cartouche_queue_oldest_seconds{queue="jobs",consumer=""} 0.000`)
	s.get("/api", layers).lacks("/queues")

	basic := s.request("GET /queues/jobs/events", "")
	basic.SetBasicAuth("", strings.TrimPrefix(all, "Authorization: Bearer "))
	s.send(403, "GET /queues/jobs/events", "", "Authorization: "+basic.Header.Get("Authorization"))
}

// listener reads server-sent events.
type listener struct {
	t     *testing.T
	body  io.ReadCloser
	lines *bufio.Scanner
}

func (s *site) listen(path string, headers ...string) *listener {
	s.T.Helper()
	response, err := http.DefaultClient.Do(s.request("GET "+path, "", headers...))
	s.Check(err)
	s.T.Cleanup(func() { response.Body.Close() })
	if response.Header.Get("Content-Type") != "text/event-stream" {
		s.T.Fatalf("%s: %s", path, testenv.Must(io.ReadAll(response.Body)))
	}
	return &listener{s.T, response.Body, bufio.NewScanner(response.Body)}
}

// next returns the next event's message and id. Its lines must hold some text.
func (l *listener) next(want string) (m queue.Message, id string) {
	l.t.Helper()
	var event string
	for l.lines.Scan() {
		line := l.lines.Text()
		event += line + "\n"
		if strings.HasPrefix(line, "id: ") {
			id = line[4:]
		} else if data, ok := strings.CutPrefix(line, "data: "); ok {
			_ = json.Unmarshal([]byte(data), &m) // a problem is no message
			break
		}
	}
	if !strings.Contains(event, want) {
		l.t.Fatalf("the event is %q, want %s", event, want)
	}
	return m, id
}

func (s *site) awaitWaiting(n int, token string) {
	testenv.Eventually(s.T, "requests to wait", func() bool {
		return strings.Contains(s.get("/metrics", token).body, fmt.Sprintf("cartouche_requests_waiting %d\n", n))
	})
}

func TestQueueEvents(t *testing.T) {
	onEachStore(t, func(s *site) {
		all := s.withQueues()
		second := s.start(web.Options{}).base
		s.start(web.Options{})
		s.send(404, "GET /queues/none/events", "", all)
		s.send(200, "POST /queues/jobs/messages", `[{"payload":1},{"payload":2},{"payload":3},{"payload":4}]`, all)
		s.send(200, "HEAD /queues/jobs/events?ack=auto", "", all)

		browser := s.listen("/queues/jobs/events?mode=browse&access_token=" + strings.TrimPrefix(all, "Authorization: Bearer "))
		_, id := browser.next(`"payload":1`)
		s.listen("/queues/jobs/events?mode=browse", all, "Last-Event-ID: "+id).next(`"payload":2`)

		worker := s.listen("/queues/jobs/events?max=2&lease=1h", all)
		one, _ := worker.next(`"payload":1`)
		two, _ := worker.next(`"payload":2`)
		s.get("/queues/jobs", all).has(`"ready":2`, `"leased":2`)
		s.send(204, "POST /queues/jobs/ack?receipt="+string(one.Receipt), "", all)
		worker.next(`"payload":3`)
		s.send(204, "POST "+second+"/queues/jobs/ack?receipt="+string(two.Receipt), "", all)
		worker.next(`"payload":4`)

		forgetful := s.listen("/queues/blobs/events?max=1&lease=20ms", all)
		s.send(200, "POST "+second+"/queues/blobs", "a", all)
		forgetful.next(`"attempts":1`)
		forgetful.next(`"attempts":2`)

		taker := s.listen("/queues/news/events?consumer=ana&ack=auto", all)
		s.send(200, "POST /queues/news", `{"title":"a\r\nb"}`, all)
		taker.next(`"title":"a\r\nb"`)
		testenv.Eventually(s.T, "the ack", func() bool {
			return strings.Contains(s.get("/queues/news", all).body, `"ana":{"ready":0,"waiting":0,"leased":0`)
		})
	})
}

func TestWaitingRequests(t *testing.T) {
	s := embedded(t)
	all, brief := s.withQueues(), s.bearer("brief", auth.Rights{Dequeue: []string{"*"}})
	const timeout = time.Second
	stop := s.serve(s.service(web.Options{Timeout: timeout, MaxWaiting: 3, MaxHeavy: 1}))
	poll := func(path, token string) <-chan reply {
		answer := make(chan reply, 1)
		go func() { defer close(answer); answer <- s.send(0, "POST /queues/"+path+"/receive?wait=1h", "", token) }()
		return answer
	}
	patient, revoked, stream := poll("jobs", all), poll("blobs", brief), s.listen("/queues/blobs/events", brief)
	s.awaitWaiting(3, all)
	s.send(503, "POST /queues/jobs/receive?wait=1", "", all).has("--max-waiting")
	s.get("/metrics", all).has("cartouche_heavy_queries_running 0")
	time.Sleep(timeout + 2200*time.Millisecond) // past the deadlines of the request and of its connection
	testenv.Must(queue.Open(s.Store.Store).Enqueue(t.Context(), nil, "jobs", []queue.Message{{Payload: []byte("1")}}, queue.EnqueueOptions{}))
	(<-patient).messages("1")

	s.Check(auth.Revoke(t.Context(), s.Store.Store, "brief"))
	(<-revoked).has(`"status":401`)
	stream.next("event: problem\n" + `data: {"title":"Unauthorized"`)
	s.awaitWaiting(0, all)
	s.listen("/queues/blobs/events", all).body.Close()
	s.awaitWaiting(0, all)

	patient, stream = poll("jobs", all), s.listen("/queues/blobs/events", all)
	s.awaitWaiting(2, all)
	stop()
	(<-patient).has("stopping")
	stream.next("stopping")
	if strings.Contains(s.log.String(), "breaking off") || strings.Count(s.log.String(), "level=ERROR") != 1 { // the one for which there was no room
		t.Error(s.log.String())
	}
}
