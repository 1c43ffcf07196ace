package postgres

// IsGenerated reports whether the database computes a column of a table that has been inspected.
func (t *tx) IsGenerated(table, column string) bool { return t.foreign[table][column].generated }
