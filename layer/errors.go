package layer

import (
	"fmt"

	"cartouche/internal/suggest"
)

// NoStoreError means that the store's file does not exist.
type NoStoreError struct{ Path string }

func (e *NoStoreError) Error() string {
	return fmt.Sprintf("there is no store at %s: load a file first, or name a store with --db", e.Path)
}

// NotFoundError means that the store has no such layer.
type NotFoundError struct {
	Name   string
	Layers []string // that it has
}

func (e *NotFoundError) Error() string {
	if near := suggest.Nearest(e.Name, e.Layers); near != "" {
		return fmt.Sprintf("there is no layer %q: did you mean %q?", e.Name, near)
	}
	return fmt.Sprintf(`there is no layer %q: "cartouche layers" lists them`, e.Name)
}

// NotEmptyError means that a load was not told what to do with a layer's rows.
type NotEmptyError struct{ Name string }

func (e *NotEmptyError) Error() string {
	return fmt.Sprintf("layer %q already has rows: use --append or --replace, or name another with --layer", e.Name)
}
