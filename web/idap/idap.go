// Package idap serves a store's queues by Oracle's Internet Data Access
// Presentation: SOAP requests that send, publish, receive, commit, roll back and
// register for notifications.
//
// A cookie ties requests into a transaction, but none of the database's stays open
// between them: sends are staged, receives are leased, and a commit applies both.
package idap

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"cartouche/index"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"cartouche/web/queues"
)

const (
	// Namespace is that of IDAP's requests and responses.
	Namespace     = "http://ns.oracle.com/AQ/schemas/access"
	soapNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	xmlType       = "text/xml; charset=utf-8"
)

// Handler answers IDAP requests.
type Handler struct {
	live    *live.Store
	store   *layer.Store
	queues  *queue.Queues
	allowed propagate.Allowed
	idle    time.Duration
}

// New returns the handler for a store. Notifications can be registered only for allowed addresses.
func New(live *live.Store, queues *queue.Queues, allowed propagate.Allowed) *Handler {
	return &Handler{live, live.Store(), queues, allowed, idleLimit}
}

// call is one request.
type call struct {
	*Handler
	w      http.ResponseWriter
	r      *http.Request
	method *element
	cookie string
	// result follows the response's status.
	result writer
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := queues.NeedToken(r)
	if err == nil {
		w.Header().Set("Cache-Control", "no-store")
		c := &call{Handler: h, w: w, r: r}
		if err = c.answer(); err != nil {
			err = sendFault(w, r, err)
		}
	}
	if err != nil {
		httpx.Fail(w, r, err)
	}
}

func (c *call) answer() error {
	body, err := io.ReadAll(c.r.Body)
	if err != nil {
		return httpx.BadRequest(err)
	}
	if c.method, err = methodOf(body, c.r.Header.Get("SOAPMethodName")); err != nil {
		return err
	}
	if cookie, err := c.r.Cookie(cookieName); err == nil {
		c.cookie = cookie.Value
	}
	switch ctx := c.r.Context(); c.method.Local {
	case "AQXmlSend", "AQXmlPublish":
		err = c.send(ctx)
	case "AQXmlReceive":
		err = c.receive(ctx)
	case "AQXmlRegister":
		err = c.register(ctx)
	case "AQXmlCommit":
		err = c.only(ctx, commit)
	case "AQXmlRollback":
		err = c.only(ctx, rollBack)
	default:
		err = fail(codeTag,
			"<%.60s> is none of AQXmlSend, AQXmlPublish, AQXmlReceive, AQXmlRegister, AQXmlCommit and AQXmlRollback",
			c.method.Local)
	}
	if err == nil {
		httpx.Send(c.w, xmlType, envelope(c.method.Local+"Response", Namespace, func(w *writer) {
			w.within("status_response", func() { w.leaf("status_code", "0") })
			w.Write(c.result.Bytes())
		}))
	}
	return err
}

// methodOf returns the request in a SOAP message, which the header, if any, must name.
func methodOf(document []byte, header string) (*element, error) {
	root, err := parse(document)
	if err != nil {
		return nil, err
	}
	body := root.child("Body")
	if root.Local != "Envelope" || root.Space != soapNamespace || len(body.all()) != 1 || body.Space != soapNamespace {
		return nil, fail(codeTag, "a request is an <Envelope> in the namespace %s, whose <Body> holds one element",
			soapNamespace)
	}
	for _, entry := range root.child("Header").all() {
		if asJSONBoolean(entry.attribute("mustUnderstand")) == "true" {
			return nil, fail(codeUnsupported, "the SOAP header <%.60s> is not understood", entry.Local)
		}
	}
	method := body.children[0]
	if header = strings.Trim(header, `"`); header != "" && header != Namespace+"#"+method.Local {
		return nil, fail(codeValue, "for this body, SOAPMethodName is %s#%.60s", Namespace, method.Local)
	}
	return method, method.conform()
}

// only takes a step that does nothing of its own.
func (c *call) only(ctx context.Context, end ending) error {
	if c.cookie == "" {
		return nil
	}
	return c.step(ctx, end, func(*session) error { return nil })
}

// ending says whether the request asks for a commit at its end.
func (c *call) ending() ending {
	if c.method.child("AQXmlCommit") != nil {
		return commit
	}
	return goOn
}

// choice returns an option's value, which is by default the first of those given.
func choice(options *element, name string, code int, values ...string) (string, error) {
	chosen := cmp.Or(strings.ToUpper(options.value(name)), values[0])
	if !slices.Contains(values, chosen) {
		return "", fail(code, "<%s> is one of %s", name, strings.Join(values, ", "))
	}
	return chosen, nil
}

func isImmediate(options *element) (bool, error) {
	visibility, err := choice(options, "visibility", codeVisibility, "ON_COMMIT", "IMMEDIATE")
	return visibility == "IMMEDIATE", err
}

// resolve returns the one of the names that an identifier of Oracle's stands for.
// Letter case matters only in double quotes, or to tell two names apart.
func resolve(identifier string, names []string) (string, bool) {
	if exact, quoted := strings.CutPrefix(identifier, `"`); quoted && strings.HasSuffix(exact, `"`) {
		exact = strings.TrimSuffix(exact, `"`)
		return exact, slices.Contains(names, exact)
	} else if slices.Contains(names, identifier) {
		return identifier, true
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.EqualFold(name, identifier) })
	slices.Sort(alike)
	if len(slices.Compact(alike)) == 1 {
		return alike[0], true
	}
	return identifier, false
}

// resolveQueue is resolve for a name that may follow a schema's, which means nothing here.
func resolveQueue(identifier string, names []string) (string, bool) {
	name, found := resolve(identifier, names)
	if _, bare, qualified := strings.Cut(identifier, "."); !found && qualified {
		return resolve(bare, names)
	}
	return name, found
}

// destination finds the queue that the options name, among those that the token
// may use so. It returns their names too.
func (c *call) destination(
	ctx context.Context, options *element, may func(name string) bool,
) (config queue.Config, usable []string, err error) {
	given := options.value("destination")
	if given == "" {
		return config, nil, fail(codeDestination, "the request's options need a <destination>")
	} else if lookup := options.child("destination").attribute("lookup_type"); lookup != "" &&
		!strings.EqualFold(lookup, "DATABASE") {
		return config, nil, fail(codeUnsupported, "the only lookup_type is DATABASE")
	}
	configs, err := c.queues.List(ctx, nil)
	if err != nil {
		return config, nil, err
	}
	configs = slices.DeleteFunc(configs, func(config queue.Config) bool { return !may(config.Name) })
	for _, config := range configs {
		usable = append(usable, config.Name)
	}
	name, found := resolveQueue(given, usable)
	if !found {
		return config, nil, fail(codeNoQueue, "there is no queue named %.200s that token %s may use for this",
			given, httpx.From(c.r).Token)
	}
	return configs[slices.Index(usable, name)], usable, nil
}

func subscribersOf(config queue.Config) (names []string) {
	for _, s := range config.Subscribers {
		names = append(names, s.Name)
	}
	return names
}

// source finds the queue and the consumer that the options name, and checks the
// token's right to them and to the rest of o.
func (c *call) source(ctx context.Context, options *element, o *queue.DequeueOptions) (queue.Config, error) {
	rights := httpx.From(c.r).Rights
	config, _, err := c.destination(ctx, options, func(name string) bool {
		consumers, all := rights.Consumers(name)
		return all || len(consumers) > 0
	})
	if err != nil {
		return config, err
	}
	consumers, all := rights.Consumers(config.Name)
	if all {
		consumers = subscribersOf(config)
	}
	o.Consumer, _ = resolve(options.value("consumer_name"), consumers)
	return config, queues.MayDequeue(c.r, c.queues, config.Name, o)
}

func (c *call) codec(ctx context.Context, config queue.Config) *codec {
	codec, schemas := newCodec(config), map[string]*sdo.Schema{}
	codec.locale = httpx.From(c.r).Locale
	codec.schemaOf = func(name string) *sdo.Schema {
		if _, asked := schemas[name]; !asked {
			schemas[name] = nil
			// the record has enough to go by
			_ = c.live.Peek(ctx, name, func(l index.Source) error { schemas[name] = new(l.Info().Schema); return nil })
		}
		return schemas[name]
	}
	return codec
}

// register takes effect at once, whatever becomes of the transaction.
func (c *call) register(ctx context.Context) error {
	options := c.method.child("register_options")
	address := options.value("notify_url")
	if address == "" {
		return fail(codeNoOptions, "AQXmlRegister needs <register_options> with a <notify_url>")
	}
	var o queue.DequeueOptions
	config, err := c.source(ctx, options, &o)
	if err != nil {
		return err
	}
	if scheme, _, _ := strings.Cut(strings.ToLower(address), ":"); scheme == "mailto" || scheme == "plsql" {
		return fail(codeUnsupported, "notifications go only to http and https addresses")
	} else if err := c.allowed.Check(address); err != nil {
		return err
	}
	if err := c.only(ctx, c.ending()); err != nil {
		return err
	}
	p, secret := propagate.Propagation{Queue: config.Name, Consumer: o.Consumer, URL: address,
		Token: httpx.From(c.r).Token}, propagate.NewSecret()
	bare, _, _ := strings.Cut(address, "?")
	p.Name = fmt.Sprintf("idap-%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{p.Token, p.Queue, p.Consumer, bare})))
	if err := propagate.Add(ctx, c.store, c.queues, p, secret, "", ""); err != nil {
		return err
	}
	c.w.Header().Set("Webhook-Secret", secret)
	return nil
}

// Notification is the propagate.Notice that makes an AQXmlNotification.
func Notification(p propagate.Propagation, messages []queue.Message) (body []byte, headers []string) {
	const name = "AQXmlNotification"
	return envelope(name, Namespace, func(w *writer) {
		w.within("notification_options", func() {
			w.leaf("destination", p.Queue)
			w.leaf("consumer_name", p.Consumer)
		})
		writeMessages(w, messages, nil)
	}), []string{"Content-Type", xmlType, "SOAPMethodName", Namespace + "#" + name}
}
