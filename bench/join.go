package main

import (
	"fmt"
	"strings"
)

// A pairing is a join, with the side that the peers prepare on the left.
type pairing struct{ left, predicate, right string }

var pairings = []pairing{
	{"counties", "intersects", "points"},
	{"countries", "contains", "points"},
	{"countries", "intersects", "cities"},
	{"railways", "intersects", "roads"},
	{"roads", "intersects", "buildings"},
	{"counties", "crosses", "roads"},
	{"counties", "contains", "buildings"},
	{"counties", "touches", "counties"},
}

func joinSuite(b *bench) error {
	var rows []row
	for _, p := range pairings {
		rows = append(rows, b.joinRow(b.embedded(), p))
	}
	return b.race("Joins, warm", append(rows,
		b.turnedRow(pairings[0], "--predicate", "intersects"),
		b.turnedRow(pairings[1], "--predicate", "within"),
		b.turnedRow(pairings[4], "--predicate", "intersects"),
		b.turnedRow(pairings[6], "--mask", "INSIDE+COVEREDBY"),
	))
}

func (b *bench) joinRow(s store, p pairing) row {
	return row{
		name: strings.Join([]string{p.left, p.predicate, p.right}, " "),
		ours: b.query(s, []string{p.left, p.right}, "join", p.left, p.right, "--predicate", p.predicate, "--fields", "left.key,right.key"),
		rivals: []entry{
			b.pandas("join", p.left, p.predicate, p.right),
			b.psql(fmt.Sprintf("select a.key, b.key from %s a join %s b on st_%s(a.geom, b.geom)", p.left, p.right, p.predicate), p.left, p.right),
		},
	}
}

// turnedRow gives Cartouche the layers in the other order, with the converse
// relation. The peers keep the order that suits them.
func (b *bench) turnedRow(p pairing, flag, converse string) row {
	r := b.joinRow(b.embedded(), p)
	r.name = strings.Join([]string{p.right, converse, p.left}, " ")
	r.ours = b.query(b.embedded(), []string{p.left, p.right}, "join", p.right, p.left, flag, converse, "--fields", "right.key,left.key")
	return r
}
