package sql

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"cartouche/sql/syntax"
)

// Script is statements whose syntax has been checked. It keeps their text and not their trees, which
// take a hundred times the room.
type Script struct {
	Text string
	// Len counts the statements, and LastQuery is the place of the last query or EXPLAIN, or -1.
	Len, LastQuery int
	// Reads and Changes have the first mention of each table that the statements read, and change.
	Reads, Changes []syntax.TableName
}

// ParseScript reads statements that semicolons part.
func ParseScript(text string) (*Script, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("the SQL is not UTF-8 text: save it as that")
	}
	s := &Script{Text: text, LastQuery: -1}
	for statement, err := range s.Statements() {
		if err != nil {
			return nil, err
		}
		if name, changes := syntax.Target(statement); changes {
			s.Changes = withNames(s.Changes, name)
		} else {
			s.LastQuery = s.Len
		}
		if q := Reads(statement); q != nil {
			s.Reads = withNames(s.Reads, Tables(q)...)
		}
		s.Len++
	}
	return s, nil
}

func withNames(all []syntax.TableName, more ...syntax.TableName) []syntax.TableName {
	for _, name := range more {
		if !slices.ContainsFunc(all, func(other syntax.TableName) bool { return sameTable(name, other) }) {
			all = append(all, name)
		}
	}
	return all
}

func sameTable(a, b syntax.TableName) bool {
	return a.Name == b.Name && a.Schema == b.Schema && a.File == b.File
}

// maxMerged is the most rows that inserts are merged into, which bounds the memory of their plan.
const maxMerged = 4096

// Statements makes one statement of each run of INSERT … VALUES into the same columns, as a dump has them.
func (s *Script) Statements() iter.Seq2[syntax.Statement, error] {
	return func(yield func(syntax.Statement, error) bool) {
		var run *syntax.Insert
		for statement, err := range syntax.Statements(s.Text) {
			insert := plainInsert(statement)
			if run != nil && insert != nil && canMerge(run, insert) {
				valuesOf(run).Rows = append(valuesOf(run).Rows, valuesOf(insert).Rows...)
				continue
			}
			if run != nil && !yield(run, nil) {
				return
			}
			run = insert
			if insert == nil && !yield(statement, err) {
				return
			}
		}
		if run != nil {
			yield(run, nil)
		}
	}
}

// plainInsert returns an insert of a VALUES alone that reads no table, or else nil.
func plainInsert(statement syntax.Statement) *syntax.Insert {
	insert, ok := statement.(*syntax.Insert)
	if !ok {
		return nil
	}
	q := insert.Query
	_, isValues := q.Body.(*syntax.Values)
	if !isValues || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.Tables() != nil {
		return nil
	}
	return insert
}

func valuesOf(insert *syntax.Insert) *syntax.Values { return insert.Query.Body.(*syntax.Values) }

func canMerge(a, b *syntax.Insert) bool {
	sameName := func(a, b syntax.Identifier) bool { return a.Name == b.Name }
	rows := valuesOf(a).Rows
	return sameTable(a.Target, b.Target) && slices.EqualFunc(a.Columns, b.Columns, sameName) &&
		len(rows[0]) == len(valuesOf(b).Rows[0]) && len(rows) < maxMerged
}
