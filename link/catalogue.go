package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/layer/driver"
)

// NotFoundError means that the store has no such link.
type NotFoundError struct{ error }

// IsName reports whether a link can have the name.
func IsName(name string) bool {
	return name != "" && len(name) <= 63 && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_' && r != '-'
	})
}

// errName does not quote the name, which may be a URL in the wrong place.
var errName = errors.New("a link's name is up to 63 letters, digits, - and _")

// Add is AddIn in a transaction of its own. It creates the store if need be.
func Add(ctx context.Context, store *layer.Store, name string, l Link) (Link, error) {
	if err := l.check(name); err != nil {
		return Link{}, err
	}
	// Giving a secret takes no right to write.
	if old, err := Get(ctx, store, name); err == nil && old.Address == l.Address {
		return old.renew(l)
	}
	tx, err := store.Begin(ctx)
	if err != nil {
		return Link{}, err
	}
	defer tx.Close()
	if l, err = AddIn(ctx, tx, name, l); err != nil {
		return Link{}, err
	}
	return l, tx.Commit(ctx)
}

// AddIn stores a link under a name, and keeps its secret for this user. If the
// name already leads to the same address, only the secret changes, if l has one.
func AddIn(ctx context.Context, tx *layer.Tx, name string, l Link) (Link, error) {
	if err := l.check(name); err != nil {
		return Link{}, err
	}
	conn := tx.Conn()
	if err := conn.Lock(ctx, ""); err != nil {
		return Link{}, err
	}
	old, err := GetIn(ctx, conn, name)
	if _, missing := errors.AsType[*NotFoundError](err); err != nil && !missing {
		return Link{}, err
	} else if !missing && old.Address != l.Address {
		return Link{}, fmt.Errorf("link %s already leads to %s: drop it, or choose another name", name, old.Address)
	} else if !missing {
		return old.renew(l)
	}
	added := Link{Name: name, Kind: l.Kind, Address: l.Address, id: rand.Text()}
	if err := conn.Exec(ctx,
		"create table if not exists cartouche_links (name text primary key, address text not null, "+
			"id text not null)"); err != nil {
		return Link{}, err
	}
	if err := conn.Exec(ctx, "insert into cartouche_links (name, address, id) values ($1, $2, $3)",
		name, added.Address, added.id); err != nil {
		return Link{}, err
	}
	return added.renew(l)
}

func (l Link) check(name string) error {
	if !IsName(name) {
		return errName
	}
	return l.Check()
}

// Check refuses a link that could never be used.
func (l Link) Check() error {
	if plain, err := Parse(l.Address); err != nil || plain.Address != l.Address || plain.Kind != l.Kind {
		return errors.New("a link must come from Parse")
	}
	if l.IsService() {
		_, err := l.token()
		return err
	}
	store, err := l.Open(layer.Options{})
	if err == nil {
		store.Close()
	}
	return err
}

// renew keeps the secret of from, if it has one, as that of l, and notes that the
// user has vouched for a database's address.
func (l Link) renew(from Link) (Link, error) {
	s, err := from.secrets()
	switch {
	case err != nil:
		return l, err
	case s.given():
		return l.with(s), l.writeSecret(s)
	case l.Kind == Postgres && !l.isVouched() && from.isVouched():
		s.Vouched, l.secret = true, func() (secret, error) { return s, nil }
		_ = l.writeSecret(s) // a user with no home can still use a link that needs no credentials
	}
	return l, nil
}

// Drop is DropIn in a transaction of its own.
func Drop(ctx context.Context, store *layer.Store, name string) error {
	return store.Update(ctx, func(tx *layer.Tx) error { return DropIn(ctx, tx, name) })
}

// DropIn removes a link, and this user's secret for it.
func DropIn(ctx context.Context, tx *layer.Tx, name string) error {
	links, err := read(ctx, tx.Conn())
	if err != nil {
		return err
	}
	l, err := find(links, name)
	if err != nil {
		return err
	}
	tx.AfterCommit(l.forgetSecret)
	return tx.Conn().Exec(ctx, "delete from cartouche_links where name = $1", name)
}

// List returns the links by name. A store that does not exist has none. A link
// whose row plain SQL has spoilt has no kind and no address.
func List(ctx context.Context, store *layer.Store) (links []Link, err error) {
	err = store.Read(ctx, func(conn driver.Tx) (err error) {
		links, err = read(ctx, conn)
		return err
	})
	if layer.IsNoStore(err) {
		return nil, nil
	}
	return links, err
}

// Get returns a link, or a *NotFoundError.
func Get(ctx context.Context, store *layer.Store, name string) (Link, error) {
	links, err := List(ctx, store)
	if err != nil {
		return Link{}, err
	}
	return usable(find(links, name))
}

// GetIn is Get within a transaction.
func GetIn(ctx context.Context, conn driver.Tx, name string) (Link, error) {
	links, err := read(ctx, conn)
	if err != nil {
		return Link{}, err
	}
	return usable(find(links, name))
}

// Resolve returns the link with a name, or else one to a URL or a path. A bare
// word that is neither a link nor a file is a *NotFoundError.
func Resolve(ctx context.Context, store *layer.Store, nameOrLocation string) (Link, error) {
	if !IsName(nameOrLocation) {
		return Parse(nameOrLocation)
	}
	l, err := Get(ctx, store, nameOrLocation)
	if _, missing := errors.AsType[*NotFoundError](err); missing {
		if info, err := os.Stat(nameOrLocation); err == nil && !info.IsDir() {
			return Parse(nameOrLocation)
		}
	}
	return l, err
}

func find(links []Link, name string) (Link, error) {
	if !IsName(name) {
		return Link{}, errName
	}
	if i := slices.IndexFunc(links, func(l Link) bool { return l.Name == name }); i >= 0 {
		return links[i], nil
	}
	var names []string
	for _, l := range links {
		names = append(names, l.Name)
	}
	if near := suggest.Nearest(name, names); near != "" {
		return Link{}, &NotFoundError{fmt.Errorf("there is no link named %s; did you mean %s?", name, near)}
	}
	return Link{}, &NotFoundError{fmt.Errorf("there is no link named %s: add one with `cartouche link add`", name)}
}

func usable(l Link, err error) (Link, error) {
	if err == nil && l.Kind == "" {
		return Link{}, fmt.Errorf("the address of link %s in cartouche_links is malformed: drop the link and add it again",
			l.Name)
	}
	return l, err
}

func read(ctx context.Context, conn driver.Tx) ([]Link, error) {
	if exists, err := conn.Exists(ctx, "cartouche_links"); !exists || err != nil {
		return nil, err
	}
	type row struct{ Name, Address, ID string }
	rows, err := driver.All[row](ctx, conn, "select name, address, id from cartouche_links order by name")
	if err != nil {
		return nil, fmt.Errorf("reading cartouche_links: %w", err)
	}
	links := make([]Link, len(rows))
	for i, r := range rows {
		l, _ := Parse(r.Address)
		l.Name, l.id = r.Name, r.ID
		l.secret = sync.OnceValues(l.readSecret)
		links[i] = l
	}
	return links, nil
}
