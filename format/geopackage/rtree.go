package geopackage

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ncruces/go-sqlite3"

	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// cell is an entry of SQLite's R*Tree: a feature or a node, and its box.
type cell struct {
	id                     int64
	minX, maxX, minY, maxY float32
}

const cellSize = 24

// newCell rounds the box outwards.
func newCell(id int64, box sdo.Box) cell {
	below := func(v float64) float32 {
		if f := float32(v); float64(f) <= v {
			return f
		}
		return math.Nextafter32(float32(v), float32(math.Inf(-1)))
	}
	return cell{id, below(box.MinX), -below(-box.MaxX), below(box.MinY), -below(-box.MaxY)}
}

func indexName(layer, geometry string) string { return "rtree_" + layer + "_" + geometry }

// createIndex makes the standard's spatial index, and the triggers with which
// other programs keep it up to date. The ids of the cells ascend.
func (db *database) createIndex(layer, key, geometry string, cells []cell) {
	quote, name := sqlite3.QuoteIdentifier, indexName(layer, geometry)
	db.exec("CREATE VIRTUAL TABLE " + quote(name) + " USING rtree(id, minx, maxx, miny, maxy)")
	db.pack(name, cells)
	db.query("INSERT INTO gpkg_extensions VALUES (?, ?, 'gpkg_rtree_index', 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')", nil, layer, geometry)
	var (
		table, index, id, shape = quote(layer), quote(name), quote(key), quote(geometry)

		present = fmt.Sprintf("(NEW.%[1]s NOT NULL AND NOT ST_IsEmpty(NEW.%[1]s))", shape)
		absent  = fmt.Sprintf("(NEW.%[1]s IS NULL OR ST_IsEmpty(NEW.%[1]s))", shape)
		same    = fmt.Sprintf("UPDATE OF %s ON %s WHEN OLD.%[3]s = NEW.%[3]s AND ", shape, table, id)
		moved   = fmt.Sprintf("UPDATE ON %s WHEN OLD.%[2]s != NEW.%[2]s AND ", table, id)
		put     = fmt.Sprintf("INSERT OR REPLACE INTO %s VALUES (NEW.%s, ST_MinX(NEW.%[3]s), ST_MaxX(NEW.%[3]s), ST_MinY(NEW.%[3]s), ST_MaxY(NEW.%[3]s));", index, id, shape)
		remove  = fmt.Sprintf("DELETE FROM %s WHERE id = OLD.%s;", index, id)
	)
	for _, trigger := range [...][3]string{
		{"insert", "INSERT ON " + table + " WHEN " + present, put},
		{"update1", same + present, put},
		{"update2", same + absent, remove},
		{"update3", moved + present, remove + put},
		{"update4", moved + absent, fmt.Sprintf("DELETE FROM %s WHERE id IN (OLD.%[2]s, NEW.%[2]s);", index, id)},
		{"delete", "DELETE ON " + table + " WHEN OLD." + shape + " NOT NULL", remove},
	} {
		db.exec("CREATE TRIGGER " + quote(name+"_"+trigger[0]) + " AFTER " + trigger[1] + " BEGIN " + trigger[2] + " END")
	}
}

// pack fills an empty R*Tree through its three tables, a level at a time by
// sort-tile-recursive. That is many times faster than inserting into it.
func (db *database) pack(name string, cells []cell) {
	nodes := sqlite3.QuoteIdentifier(name + "_node")
	size, _ := strconv.Atoi(db.text("SELECT length(data) FROM " + nodes)) // SQLite has made the root
	insert := db.prepare("INSERT OR REPLACE INTO " + nodes + " VALUES (?, ?)")
	if insert == nil {
		return
	}
	defer insert.Close()
	const root = 1
	be, node, capacity, next := binary.BigEndian, make([]byte, size), (size-4)/cellSize, int64(root+1)
	for depth, links := 0, "_rowid"; len(cells) > 0 && db.err == nil; depth, links = depth+1, "_parent" {
		var above []cell
		holders := make([]int64, len(cells))
		for members := range slices.Chunk(tile(cells, capacity), capacity) {
			clear(node)
			all := cells[uint32(members[0])]
			if all.id, next = next, next+1; len(cells) <= capacity {
				all.id = root
				be.PutUint16(node, uint16(depth))
			}
			data := be.AppendUint16(node[:2], uint16(len(members)))
			for _, member := range members {
				c := cells[uint32(member)]
				holders[uint32(member)] = all.id
				data = be.AppendUint64(data, uint64(c.id))
				for _, edge := range [...]float32{c.minX, c.maxX, c.minY, c.maxY} {
					data = be.AppendUint32(data, math.Float32bits(edge))
				}
				all = cell{all.id, min(all.minX, c.minX), max(all.maxX, c.maxX), min(all.minY, c.minY), max(all.maxY, c.maxY)}
			}
			db.check(insert.BindInt64(1, all.id))
			db.check(insert.BindBlob(2, node))
			db.check(insert.Exec())
			if all.id != root {
				above = append(above, all)
			}
		}
		db.link(name+links, cells, holders)
		cells = above
	}
}

// link records the node that holds each cell, many to a statement.
func (db *database) link(table string, cells []cell, holders []int64) {
	for _, rows := range [...]int{128, 1} {
		sql := "INSERT INTO " + sqlite3.QuoteIdentifier(table) + " VALUES (?, ?)"
		for range rows - 1 {
			sql += ", (?, ?)"
		}
		insert := db.prepare(sql)
		for ; len(cells) >= rows && db.err == nil; cells, holders = cells[rows:], holders[rows:] {
			for i := range rows {
				db.check(insert.BindInt64(2*i+1, cells[i].id))
				db.check(insert.BindInt64(2*i+2, holders[i]))
			}
			db.check(insert.Exec())
		}
		insert.Close()
	}
}

// tile orders cells in upright strips, so that each run of capacity cells is
// compact. The low half of each result is a cell's place.
func tile(cells []cell, capacity int) []uint64 {
	key := func(centre float32, place uint32) uint64 {
		bits := math.Float32bits(centre)
		return uint64(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | uint64(place) // in the order of the floats
	}
	order := make([]uint64, len(cells))
	for i, c := range cells {
		order[i] = key(c.minX/2+c.maxX/2, uint32(i))
	}
	slices.Sort(order)
	strips := slices.Collect(slices.Chunk(order, capacity*int(math.Ceil(math.Sqrt(float64(len(cells))/float64(capacity))))))
	_ = parallel.Each(context.Background(), len(strips), func(_, i int) error { // sorting cannot fail
		for j, entry := range strips[i] {
			c := cells[uint32(entry)]
			strips[i][j] = key(c.minY/2+c.maxY/2, uint32(entry))
		}
		slices.Sort(strips[i])
		return nil
	})
	return order
}
