package loader_test

import (
	"testing"

	"cartouche/internal/testenv"
)

// Package storetest has what fills and reads the tests' stores.
func TestMain(m *testing.M) { testenv.Main(m) }
