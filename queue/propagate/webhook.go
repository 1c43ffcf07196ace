package propagate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"cartouche/link"
	"cartouche/queue"
)

const secretPrefix = "whsec_"

// NewSecret returns a secret to sign a webhook with.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

func keyOf(secret string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("a webhook's secret is whsec_ and 24 to 64 bytes in base64")
	}
	return key, nil
}

// Sign returns the header Webhook-Signature of the Standard Webhooks scheme, for
// the headers Webhook-Id and Webhook-Timestamp and a body.
func Sign(secret, id, timestamp string, body []byte) (string, error) {
	key, err := keyOf(secret)
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.", id, timestamp)
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)), nil
}

// parseWebhook does not quote the address, which may hold a secret.
func parseWebhook(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err == nil {
		_, err = strconv.ParseUint(portOf(u), 10, 16)
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil ||
		u.Fragment != "" || len(address) > 2048 {
		return nil,
			invalid("a webhook's address is like https://host/path, with no user, password or #, and at most 2048 bytes")
	}
	return u, nil
}

// safe holds a webhook's secret and, after a question mark, its URL's query.
func (p Propagation) safe() link.Safe { return link.Safe{Address: p.URL, ID: p.Stream} }

// HasSecret reports whether this user can sign the propagation's webhook.
func (p Propagation) HasSecret() bool {
	kept, _ := p.safe().Kept()
	return kept != ""
}

// refusal is a receiver's answer that is no success.
type refusal struct {
	status int
	// pause is from Retry-After.
	pause time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
	if r.status/100 == 3 {
		text += ", and no redirect is followed"
	}
	return text
}

type webhook struct {
	Propagation
	secret, address string
	transport       *http.Transport
}

func openWebhook(p Propagation, allowed Allowed) (*webhook, error) {
	if err := allowed.Check(p.URL); err != nil {
		return nil, err
	}
	kept, err := p.safe().Kept()
	if err != nil {
		return nil, err
	} else if kept == "" {
		return nil, errors.New("this user has no secret for the webhook: add the propagation again, with --secret-stdin")
	}
	// With no Proxy, the address that is dialled is the receiver's.
	w := &webhook{Propagation: p, address: p.URL,
		transport: &http.Transport{DialContext: allowed.dial, DisableCompression: true,
			IdleConnTimeout: time.Minute, TLSHandshakeTimeout: p.timeout(), MaxResponseHeaderBytes: 64 << 10}}
	secret, query, _ := strings.Cut(kept, "?")
	w.secret = secret
	if query != "" {
		w.address += "?" + query
	}
	return w, nil
}

func (w *webhook) close() { w.transport.CloseIdleConnections() }

// deliver posts messages one by one, and stops after a while so that a crash repeats few.
func (w *webhook) deliver(ctx context.Context, s Batch) (int, error) {
	start := time.Now()
	for i, sent := range s.Messages {
		if time.Since(start) > claimTerm {
			return i, nil
		}
		m := sent.message()
		m.ID, _ = queue.ParseID(sent.ID)
		m.Kind, m.Enqueued, m.Consumer = sent.Kind, sent.Enqueued, w.Consumer
		body, err := json.Marshal(struct {
			Type      string         `json:"type"`
			Timestamp time.Time      `json:"timestamp"`
			Queue     string         `json:"queue"`
			Data      *queue.Message `json:"data"`
		}{"queue.message", sent.Enqueued, w.Queue, &m})
		if err == nil {
			// Two propagations may bring one message to one receiver.
			err = w.post(ctx, "msg_"+w.Stream[:8]+sent.ID, body, "Content-Type", "application/json")
		}
		if err != nil {
			return i, err
		}
	}
	return len(s.Messages), nil
}

// post sends a signed request. Headers are names and values in turn.
func (w *webhook) post(ctx context.Context, id string, body []byte, headers ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout(), fmt.Errorf("the receiver gave no answer in %s", w.timeout()))
	defer cancel()
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	signature, err := Sign(w.secret, id, timestamp, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's address is malformed")
	}
	headers = append(headers, "Webhook-Id", id, "Webhook-Timestamp", timestamp, "Webhook-Signature", signature,
		"User-Agent", "Cartouche")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	// not sent; lets the transport retry on a connection that has gone stale
	request.Header["Idempotency-Key"] = nil
	response, err := w.transport.RoundTrip(request) // a transport follows no redirect
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &refusal{response.StatusCode, min(time.Duration(seconds)*time.Second, time.Hour)}
}
