// Package once honours the header Idempotency-Key. A request's answer is stored in the
// transaction that makes its change, so a repeat changes nothing, on any server.
package once

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"cartouche/layer"
	"cartouche/queue/propagate/memo"
	"cartouche/web/internal/httpx"
)

// life is how long a key is remembered.
const life = 24 * time.Hour

// Key is a request's key. The nil Key is that of a request with none, and remembers nothing.
type Key struct {
	topic, name string
	request     []byte
	kept        memo.Memo
	replayed    bool
}

// Of returns a request's key, which is one among its token's keys for a scope. Two
// requests are the same if their routes, their queries and their contents are.
func Of(r *http.Request, scope string, content []byte) (*Key, error) {
	keys := r.Header["Idempotency-Key"]
	if keys == nil {
		return nil, nil
	}
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > 255 {
		return nil, httpx.Errorf(http.StatusBadRequest, "give one Idempotency-Key, of 1 to 255 bytes")
	}
	query := r.URL.Query()
	query.Del(httpx.TokenParameter)
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q ", r.Pattern, query.Encode())
	hash.Write(content)
	name := fmt.Sprintf("%.16x", sha256.Sum256([]byte(keys[0])))
	return &Key{topic: scope + " " + httpx.From(r).Token, name: name, request: hash.Sum(nil)}, nil
}

// String tells keys apart.
func (k *Key) String() string { return k.topic + " " + k.name }

// Recall returns the answer that the request has had before, or nil. It keeps other
// transactions from the key until this one ends.
func (k *Key) Recall(ctx context.Context, tx *layer.Tx) (answer []byte, err error) {
	if k == nil {
		return nil, nil
	}
	k.replayed = false
	if k.kept, err = memo.Lock(ctx, tx, k.topic, k.name); err != nil {
		return nil, err
	}
	earlier, err := k.kept.Get(ctx)
	if earlier == nil || err != nil {
		return nil, err
	}
	answer, k.replayed = bytes.CutPrefix(earlier, k.request)
	if !k.replayed {
		return nil, httpx.Errorf(http.StatusUnprocessableEntity, "this Idempotency-Key came before with another request")
	}
	return answer, nil
}

// Keep stores the answer, in the transaction of the last Recall.
func (k *Key) Keep(ctx context.Context, answer []byte) error {
	if k == nil {
		return nil
	}
	return k.kept.Put(ctx, append(bytes.Clone(k.request), answer...), life)
}

// Do returns the answer that the request has had before, or else runs change and keeps its answer.
func (k *Key) Do(ctx context.Context, tx *layer.Tx, change func() ([]byte, error)) ([]byte, error) {
	answer, err := k.Recall(ctx, tx)
	if answer != nil || err != nil {
		return answer, err
	}
	if answer, err = change(); err != nil {
		return nil, err
	}
	return answer, k.Keep(ctx, answer)
}

// Mark tells the client if its answer is an earlier one.
func (k *Key) Mark(w http.ResponseWriter) {
	if k != nil && k.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
}
