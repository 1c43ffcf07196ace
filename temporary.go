package cartouche

import (
	"context"
	"path/filepath"

	"cartouche/index"
	"cartouche/internal/scratch"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// temporaryTables are those that last until a script ends. They never touch the user's store, so they
// need no right to write. A table is a pack until it is changed, and then moves to a store of their own.
type temporaryTables struct {
	packed map[string]*packedTable
	// scratch, unless nil, has a transaction on that store, which is never committed.
	scratch *session
	folder  string
}

type packedTable struct {
	*index.Packed
	declared []sdo.Declaration
}

func (p *packedTable) Info() sdo.Info {
	info := p.Packed.Info()
	info.Declared = p.declared
	return info
}

// create makes a table, in place of any that has its name.
func (t *temporaryTables) create(ctx context.Context, name string, schema sdo.Schema, declared []sdo.Declaration, produce sdo.Producer) error {
	packed, err := index.NewPacked(ctx, name, schema, produce)
	if err != nil {
		return err
	}
	if t.packed == nil {
		t.packed = map[string]*packedTable{}
	}
	_, err = t.drop(ctx, name)
	t.packed[name] = &packedTable{packed, declared}
	return err
}

// find returns nil if there is no such table.
func (t *temporaryTables) find(ctx context.Context, name string) (sdo.Source, error) {
	if packed := t.packed[name]; packed != nil {
		return packed, nil
	}
	if t.scratch == nil {
		return nil, nil
	}
	l, err := t.scratch.tx.Find(ctx, name)
	if l == nil || l.Name != name { // a store finds it in any letter case, and a pack does not
		return nil, err
	}
	return l, nil
}

// drop reports whether there was such a table.
func (t *temporaryTables) drop(ctx context.Context, name string) (bool, error) {
	source, err := t.find(ctx, name)
	switch source := source.(type) {
	case *packedTable:
		source.Close()
		delete(t.packed, name)
	case *layer.Layer:
		err = t.scratch.tx.Drop(ctx, source.Name)
	}
	return source != nil, err
}

// owner returns the session in which a table can be changed, or nil if there is no such table.
func (t *temporaryTables) owner(ctx context.Context, config Config, name string) (*session, error) {
	source, err := t.find(ctx, name)
	if source == nil {
		return nil, err
	}
	packed, isPacked := source.(*packedTable)
	if !isPacked {
		return t.scratch, nil
	}
	if err := t.openScratch(ctx, config); err != nil {
		return nil, err
	}
	all, err := query.Export{Layer: packed, Options: query.Options{OwnSystems: true}}.Plan()
	if err != nil {
		return nil, err
	}
	_, err = t.scratch.tx.Load(ctx, name, all.Schema, Create, func(add func(*sdo.Batch) error) error { return all.Each(ctx, add) })
	if err == nil {
		_, err = t.drop(ctx, name)
	}
	if err == nil {
		err = t.scratch.tx.Declare(ctx, name, packed.declared)
	}
	return t.scratch, err
}

func (t *temporaryTables) openScratch(ctx context.Context, config Config) (err error) {
	if t.scratch != nil {
		return nil
	}
	if t.folder, err = scratch.Dir(""); err != nil {
		return err
	}
	config.Cache, config.Notify = t.folder, nil
	store, err := config.Open(filepath.Join(t.folder, "temporary.db"))
	if err != nil {
		return err
	}
	t.scratch = store.newSession()
	return t.scratch.begin(ctx)
}

func (t *temporaryTables) close() {
	for _, packed := range t.packed {
		packed.Close()
	}
	if t.scratch != nil {
		t.scratch.close()
		t.scratch.Close()
	}
	if t.folder != "" {
		scratch.Remove(t.folder)
	}
}
