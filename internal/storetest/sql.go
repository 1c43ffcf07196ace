package storetest

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"testing"

	"cartouche/internal/testenv"
)

// InsertPoint returns plain SQL that adds a point to the layer t.
func InsertPoint(gid int, x, y float64) string {
	return fmt.Sprintf("insert into t_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1) "+
		"values (%d, 0, 1, 0, %v, %v);", gid, x, y)
}

// AsNewRole opens a PostgreSQL store as a new role with no rights, and returns its name too.
func AsNewRole(t *testing.T, admin *Store) (*Store, string) {
	role := fmt.Sprintf("role_%x", rand.Uint64())
	admin.SQL("create role " + role + " login password 'secret'")
	t.Cleanup(func() { admin.SQL("drop owned by " + role + " cascade"); admin.SQL("drop role " + role) })
	location := testenv.Must(url.Parse(admin.Location))
	location.User = url.UserPassword(role, "secret")
	return Open(t, location.String()), role
}
