package layer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/layer/driver"
)

// EveryLayer and EveryQueue, in Rights, stand for all, present and future.
const EveryLayer, EveryQueue = "*", "*"

// Rights names the layers that someone may read and write, and the queues that
// they may use. Altering implies writing, and writing reading; no other right
// implies another.
type Rights struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Alter lists the layers that may be dropped, renamed or given other columns.
	Alter []string `json:"alter,omitempty"`
	// Enqueue lists queues. Dequeue, which covers browsing, lists queues, and
	// single consumers of a queue as "QUEUE:CONSUMER".
	Enqueue []string `json:"enqueue,omitempty"`
	Dequeue []string `json:"dequeue,omitempty"`
	// Replicate lists the groups, or has "*" for all, in which the holder may be a
	// site, as far as the other rights go. With Relay it may speak for other sites too.
	Replicate []string `json:"replicate,omitempty"`
	Relay     bool     `json:"relay,omitempty"`
	// Replica, unless empty, is the id of the one copy that the holder may be. It
	// then reaches what that copy's rules let through, and needs no right on a layer.
	Replica string `json:"replica,omitempty"`
}

// MayReplicate reports whether the holder may be a site of the group.
func (r Rights) MayReplicate(group string) bool { return lists(r.Replicate, group) }

// MayRead reports whether the layer may be read.
func (r Rights) MayRead(layer string) bool { return lists(r.Read, layer) || r.MayWrite(layer) }

// MayWrite reports whether the layer's features may be changed.
func (r Rights) MayWrite(layer string) bool { return lists(r.Write, layer) || r.MayAlter(layer) }

// MayAlter reports whether the layer may be dropped, renamed or given other columns.
func (r Rights) MayAlter(layer string) bool { return lists(r.Alter, layer) }

// MayEnqueue reports whether messages may be added to the queue.
func (r Rights) MayEnqueue(queue string) bool { return lists(r.Enqueue, queue) }

// Consumers returns the names under which the queue may be read, or all if any will do.
func (r Rights) Consumers(queue string) (names []string, all bool) {
	for _, right := range r.Dequeue {
		name, consumer, limited := strings.Cut(right, ":")
		if name != queue && name != EveryQueue {
			continue
		}
		if !limited {
			return nil, true
		}
		if consumer != "" && !slices.Contains(names, consumer) {
			names = append(names, consumer)
		}
	}
	return names, false
}

// MayDequeue reports whether the queue may be read as a consumer, which may have no name.
func (r Rights) MayDequeue(queue, consumer string) bool {
	names, all := r.Consumers(queue)
	return all || slices.Contains(names, consumer)
}

func lists(layers []string, layer string) bool {
	return slices.Contains(layers, EveryLayer) || slices.Contains(layers, layer)
}

// Token is a credential for the HTTP service. The store has only a hash of its secret.
type Token struct {
	Name string `json:"name"`
	Rights
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	hash    string
}

// hashOf needs no salt or stretching, since a secret is 128 random bits.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// IssueToken stores a token under a name that none has, and returns its secret.
func (s *Store) IssueToken(ctx context.Context, token Token) (secret string, err error) {
	if checkName(token.Name) != nil {
		return "", fmt.Errorf("%.60q cannot name a token", token.Name)
	}
	secret, token.Created = "cartouche_"+rand.Text(), time.Now().UTC().Truncate(time.Second)
	definition, err := json.Marshal(token)
	if err != nil {
		return "", err
	}
	return secret, s.changeTokens(ctx, token.Name, func(conn driver.Tx, exists bool) error {
		if exists {
			return fmt.Errorf("there is already a token named %s: revoke it, or choose another name", token.Name)
		}
		return conn.Exec(ctx, "insert into cartouche_tokens values ($1, $2, $3)", token.Name, hashOf(secret), string(definition))
	})
}

// RevokeToken removes a token.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	return s.changeTokens(ctx, name, func(conn driver.Tx, exists bool) error {
		if !exists {
			return fmt.Errorf("there is no token named %s", name)
		}
		return conn.Exec(ctx, "delete from cartouche_tokens where name = $1", name)
	})
}

func (s *Store) changeTokens(ctx context.Context, name string, change func(conn driver.Tx, exists bool) error) error {
	return s.Update(ctx, func(tx *Tx) error {
		if err := tx.conn.Lock(ctx, ""); err != nil {
			return err
		}
		err := tx.conn.Exec(ctx, "create table if not exists cartouche_tokens (name text primary key, hash text not null, definition text not null)")
		if err != nil {
			return err
		}
		tokens, err := readTokens(ctx, tx.conn)
		if err != nil {
			return err
		}
		return change(tx.conn, slices.ContainsFunc(tokens, func(t Token) bool { return t.Name == name }))
	})
}

// Tokens lists the tokens by name, expired ones too.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	conn, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Rollback()
	return readTokens(ctx, conn)
}

func readTokens(ctx context.Context, conn driver.Tx) ([]Token, error) {
	if exists, err := conn.Exists(ctx, "cartouche_tokens"); !exists || err != nil {
		return nil, err
	}
	rows, err := conn.Query(ctx, driver.Fields("ttt"), "select name, hash, definition from cartouche_tokens order by name")
	if err != nil {
		return nil, fmt.Errorf("reading cartouche_tokens: %w", err)
	}
	tokens := make([]Token, rows.Len())
	for row := range tokens {
		c, token := rows.Columns, &tokens[row]
		if err := json.Unmarshal(c[2].BytesAt(row), token); err != nil {
			return nil, fmt.Errorf("token %s in cartouche_tokens: %w", c[0].BytesAt(row), err)
		}
		token.Name, token.hash = string(c[0].BytesAt(row)), string(c[1].BytesAt(row))
	}
	return tokens, nil
}

// HasTokens reports whether the store has any token.
func (v *Live) HasTokens() bool { return len(v.catalogue.Load().tokens) > 0 }

// Token returns the token with a secret, or nil if there is none or it has expired.
func (v *Live) Token(secret string) (*Token, error) {
	c := v.catalogue.Load()
	token := c.tokens[hashOf(secret)]
	if c.refusal != nil || token == nil || !token.Expires.IsZero() && time.Now().After(token.Expires) {
		return nil, c.refusal
	}
	return token, nil
}
