package cartouche

import (
	"context"
	"fmt"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql"
	"cartouche/sql/syntax"
)

// lockedTable is a layer that a script has locked, or a temporary table, with the session whose transaction has it.
type lockedTable struct {
	owner *session
	name  string
}

// take returns the table that a statement is to change. From then on it is read through the transaction.
func (s *script) take(ctx context.Context, name syntax.TableName) (_ lockedTable, err error) {
	var owner *session
	if name.IsBare() {
		owner, err = s.temporary.owner(ctx, s.config, name.Name)
	}
	if owner == nil && err == nil {
		owner, err = s.session, s.beginOnStore(ctx)
	}
	if err != nil {
		return lockedTable{}, err
	}
	l, err := owner.findLayer(ctx, name.Name)
	if err != nil {
		return lockedTable{}, err
	}
	owner.tx.changed = append(owner.tx.changed, l.Name)
	return lockedTable{owner, l.Name}, nil
}

func (t lockedTable) info(ctx context.Context) (sdo.Info, error) {
	l, err := t.owner.tx.Layer(ctx, t.name)
	if err != nil {
		return sdo.Info{}, err
	}
	return l.Info(), nil
}

// report tells of a layer's changed rows once the script has been committed. Like statements in a row are added up.
func (s *script) report(change, name string, rows int64) {
	subject := "rows " + change + " " + name
	if subject == s.counted {
		s.afterwards, rows = s.afterwards[:len(s.afterwards)-1], rows+s.count
	}
	s.counted, s.count = subject, rows
	s.afterwards = append(s.afterwards, fmt.Sprintf("%s: %d", subject, rows))
}

// storedName returns the name that the store has for a layer, in any letter case, or else nothing.
func (s *script) storedName(ctx context.Context, name string) (string, error) {
	err := s.beginOnStore(ctx)
	if layer.IsNoStore(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	l, err := s.tx.Find(ctx, name)
	if l == nil {
		return "", err
	}
	return l.Name, nil
}

func (s *script) create(ctx context.Context, statement *syntax.CreateTable) error {
	name := statement.Name.Name
	if statement.Temporary && !statement.Name.IsBare() {
		return fmt.Errorf("a temporary table is in no schema: call it %s", name)
	}
	exists, err := s.exists(ctx, statement)
	switch {
	case err != nil:
		return err
	case exists && statement.IfNotExists:
		s.Notifyf("there is a table %s already, so it is left as it is", name)
		return nil
	case exists && !statement.OrReplace:
		return fmt.Errorf("there is a table %s already: put DROP TABLE IF EXISTS before this, or write CREATE OR REPLACE TABLE", name)
	}
	create := &sql.Create{Statement: statement}
	p, err := s.prepareStatement(ctx, statement, func(q sql.Query) query.Query {
		create.Query = q
		return create
	})
	if err != nil {
		return err
	}
	p.Options.OwnSystems = true
	a, err := s.planPart(ctx, p)
	if err != nil {
		return err
	}
	if statement.Temporary {
		err = s.temporary.create(ctx, name, a.plan.Schema, create.Declared, a.rows(ctx))
	} else {
		err = s.createLayer(ctx, name, a, create.Declared)
	}
	if err != nil {
		return err
	}
	rows, err := a.finish()
	s.changed += rows
	return err
}

func (s *script) exists(ctx context.Context, statement *syntax.CreateTable) (bool, error) {
	if statement.Temporary {
		source, err := s.temporary.find(ctx, statement.Name.Name)
		return source != nil, err
	}
	stored, err := s.storedName(ctx, statement.Name.Name)
	return stored != "", err
}

func (s *script) createLayer(ctx context.Context, name string, a *answer, declared []sdo.Declaration) error {
	d := &destination{session: s.session, Target: Target{Layer: name}, site: s.links.Home(), name: name}
	stored, err := s.storedName(ctx, name)
	if err != nil {
		return err
	}
	if stored != "" {
		d.name, d.Mode = stored, Replace
	}
	if err := d.keep(ctx, a); err != nil {
		return err
	}
	s.report("stored in", d.name, a.plan.Report.Rows)
	return s.tx.Declare(ctx, d.name, declared)
}

func (s *script) drop(ctx context.Context, statement *syntax.DropTable) error {
	name := statement.Name.Name
	if statement.Name.IsBare() {
		if dropped, err := s.temporary.drop(ctx, name); dropped || err != nil {
			return err
		}
	}
	err := s.beginOnStore(ctx)
	if err == nil {
		name, err = s.spelling(ctx, name)
	}
	if err == nil {
		err = s.tx.Drop(ctx, name)
	}
	switch {
	case statement.IfExists && (layer.IsNoStore(err) || layer.IsNotFound(err)):
		return nil
	case err != nil:
		return err
	}
	s.tx.changed = append(s.tx.changed, name)
	s.afterwards, s.counted = append(s.afterwards, "dropped "+name), ""
	return nil
}

func (s *script) addColumn(ctx context.Context, statement *syntax.AddColumn) error {
	t, err := s.take(ctx, statement.Target)
	if err != nil {
		return err
	}
	info, err := t.info(ctx)
	switch {
	case err != nil:
		return err
	case !sql.HasColumn(info, statement.Name):
	case statement.IfNotExists:
		s.Notifyf("%s has a column %s already, so it is left as it is", t.name, statement.Name)
		return nil
	default:
		return statement.Errorf("%s has a column %.80q already", t.name, statement.Name)
	}
	field, declared, err := sql.NewColumn(info, statement.Definition, s.completed(ctx, query.Options{}))
	if err != nil {
		return err
	}
	if err := edit.AddColumn(ctx, t.owner.tx.Tx, t.name, field); err != nil {
		return err
	}
	if err := t.owner.tx.Declare(ctx, t.name, append(info.Declarations(), declared)); err != nil {
		return err
	}
	if statement.Default == nil {
		return nil
	}
	fill := &syntax.Update{Set: []syntax.Assignment{{Column: statement.Identifier}}}
	fill.Target.Name = statement.Target
	_, _, err = s.edit(ctx, fill)
	return err
}

// changeRows runs an INSERT, an UPDATE or a DELETE.
func (s *script) changeRows(ctx context.Context, statement syntax.Statement) error {
	t, rows, err := s.edit(ctx, statement)
	if err != nil {
		return err
	}
	s.changed += rows
	if t.owner != s.session {
		return nil
	}
	switch statement.(type) {
	case *syntax.Insert:
		s.report("inserted into", t.name, rows)
	case *syntax.Update:
		s.report("updated in", t.name, rows)
	default:
		s.report("deleted from", t.name, rows)
	}
	return nil
}

func (s *script) edit(ctx context.Context, statement syntax.Statement) (t lockedTable, count int64, err error) {
	name, _ := syntax.Target(statement)
	if t, err = s.take(ctx, name); err != nil {
		return t, 0, err
	}
	a, rows, err := s.planChange(ctx, t, statement)
	if err != nil {
		return t, 0, err
	}
	tx := t.owner.tx.Tx
	adopted, err := edit.AdoptSystems(ctx, tx, t.name, rows.Schema)
	if adopted { // so the table is no longer the one that was planned with
		s.release()
		a, rows, err = s.planChange(ctx, t, statement)
	}
	if err != nil {
		return t, 0, err
	}
	switch statement.(type) {
	case *syntax.Insert:
		count, err = edit.InsertRows(ctx, tx, t.name, rows)
	case *syntax.Update:
		count, err = edit.UpdateRows(ctx, tx, t.name, rows)
	default:
		count, err = edit.DeleteRows(ctx, tx, t.name, rows.Produce)
	}
	if err == nil {
		_, err = a.finish()
	}
	return t, count, err
}

// planChange plans the rows of an INSERT, an UPDATE or a DELETE.
func (s *script) planChange(ctx context.Context, t lockedTable, statement syntax.Statement) (a *answer, rows edit.Rows, err error) {
	info, err := t.info(ctx)
	if err != nil {
		return nil, rows, err
	}
	p, err := s.prepareStatement(ctx, statement, func(q sql.Query) query.Query {
		return sql.Change{Query: q, Statement: statement, Target: info}
	})
	if err != nil {
		return nil, rows, err
	}
	if a, err = s.planPart(ctx, p); err != nil {
		return nil, rows, err
	}
	rows = edit.Rows{Schema: a.plan.Schema, Produce: a.rows(ctx), NLS: s.config.NLS, Notices: s.Notices}
	if _, inserts := statement.(*syntax.Insert); !inserts {
		rows.Schema.Fields = rows.Schema.Fields[:len(rows.Schema.Fields)-1] // the gid
	}
	return a, rows, nil
}
