package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/layer/driver"
)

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

// Issue stores a token under a name that none has, and returns its secret.
func Issue(ctx context.Context, store *layer.Store, token Token) (secret string, err error) {
	if layer.CheckName(token.Name) != nil {
		return "", fmt.Errorf("%.60q cannot name a token", token.Name)
	}
	secret, token.Created = "cartouche_"+rand.Text(), time.Now().UTC().Truncate(time.Second)
	definition, err := json.Marshal(token)
	if err != nil {
		return "", err
	}
	return secret, changeTokens(ctx, store, token.Name, func(conn driver.Tx, exists bool) error {
		if exists {
			return fmt.Errorf("there is already a token named %s: revoke it, or choose another name", token.Name)
		}
		return conn.Exec(ctx, "insert into cartouche_tokens values ($1, $2, $3)",
			token.Name, hashOf(secret), string(definition))
	})
}

// Revoke removes a token.
func Revoke(ctx context.Context, store *layer.Store, name string) error {
	return changeTokens(ctx, store, name, func(conn driver.Tx, exists bool) error {
		if !exists {
			return fmt.Errorf("there is no token named %s", name)
		}
		return conn.Exec(ctx, "delete from cartouche_tokens where name = $1", name)
	})
}

// changeTokens runs change under the store's lock, and tells it whether a token has the name.
func changeTokens(ctx context.Context, store *layer.Store, name string, change func(driver.Tx, bool) error) error {
	return store.Update(ctx, func(tx *layer.Tx) error {
		if err := tx.Conn().Lock(ctx, ""); err != nil {
			return err
		}
		err := tx.Conn().Exec(ctx,
			"create table if not exists cartouche_tokens (name text primary key, hash text not null, "+
				"definition text not null)")
		if err != nil {
			return err
		}
		tokens, err := readTokens(ctx, tx.Conn())
		if err != nil {
			return err
		}
		return change(tx.Conn(), slices.ContainsFunc(tokens, func(t Token) bool { return t.Name == name }))
	})
}

// List returns the tokens by name, expired ones too.
func List(ctx context.Context, store *layer.Store) (tokens []Token, err error) {
	err = store.Read(ctx, func(conn driver.Tx) error {
		tokens, err = readTokens(ctx, conn)
		return err
	})
	return tokens, err
}

func readTokens(ctx context.Context, conn driver.Tx) ([]Token, error) {
	if exists, err := conn.Exists(ctx, "cartouche_tokens"); !exists || err != nil {
		return nil, err
	}
	type row struct {
		Name, Hash string
		Token      Token `db:"definition,json"`
	}
	rows, err := driver.All[row](ctx, conn, "select name, hash, definition from cartouche_tokens order by name")
	if err != nil {
		return nil, fmt.Errorf("reading cartouche_tokens: %w", err)
	}
	tokens := make([]Token, len(rows))
	for i, r := range rows {
		tokens[i] = r.Token
		tokens[i].Name, tokens[i].hash = r.Name, r.Hash
	}
	return tokens, nil
}

// Keyring is a store's tokens at one moment, by the hashes of their secrets.
type Keyring map[string]*Token

// ReadKeyring returns the tokens that a snapshot sees.
func ReadKeyring(ctx context.Context, snapshot *layer.Snapshot) (Keyring, error) {
	tokens, err := readTokens(ctx, snapshot.Conn())
	keyring := make(Keyring, len(tokens))
	for i := range tokens {
		keyring[tokens[i].hash] = &tokens[i]
	}
	return keyring, err
}

// Find returns the token with a secret, or nil if there is none or it has expired.
func (k Keyring) Find(secret string) *Token {
	token := k[hashOf(secret)]
	if token == nil || !token.Expires.IsZero() && time.Now().After(token.Expires) {
		return nil
	}
	return token
}
