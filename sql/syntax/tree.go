// Package syntax reads SQL statements, as PostgreSQL spells them, into trees. It
// knows no names and no types. Expressions are read by package expr.
package syntax

import "cartouche/expr"

// Statement is a *Query, or a pointer to one of the other statements of this file.
type Statement interface{ statement() }

// Identifier is a name, in lower case unless it was quoted.
type Identifier struct {
	Name string
	Position
}

// Query is a SELECT, a VALUES or a set operation, with the clauses around it.
type Query struct {
	With          []*CommonTable
	Body          Body
	OrderBy       []expr.Item
	Limit, Offset *expr.Node
	// WithTies lets the rows that equal the last one in OrderBy pass the limit.
	WithTies bool
	Position
}

// CommonTable is one query of a WITH.
type CommonTable struct {
	Alias
	Query *Query
	// Recursive says that the query may read itself.
	Recursive    bool
	Materialized bool
}

// Body is a *Select, a *Values, a *SetOperation, or a *Query in brackets.
type Body interface{ body() }

// Select is a SELECT up to its ORDER BY.
type Select struct {
	Distinct   bool
	DistinctOn []*expr.Node
	Items      []Item
	// From is nil if there is none. Commas are cross joins.
	From  Table
	Where *expr.Node
	// GroupBy has the grouping sets. A plain GROUP BY is one set.
	GroupBy [][]*expr.Node
	Having  *expr.Node
	Windows []NamedWindow
}

// Item is one of a select list. Its Alias may be empty.
type Item struct {
	Node  *expr.Node
	Alias string
}

// NamedWindow is one of a WINDOW clause.
type NamedWindow struct {
	Identifier
	Window *expr.Window
}

// Values is rows of the same length. In an INSERT, nil stands for DEFAULT.
type Values struct{ Rows [][]*expr.Node }

// SetOperation combines the rows of two queries.
type SetOperation struct {
	// Operator is "union", "intersect" or "except".
	Operator    string
	All         bool
	Left, Right Body
	Position
}

// Table is a *Named, a *Derived, a *Function or a *Join.
type Table interface{ table() }

// Alias renames a table, and its first columns. Its Name is empty if there is none.
type Alias struct {
	Identifier
	Columns []Identifier
}

// TableName is a layer, a link's layer, or a file.
type TableName struct {
	// Schema is what stands before a dot: a link, or "public".
	Schema, Name string
	// File says that Name was in single quotes.
	File bool
	// Changed marks the table of an UPDATE or a DELETE, which no table of its WITH hides.
	Changed bool
	Position
}

// IsBare reports whether the name is one that a temporary table may have.
func (n TableName) IsBare() bool { return !n.File && n.Schema == "" }

// MayBeCommon reports whether a table of a WITH would answer to the name.
func (n TableName) MayBeCommon() bool { return n.IsBare() && !n.Changed }

func (n TableName) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// Named is a table by its name.
type Named struct {
	Name  TableName
	Alias Alias
	// Percent is that of a TABLESAMPLE, or nil.
	Percent *expr.Node
}

// Derived is a subquery in FROM.
type Derived struct {
	Query   *Query
	Lateral bool
	Alias   Alias
}

// Function is a call in FROM.
type Function struct {
	Call       *expr.Node
	Ordinality bool
	Alias      Alias
}

// JoinKind says which rows of a join are kept without a match.
type JoinKind uint8

// The kinds of join. A cross join is an inner one with no condition.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
)

// Join is two tables, with at most one of On, Using and Natural.
type Join struct {
	Kind        JoinKind
	Left, Right Table
	On          *expr.Node
	Using       []Identifier
	Natural     bool
	Alias       Alias
	Position
}

// Explain asks for the operators of a query.
type Explain struct {
	Query   *Query
	Analyze bool
}

// CreateTable makes a table of a query's rows, or else an empty one of Definitions.
type CreateTable struct {
	Name                              TableName
	Temporary, IfNotExists, OrReplace bool
	// Columns rename the query's first.
	Columns     []Identifier
	Query       *Query
	Definitions []Definition
}

// Definition is a new column.
type Definition struct {
	Identifier
	Type Type
	// Default may be nil.
	Default *expr.Node
}

// Insert adds a query's rows to a table.
type Insert struct {
	Target  TableName
	Columns []Identifier
	Query   *Query
}

// Rows are those of a table that an UPDATE or a DELETE is about.
type Rows struct {
	With   []*CommonTable
	Target Named
	// From has the further tables that Where may read, and may be nil.
	From  Table
	Where *expr.Node
}

// Update gives some columns new values.
type Update struct {
	Rows
	Set []Assignment
}

// Assignment is a column and its new value, which is nil for DEFAULT.
type Assignment struct {
	Column Identifier
	Value  *expr.Node
}

// Delete removes rows. TRUNCATE is one with no condition.
type Delete struct{ Rows }

// AddColumn is ALTER TABLE … ADD COLUMN. One that adds several is read as several.
type AddColumn struct {
	Target      TableName
	IfNotExists bool
	Definition
}

// DropTable removes a table. One that names several is read as several.
type DropTable struct {
	Name     TableName
	IfExists bool
}

func (*Query) statement()       {}
func (*Explain) statement()     {}
func (*CreateTable) statement() {}
func (*Insert) statement()      {}
func (*Update) statement()      {}
func (*Delete) statement()      {}
func (*AddColumn) statement()   {}
func (*DropTable) statement()   {}

func (*Query) body()        {}
func (*Select) body()       {}
func (*Values) body()       {}
func (*SetOperation) body() {}

func (*Named) table()    {}
func (*Derived) table()  {}
func (*Function) table() {}
func (*Join) table()     {}
