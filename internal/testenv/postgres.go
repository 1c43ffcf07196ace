package testenv

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Main runs a package's tests away from the user's own store, cache and locale,
// and then stops any cluster that they started.
func Main(m *testing.M) {
	cache, err := os.MkdirTemp("", "cartouche-cache-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NLS_") || name == "CARTOUCHE_DB" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("CARTOUCHE_CACHE", cache)
	os.Setenv("LC_ALL", "C.UTF-8")
	m.Run()
	if own != nil {
		_ = own.run("pg_ctl", "-D", own.data, "-m", "immediate", "-w", "stop")
		_ = os.RemoveAll(own.data)
	}
}

// EachStore runs a subtest on the location of a new embedded store, and another
// on that of a new PostgreSQL database.
func EachStore(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("embedded", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "test.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Postgres returns the URL of a new database: on the server that
// $CARTOUCHE_TEST_POSTGRES names, or else in a throwaway cluster.
func Postgres(t testing.TB) string {
	t.Helper()
	admin, err := server()
	if errors.Is(err, exec.ErrNotFound) {
		skippedOnce.Do(func() {
			fmt.Fprintln(os.Stderr, "skipping the PostgreSQL tests: install PostgreSQL, or set CARTOUCHE_TEST_POSTGRES")
		})
		missing(t, "PostgreSQL is not installed, and CARTOUCHE_TEST_POSTGRES is not set")
	} else if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("cartouche_test_%x", rand.Uint64())
	SQL(t, admin, "create database "+name)
	t.Cleanup(func() { SQL(t, admin, "drop database "+name+" with (force)") })
	location, err := url.Parse(admin)
	if err != nil {
		t.Fatal(err)
	}
	location.Path = "/" + name
	return location.String()
}

var (
	skippedOnce sync.Once
	own         *cluster
	server      = sync.OnceValues(func() (string, error) {
		if location := os.Getenv("CARTOUCHE_TEST_POSTGRES"); location != "" {
			return location, nil
		}
		return startCluster()
	})
)

type cluster struct{ bin, data string }

func startCluster() (string, error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		initdb, err = slices.Max(debian), nil
	}
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	c := &cluster{filepath.Dir(initdb), filepath.Join(os.TempDir(), fmt.Sprintf("cartouche-postgres-%x", rand.Uint64()))}
	err = errors.Join(c.run("initdb", "-D", c.data, "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync", "-U", "postgres"), listener.Close())
	if own = c; err == nil {
		err = c.run("pg_ctl", "-D", c.data, "-l", filepath.Join(c.data, "log"), "-w", "start",
			"-o", "-p "+port+" -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off")
	}
	return "postgres://postgres@127.0.0.1:" + port + "/postgres?sslmode=disable", err
}

func (c *cluster) run(program string, args ...string) error {
	args = append([]string{filepath.Join(c.bin, program)}, args...)
	if os.Geteuid() == 0 { // PostgreSQL will not run as root
		args = append([]string{"setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"}, args...)
	}
	command := exec.Command(args[0], args[1:]...)
	command.Dir = os.TempDir()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %v: %s", program, err, output)
	}
	return nil
}

func postgresSQL(location, sql string) (rows [][]string, err error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, location)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	for _, result := range results {
		for _, values := range result.Rows {
			row := make([]string, len(values))
			for i, value := range values {
				row[i] = string(value)
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}
