package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A cluster is a PostgreSQL server of our own, on loopback. It holds the peer's
// tables and, in databases without PostGIS, Cartouche's.
type cluster struct {
	folder, address string
	asOwner         []string // what goes before a command that must not run as root
}

// startCluster returns nil if PostgreSQL is not on PATH.
func (b *bench) startCluster() (*cluster, error) {
	for _, program := range []string{"initdb", "pg_ctl", "psql"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, nil
		}
	}
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	c := &cluster{folder: filepath.Join(b.work, "cluster"), address: address}
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		c.asOwner = []string{"setpriv", "--reuid", strconv.Itoa(nobody), "--regid", strconv.Itoa(nobody), "--clear-groups"}
		if err := os.Chown(c.folder, nobody, nobody); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(filepath.Join(c.folder, "PG_VERSION")); err != nil {
		if err := c.control("initdb", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync", "-U", "postgres"); err != nil {
			return nil, err
		}
	}
	host, port, _ := net.SplitHostPort(address)
	settings := []string{"listen_addresses=" + host, "port=" + port, "unix_socket_directories=",
		fmt.Sprintf("shared_buffers=%dMB", max(machineMemory()>>20/5, 512)), "work_mem=256MB", "maintenance_work_mem=1GB",
		"max_wal_size=16GB", "random_page_cost=1.1", "jit=off"}
	return c, c.control("pg_ctl", "start", "-w", "-l", filepath.Join(c.folder, "log"), "-o", "-c "+strings.Join(settings, " -c "))
}

func (c *cluster) control(program string, args ...string) error {
	run := command(context.Background(), slices.Concat(c.asOwner, []string{program, "-D", c.folder}, args)...)
	run.Dir = c.folder
	return explain(run, run.Run())
}

func (c *cluster) stop() {
	if c == nil {
		return
	}
	if err := c.control("pg_ctl", "stop", "-w", "-m", "fast"); err != nil {
		log.Print(err)
	}
}

// url is empty if there is no cluster.
func (c *cluster) url(database string) string {
	if c == nil {
		return ""
	}
	return "postgresql://postgres@" + c.address + "/" + database + "?sslmode=disable"
}

// psql returns the command that runs statements and prints their bare rows.
func (c *cluster) psql(database string, statements ...string) []string {
	words := []string{"psql", "-qAtX", "-v", "ON_ERROR_STOP=1", "-d", c.url(database)}
	for _, statement := range statements {
		words = append(words, "-c", statement)
	}
	return words
}

// interrupt ends the queries of a peer that was stopped, which would otherwise
// go on beside the next row. It restarts the server if one does not listen, as
// within a long call to GEOS.
func (c *cluster) interrupt(ctx context.Context) error {
	if c == nil {
		return nil
	}
	ended, err := output(ctx, c.psql("postgres", fmt.Sprintf(`select bool_and(pg_terminate_backend(pid, %d)) from pg_stat_activity
		where backend_type = 'client backend' and pid <> pg_backend_pid()`, (5*time.Second).Milliseconds()))...)
	if ended == "f" {
		err = c.control("pg_ctl", "restart", "-w", "-m", "immediate", "-l", filepath.Join(c.folder, "log"))
	}
	return err
}

func (b *bench) sql(database string, statements ...string) step {
	return b.doing(b.cluster.psql(database, statements...)...)
}

// unless takes a step if a query has no rows.
func (b *bench) unless(database, query string, s step) step {
	return func() error {
		if found, err := output(b.ctx, b.cluster.psql(database, query)...); err != nil || found != "" {
			return err
		}
		return s()
	}
}

func (b *bench) ensureDatabase(name string) step {
	return b.unless("postgres", "select 1 from pg_database where datname = '"+name+"'", b.sql("postgres", "create database "+name))
}

// freshDatabase also writes a checkpoint, so that no load pays for the last.
func (b *bench) freshDatabase(name string) step {
	return b.sql("postgres", "drop database if exists "+name+" with (force)", "create database "+name, "checkpoint")
}

// databaseSize adds up the tables and indexes that were loaded into a database.
func (b *bench) databaseSize(name string) (int64, error) {
	text, err := output(b.ctx, b.cluster.psql(name,
		"select sum(pg_total_relation_size(relid)) from pg_stat_user_tables where relname <> 'spatial_ref_sys'")...)
	size, parseErr := strconv.ParseInt(text, 10, 64)
	return size, errors.Join(err, parseErr)
}
