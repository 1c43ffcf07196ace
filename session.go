package cartouche

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/layer"
	"cartouche/link/federation"
)

// session is one call's use of a store: its links, its open layers and any transaction.
type session struct {
	*Store
	format.Notices
	links *federation.Federation
	// tx is the Store's, or else one that the call has begun and will commit, or nil.
	tx *transaction
	// releases close the layers that are being read.
	releases []func()
	// cleanups run when the call ends.
	cleanups []func()
	// rest, unless nil, runs the statements of a script that follow its query.
	rest func() error
	// afterwards are notices that hold only once the call has succeeded.
	afterwards []string
}

// transaction is a layer.Tx that knows which layers must be read through it.
type transaction struct {
	*layer.Tx
	// changed names those layers. The others are read beside it, which locks nothing and needs no right to write.
	changed []string
	// failure is the first change that failed, and may have been made in part.
	failure error
}

func (tx *transaction) hasChanged(name string) bool {
	return tx != nil && containsFold(tx.changed, name)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// call runs the work of one public method, and commits the transaction if that began one.
func (s *Store) call(ctx context.Context, work func(*session) error) error {
	c := s.newSession()
	defer c.close()
	if s.tx != nil && s.tx.failure != nil {
		return fmt.Errorf("the transaction has failed: %w", s.tx.failure)
	}
	err := work(c)
	if err == nil {
		err = c.runRest()
	}
	c.release()
	if err == nil && c.tx != s.tx {
		err = c.tx.failure
		if err == nil {
			err = c.tx.Commit(ctx)
		}
	}
	if err != nil {
		if c.afterwards != nil && !errors.Is(err, layer.ErrInDoubt) {
			_ = c.spoil(err)
			c.Notify("the script has failed, so none of its changes is kept")
		}
		return inGo(err)
	}
	for _, message := range c.afterwards {
		c.Notify(message)
	}
	return nil
}

// runRest ends a script whose query has been answered.
func (c *session) runRest() error {
	rest := c.rest
	if rest == nil {
		return nil
	}
	c.rest = nil
	return rest()
}

func (s *Store) newSession() *session {
	c := &session{Store: s, Notices: s.config.notices(), tx: s.tx}
	c.links = federation.New(s.stored, s.config.layerOptions())
	if s.tx != nil {
		c.links.Home().Writing = s.tx.Tx
	}
	return c
}

// begin starts a transaction, unless there is one.
func (c *session) begin(ctx context.Context) error {
	if c.tx != nil {
		return nil
	}
	tx, err := c.stored.Begin(ctx)
	if err != nil {
		return err
	}
	c.tx = &transaction{Tx: tx}
	c.links.Home().Writing = tx
	return nil
}

// beginOnStore is begin for a change that needs a layer, and so does not create the store.
func (c *session) beginOnStore(ctx context.Context) error {
	if c.tx == nil {
		if _, err := c.stored.Names(ctx); err != nil {
			return err
		}
	}
	return c.begin(ctx)
}

// change runs an edit of a layer in the transaction, which must have begun.
func (c *session) change(name string, edit func(*layer.Tx) error) error {
	c.tx.changed = append(c.tx.changed, name)
	return c.spoil(edit(c.tx.Tx))
}

// spoil keeps the transaction from being committed after a change that failed, and returns the error.
func (c *session) spoil(err error) error {
	if c.tx != nil {
		c.tx.failure = cmp.Or(c.tx.failure, inGo(err))
	}
	return err
}

// layerNames lists the layers as the call sees them.
func (c *session) layerNames(ctx context.Context) ([]string, error) {
	switch {
	case c.catalog != nil:
		return c.catalog.Names(ctx)
	case c.tx != nil:
		return c.tx.LayerNames(ctx)
	}
	return c.stored.Names(ctx)
}

// release closes the layers that are being read.
func (c *session) release() {
	for _, release := range c.releases {
		release()
	}
	c.releases = nil
}

func (c *session) close() {
	c.release()
	if c.tx != c.Store.tx {
		c.tx.Close()
	}
	c.links.Close()
	for _, cleanup := range c.cleanups {
		cleanup()
	}
}
