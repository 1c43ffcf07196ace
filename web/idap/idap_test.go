package idap

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/layer/live"
	"cartouche/nls"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web/internal/httpx"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// client keeps a cookie, and sends its requests to two servers in turn.
type client struct {
	*storetest.Store
	servers [2]*Handler
	x       httpx.Exchange
	cookie  *http.Cookie
	header  http.Header
}

func onEachStore(t *testing.T, test func(c *client)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		for _, config := range []queue.Config{{Name: "surveys"}, {Name: "batches", Grouped: true},
			{Name: "closures", Multiple: true, Subscribers: []queue.Subscriber{{Name: "dispatch"}, {Name: "press"}}}} {
			s.Check(queue.Open(s.Store).Create(t.Context(), nil, config))
		}
		live := testenv.Must(live.Open(t.Context(), s.Store))
		defer live.Close()
		c := &client{Store: s, x: httpx.Exchange{Token: "t", Locale: nls.Default(), Rights: auth.Rights{Enqueue: []string{"*"}, Dequeue: []string{"*"}}}}
		for i := range c.servers {
			c.servers[i] = New(live, queue.Open(s.Store), propagate.Allowed{})
		}
		test(c)
	})
}

func (c client) stranger() *client {
	c.cookie = nil
	return &c
}

func wrap(method string) string {
	end := strings.IndexAny(method, "/>")
	return `<Envelope xmlns="` + soapNamespace + `"><Body>` + method[:end] + ` xmlns="` + Namespace + `"` + method[end:] + `</Body></Envelope>`
}

const commitNow, rollBackNow = "<AQXmlCommit/>", "<AQXmlRollback/>"

func sendOf(destination, options string, payloads ...string) string {
	var set strings.Builder
	for _, payload := range payloads {
		if !strings.HasPrefix(payload, "<") {
			payload = "<V>" + payload + "</V>"
		}
		set.WriteString("<message><message_payload>" + payload + "</message_payload></message>")
	}
	return "<AQXmlSend><producer_options><destination>" + destination + "</destination>" + options + "</producer_options><message_set>" + set.String() + "</message_set></AQXmlSend>"
}

func receiveOf(destination, options string) string {
	if !strings.Contains(options, "wait_time") {
		options += "<wait_time>0</wait_time>"
	}
	return "<AQXmlReceive><consumer_options><destination>" + destination + "</destination>" + options + "</consumer_options></AQXmlReceive>"
}

func committed(method string) string {
	end := strings.LastIndex(method, "</")
	return method[:end] + commitNow + method[end:]
}

// post checks the answer's error_code, where 0 is success, and that it has some pieces.
func (c *client) post(code int, document string, pieces ...string) string {
	c.T.Helper()
	r, w, x := httptest.NewRequestWithContext(c.T.Context(), "POST", "/idap", strings.NewReader(document)), httptest.NewRecorder(), c.x
	if c.cookie != nil {
		r.AddCookie(c.cookie)
	}
	c.servers[0], c.servers[1] = c.servers[1], c.servers[0]
	c.servers[0].ServeHTTP(w, httpx.With(r, &x))
	for _, cookie := range w.Result().Cookies() {
		c.cookie = cookie
		if cookie.MaxAge < 0 {
			c.cookie = nil
		}
	}
	status, want := http.StatusOK, "<status_code>0<"
	c.header = w.Header()
	if code != 0 {
		status, want = http.StatusInternalServerError, fmt.Sprintf("<error_code>%d<", code)
	}
	_, err := parse(w.Body.Bytes())
	for _, piece := range append(pieces, want) {
		if w.Code != status || err != nil || !strings.Contains(w.Body.String(), piece) {
			c.T.Fatalf("%.400s\ngives %d %.1500s (%v)\nwant %s", document, w.Code, w.Body, x.Failure, piece)
		}
	}
	return w.Body.String()
}

func (c *client) call(code int, method string, pieces ...string) string {
	c.T.Helper()
	return c.post(code, wrap(method), pieces...)
}

// sees checks which messages of the queue surveys another session could have.
func (c *client) sees(want string) {
	c.T.Helper()
	got := ""
	for _, m := range testenv.Must(c.servers[0].queues.Dequeue(c.T.Context(), nil, "surveys", queue.DequeueOptions{Mode: queue.Browse, Max: 99})) {
		got += strings.Trim(string(m.Payload), `"`)
	}
	if got != want {
		c.T.Fatalf("the queue has %q, want %q", got, want)
	}
}

func firstID(answer string) string { return regexp.MustCompile("[0-9A-F]{32}").FindString(answer) }

func TestTransactions(t *testing.T) {
	onEachStore(t, func(c *client) {
		c.call(0, committed(sendOf("GIS.SURVEYS", "", "a")), "<send_result><destination>GIS.SURVEYS<")
		if c.cookie != nil {
			c.T.Error("a request that needs no session got one")
		}
		c.call(0, sendOf("surveys", "", "x"))
		c.call(0, sendOf("surveys", "<visibility>IMMEDIATE</visibility>", "b"))
		c.call(0, receiveOf("surveys", ""), "<SURVEYS>a<", "<delivery_count>0<")
		c.sees("b")
		if testenv.IsPostgres(c.Location) {
			testenv.Eventually(c.T, "no transaction", func() bool {
				return c.SQL("select count(*) from pg_stat_activity where datname = current_database() and state = 'idle in transaction'")[0][0] == "0"
			})
		}
		c.call(0, rollBackNow)
		c.sees("ab")

		id := firstID(c.call(0, sendOf("surveys", "", "c", "d")))
		c.call(0, receiveOf("surveys", ""), "<SURVEYS>a<", "<delivery_count>1<")
		c.call(codeValue, sendOf("surveys", "", "<raw>7B</raw>"), "not JSON") // which leaves the rest as it is
		c.call(0, sendOf("surveys", "", "e"))
		c.sees("b")
		c.call(0, commitNow)
		c.call(0, commitNow)
		c.sees("bcde")
		c.call(0, committed(receiveOf("surveys", "<selector><message_id>"+id+"</message_id></selector>")), "<SURVEYS>c<")
		c.call(codeNoMessage, receiveOf("surveys", "<selector><message_id>"+id+"</message_id></selector>"))
		c.call(0, receiveOf("surveys", "<visibility>IMMEDIATE</visibility>"), "<SURVEYS>b<")
		c.call(0, rollBackNow)
		c.sees("de")

		// A commit is all or nothing.
		c.call(0, receiveOf("surveys", "<batch_size>5</batch_size>"), "<message_count>2<")
		c.call(0, sendOf("surveys", "", "f"))
		c.call(0, sendOf("batches", "", "g"))
		c.Check(c.servers[0].queues.Alter(c.T.Context(), nil, "batches", func(q *queue.Config) error { q.EnqueueStopped = true; return nil }))
		c.call(codeNoEnqueue, commitNow)
		c.call(0, rollBackNow)
		c.sees("de")
	})
}

func TestBrowsingLockingAndGroups(t *testing.T) {
	onEachStore(t, func(c *client) {
		const browse, first, locked = "<dequeue_mode>BROWSE</dequeue_mode>", "<navigation_mode>FIRST_MESSAGE</navigation_mode>", "<dequeue_mode>LOCKED</dequeue_mode>"
		const nextGroup = "<navigation_mode>NEXT_TRANSACTION</navigation_mode>"
		c.call(0, committed(sendOf("surveys", "", "a", "b")))
		c.call(0, receiveOf("surveys", browse), ">a<")
		c.call(0, receiveOf("surveys", browse), ">b<")
		c.call(codeTimeout, receiveOf("surveys", browse+"<wait_time>.05</wait_time>"))
		c.call(0, receiveOf("surveys", browse+first), ">a<")
		c.call(codeNoGroups, receiveOf("surveys", nextGroup))

		c.call(0, receiveOf("surveys", locked), ">a<")
		id := firstID(c.call(0, receiveOf("surveys", locked), ">b<"))
		c.sees("")
		c.call(0, receiveOf("surveys", "<selector><message_id>"+id+"</message_id></selector>"), "<SURVEYS>b<")
		c.call(0, commitNow)
		c.sees("a")
		if answer := c.call(0, committed(receiveOf("surveys", "<dequeue_mode>REMOVE_NODATA</dequeue_mode>")), "<delivery_count>0<"); strings.Contains(answer, "payload") {
			c.T.Error(answer)
		}

		c.call(0, sendOf("batches", "", "a"))
		c.call(0, committed(sendOf("batches", "", "b", "c")))
		c.call(0, committed(sendOf("batches", "", "d")))
		c.call(0, receiveOf("batches", browse), ">a<")
		c.call(0, receiveOf("batches", browse+nextGroup), ">d<")
		c.call(0, receiveOf("batches", ""), "<message_count>3<")
	})
}

func TestPublishingAndRights(t *testing.T) {
	onEachStore(t, func(c *client) {
		publish := strings.NewReplacer("AQXmlSend", "AQXmlPublish", "<message>", `<message><message_header><correlation>&lt;a&gt;</correlation><expiration>900</expiration><priority>-2</priority>
			<sender_id><agent_name>roads</agent_name></sender_id><recipient_list><recipient><agent_name>DISPATCH</agent_name></recipient></recipient_list></message_header>`).Replace
		c.call(0, committed(publish(sendOf("GIS.CLOSURES", "", "<CLOSURE><ROAD_ID>88</ROAD_ID></CLOSURE>"))), "<publish_result>")
		c.call(codeOneConsumer, publish(sendOf("surveys", "", "a")))
		c.call(codeNoConsumer, receiveOf("closures", ""))
		c.call(codeTimeout, receiveOf("closures", "<consumer_name>PRESS</consumer_name>"))
		c.call(0, receiveOf(`"GIS"."closures"`, "<consumer_name>DISPATCH</consumer_name><selector><condition>tab.user_data.road_id = '88'</condition></selector>"),
			"<CLOSURE><ROAD_ID>88</ROAD_ID></CLOSURE>", "<correlation>&lt;a&gt;<", "<priority>-2<", "<agent_name>roads<", "<expiration>")

		other := *c
		other.x.Token, other.x.Rights = "u", auth.Rights{Dequeue: []string{"closures:press"}}
		other.call(codeNoSession, commitNow)
		other.call(codePrivileges, receiveOf("closures", "<consumer_name>DISPATCH</consumer_name>"))
		other.call(codeTimeout, receiveOf("closures", "<consumer_name>PRESS</consumer_name>"))
		other.call(codeNoQueue, sendOf("closures", "", "a"))
		if real, none := other.call(codeNoQueue, receiveOf("surveys", "")), other.call(codeNoQueue, receiveOf("survey", "")); strings.Replace(real, "surveys", "survey", 1) != none {
			c.T.Errorf("%s differs from %s", real, none)
		}

		for code, method := range map[int]string{codeDestination: "<AQXmlSend/>", codeNoMessages: sendOf("surveys", ""), codeTag: sendOf("surveys", "<visible/>", "a"),
			codeVisibility: sendOf("surveys", "<visibility>NOW</visibility>", "a"), codeMode: receiveOf("surveys", "<dequeue_mode>x</dequeue_mode>"),
			codeWait: receiveOf("surveys", "<wait_time>1h</wait_time>"), codeValue: receiveOf("surveys", "<selector><condition>(</condition></selector>"), codeXML: "<a><b>"} {
			c.call(code, method, "<faultstring>Client Fault<")
		}
		c.post(codeTag, strings.Replace(wrap(commitNow), Namespace, "urn:other", 1))
		if _, err := methodOf([]byte(wrap(commitNow)), Namespace+"#AQXmlSend"); err == nil {
			c.T.Error("SOAPMethodName was not checked")
		}
	})
}

func TestIdleTransactionsAndLimits(t *testing.T) {
	onEachStore(t, func(c *client) {
		c.call(0, committed(sendOf("surveys", "", "a")))
		c.call(0, sendOf("surveys", "", "x"))
		c.call(0, receiveOf("surveys", ""))
		for _, server := range c.servers {
			server.idle = 200 * time.Millisecond
		}
		c.call(0, sendOf("surveys", "", "y"))
		waiter := c.stranger()
		waiter.servers[0] = New(c.servers[0].live, c.servers[0].queues, propagate.Allowed{})
		waiter.servers[1] = waiter.servers[0]
		waiter.call(0, committed(receiveOf("surveys", "<wait_time>-1</wait_time>")), ">a<", "<delivery_count>1<")
		c.servers = waiter.servers
		c.call(codeRollBack, sendOf("surveys", "", "z"))
		c.call(codeRollBack, commitNow)
		c.call(codeRollBack, commitNow)
		c.call(0, rollBackNow)
		c.call(0, sendOf("surveys", "", "b"))
		c.call(codeValue, sendOf("surveys", "", strings.Split(strings.Repeat("m", maxMessages), "")...), "at most")
		c.call(0, commitNow)
		c.sees("b")

		for range maxOpen {
			c.stranger().call(0, sendOf("surveys", "", "x"))
		}
		c.stranger().call(codeTransactions, receiveOf("surveys", ""))
		c.sees("b")
	})
}

func TestRegistration(t *testing.T) {
	onEachStore(t, func(c *client) {
		bodies := make(chan string, 1)
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			signature, _ := propagate.Sign(c.header.Get("Webhook-Secret"), r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
			bodies <- fmt.Sprint(r.Header.Get("SOAPMethodName"), " ", signature == r.Header.Get("Webhook-Signature"), " ", string(body))
			w.WriteHeader(http.StatusGone)
		}))
		defer hook.Close()
		register := func(address string) string {
			return "<AQXmlRegister><register_options><destination>GIS.CLOSURES</destination><consumer_name>PRESS</consumer_name><notify_url>" + address + "</notify_url></register_options></AQXmlRegister>"
		}
		c.call(codePrivileges, register(hook.URL), "--allow-webhook")
		c.call(codeUnsupported, register("mailto://ana@example.org"))
		allowed := testenv.Must(propagate.Allow(hook.Listener.Addr().String()))
		c.servers[0].allowed, c.servers[1].allowed = allowed, allowed
		testenv.Must(auth.Issue(c.T.Context(), c.Store.Store, auth.Token{Name: "t", Rights: c.x.Rights}))
		id := firstID(c.call(0, committed(sendOf("closures", "", "hidden"))))
		c.call(0, register(hook.URL))
		c.call(0, committed(register(hook.URL)))
		entries := testenv.Must(propagate.List(c.T.Context(), c.Store.Store))
		runner := propagate.Runner{Store: c.Store.Store, Queues: c.servers[0].queues, Allowed: allowed, Notice: Notification}
		if _, err := runner.Once(c.T.Context(), entries[0].Propagation); len(entries) != 1 || len(bodies) != 1 || len(testenv.Must(propagate.List(c.T.Context(), c.Store.Store))) != 0 {
			c.T.Fatalf("%v: %v", entries, err)
		}
		if got := <-bodies; !strings.HasPrefix(got, Namespace+"#AQXmlNotification true") || !strings.Contains(got, id) || !strings.Contains(got, "<consumer_name>press<") || strings.Contains(got, "hidden") {
			c.T.Error(got)
		}
	})
}
