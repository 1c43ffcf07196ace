package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	postGIS   = "PostGIS"
	geoPandas = "GeoPandas"
	ogr2ogr   = "ogr2ogr"
)

// findPeers asks each peer for its version. One that cannot say is left out.
func (b *bench) findPeers() {
	b.versions = map[string]string{}
	if b.noPeers {
		return
	}
	if version, err := output(b.ctx, "ogr2ogr", "--version"); err == nil {
		b.versions[ogr2ogr] = version
	}
	if reply, err := b.askPython(b.ctx, pythonJob{Task: "version"}); err == nil {
		b.versions[geoPandas] = reply.Version
	}
	if b.cluster != nil && b.ensureDatabase(b.peerDatabase())() == nil {
		version, err := output(b.ctx, b.cluster.psql(b.peerDatabase(),
			"create extension if not exists postgis", "create extension if not exists pg_prewarm",
			`select format('%s, GEOS %s, PostgreSQL %s', postgis_lib_version(), postgis_geos_version(), current_setting('server_version'))`)...)
		if err == nil {
			b.versions[postGIS] = version
		}
	}
}

// peer is a program that is timed as a whole, as Cartouche is.
func peer(name, job string, words ...string) entry {
	return entry{name: name, job: job, run: func(ctx context.Context) (cost, error) { return measure(command(ctx, words...)) }}
}

func (b *bench) peerDatabase() string { return "peer_" + b.world.id }

// copyOut returns the command that writes a query's rows to the answer file.
func (b *bench) copyOut(database, query string) []string {
	return append(b.cluster.psql(database, "copy ("+query+") to stdout csv header"), "-o", b.answerFile())
}

// psql is a query on PostGIS, with its tables and their indexes in memory.
func (b *bench) psql(query string, tables ...string) entry {
	e := peer(postGIS, query, b.copyOut(b.peerDatabase(), query)...)
	for _, name := range tables {
		e.stock = inOrder(e.stock, b.peerTable(name))
		e.warm = inOrder(e.warm, b.sql(b.peerDatabase(), fmt.Sprintf("select pg_prewarm('%s'), pg_prewarm('%[1]s_index')", name)))
	}
	return e
}

// onGround ends the name of a table that holds its layer as geography.
const onGround = "_geography"

// peerTable gives PostGIS a layer: indexed, clustered and analysed.
func (b *bench) peerTable(table string) step {
	name, geography := strings.CutSuffix(table, onGround)
	srid, _ := strconv.Atoi(strings.TrimPrefix(b.world.layers[name].system(), "EPSG:"))
	shape := fmt.Sprintf("st_setsrid(geom, %d)", srid)
	if geography {
		shape += "::geography"
	}
	fill := func() error {
		log.Print("loading ", table, " into PostGIS")
		file, err := os.Open(b.world.path(name + ".csv"))
		if err != nil {
			return err
		}
		defer file.Close()
		c := command(b.ctx, b.cluster.psql(b.peerDatabase(), "begin",
			"create temporary table staged (key bigint, name text, kind text, amount float8, geom geometry)",
			"copy staged from stdin csv header",
			fmt.Sprintf("create table %s as select key, name, kind, amount, %s as geom from staged order by staged.geom", table, shape),
			fmt.Sprintf("create index %s_index on %[1]s using gist (geom)", table),
			fmt.Sprintf("cluster %s using %[1]s_index", table),
			"commit", "vacuum analyze "+table)...)
		c.Stdin = file
		return explain(c, c.Run())
	}
	return b.unless(b.peerDatabase(), "select to_regclass('"+table+"')", inOrder(b.world.made(b.ctx, name+".csv"), fill))
}

// convert is ogr2ogr, from a data file to a target.
func (b *bench) convert(target, file string, options ...string) entry {
	job := fmt.Sprint(file, options, strings.Replace(target, b.cluster.url(loadDatabase), "postgres", 1))
	e := peer(ogr2ogr, job, slices.Concat([]string{"ogr2ogr", target, b.world.path(file)}, options)...)
	e.stock = b.world.made(b.ctx, file)
	return e
}

//go:embed peer.py
var script string

// python is a running peer.py, so that no row pays for its start.
type python struct {
	process *exec.Cmd
	jobs    *json.Encoder
	replies *json.Decoder
}

type pythonJob struct{ Task, Left, Right, Predicate, Expression, Out string }

type pythonReply struct {
	Seconds float64
	Version string
}

func startPython(ctx context.Context) (*python, error) {
	c := command(ctx, "python3", "-c", script)
	in, err := c.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := c.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &python{c, json.NewEncoder(in), json.NewDecoder(out)}, c.Start()
}

func (p *python) stop() {
	if p != nil {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
	}
}

func (b *bench) askPython(ctx context.Context, job pythonJob) (reply pythonReply, err error) {
	if b.python == nil {
		if b.python, err = startPython(b.ctx); err != nil {
			b.python = nil
			return reply, err
		}
	}
	p := b.python
	spare := context.AfterFunc(ctx, func() { _ = p.process.Process.Kill() })
	if err = p.jobs.Encode(job); err == nil {
		err = p.replies.Decode(&reply)
	}
	if spared := spare(); err != nil || !spared {
		p.stop()
		b.python = nil
	}
	if err != nil {
		said := fmt.Sprint(p.process.Stderr)
		return reply, fmt.Errorf("peer.py: %w: %s", err, said[max(0, len(said)-400):])
	}
	return reply, nil
}

// pandas is a task of peer.py on two layers, which it reads from GeoParquet.
func (b *bench) pandas(task, left, predicate, right string) entry {
	return b.pandasJob(pythonJob{Task: task, Predicate: predicate, Out: b.answerFile()}, left, right)
}

func (b *bench) pandasJob(job pythonJob, left, right string) entry {
	job.Left, job.Right = b.world.path(left+".parquet"), b.world.path(right+".parquet")
	return entry{
		name: geoPandas, job: fmt.Sprint(job, script),
		stock: b.world.made(b.ctx, left+".parquet", right+".parquet"),
		warm: func() error {
			_, err := b.askPython(b.ctx, pythonJob{Task: "warm", Left: job.Left, Right: job.Right})
			return err
		},
		run: func(ctx context.Context) (cost, error) {
			reply, err := b.askPython(ctx, job)
			return cost{Time: time.Duration(reply.Seconds * float64(time.Second))}, err
		},
	}
}
