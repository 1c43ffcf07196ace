package layer

// IsGenerated reports whether the database computes a column, which then takes no value.
// Only PostgreSQL shows such columns.
func (e *Editor) IsGenerated(column string) bool {
	conn, ok := e.Conn().(interface {
		IsGenerated(table, column string) bool
	})
	return ok && conn.IsGenerated(e.Table(), column)
}
