package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// marks are what the system catalogues say of a table, kept to tell later what ALTER
// TABLE has done to it. A version is the xmin of a catalogue row.
type marks struct {
	// Table is its oid, and Created the version that it began with. A restore changes them.
	Table   string `json:"table"`
	Created string `json:"created"`
	// Storage is the file that a rewrite has given it, if one has.
	Storage string `json:"storage,omitempty"`
	// Triggers are their versions, which a spell of being disabled changes.
	Triggers string `json:"triggers"`
	// Columns is the highest attnum. Versions has those that were altered since Created.
	Columns  int            `json:"columns"`
	Dropped  []int          `json:"dropped,omitempty"`
	Versions map[int]string `json:"versions,omitempty"`
	// Labels has the number of an enum's labels, and their digest. ALTER TYPE can rename one.
	Labels map[int][2]uint64 `json:"labels,omitempty"`
	// Names is a digest of the columns' names.
	Names uint64 `json:"names"`
	// Horizon is a transaction before which all had ended. It alone changes with no change to the table.
	Horizon string `json:"horizon,omitempty"`
}

// state is a table as it is now.
type state struct {
	marks
	// names has the columns by attnum, from 1, with "" for a dropped one.
	names  []string
	labels map[int][]string
}

func (s *state) add(name, version string, labels []string) {
	s.names = append(s.names, name)
	s.Columns = len(s.names)
	if len(labels) > 0 {
		s.labels[s.Columns], s.Labels[s.Columns] = labels, [2]uint64{uint64(len(labels)), digest(labels)}
	}
	switch {
	case name == "":
		s.Dropped = append(s.Dropped, s.Columns)
	case version != s.Created:
		s.Versions[s.Columns] = version
	}
}

func digest(names []string) uint64 {
	sum := fnv.New64a()
	fmt.Fprintf(sum, "%q", names)
	return sum.Sum64()
}

func (m marks) text() string {
	text, _ := json.Marshal(m) // strings and numbers always marshal
	return string(text)
}

// layout is the text of all that is about the table.
func (m marks) layout() string {
	m.Horizon = ""
	return m.text()
}

// history is what has become of a table since its marks were taken.
type history struct {
	descents []driver.Descent
	// unseen says that features may have moved, come or gone with no trigger fired.
	unseen bool
	// same says that the marks are as they were.
	same bool
}

// trace compares a table with its marks. Only a role that can read it may look at its rows.
func (t *tx) trace(ctx context.Context, table driver.Table, now *state, readable bool) (h history, err error) {
	var numbers []int
	var actual []sdo.Field
	for i, name := range now.names {
		if name != "" {
			numbers, actual = append(numbers, i+1), append(actual, sdo.Field{Name: name})
		}
	}
	if !table.Geometry {
		h.descents = driver.DescentsByName(table.Fields, actual)
	}
	var then marks
	if json.Unmarshal([]byte(table.Marks), &then) != nil {
		return h, nil
	}
	h.same = then.layout() == now.layout()
	if h.same {
		return h, nil
	}
	restored := then.Table != now.Table || then.Created != now.Created
	if restored {
		then.Storage, then.Versions = "", nil
	} else {
		h.unseen = then.Triggers != now.Triggers ||
			table.Geometry && then.Names != digest(now.names[:min(then.Columns, now.Columns)])
	}
	for i, number := range numbers {
		added := number > then.Columns && !restored
		altered := now.Versions[number] != then.Versions[number] && !added && !(restored && i == 0)
		rewritten := altered && (now.Storage != then.Storage || restored && len(now.Dropped) > 0)
		if rewritten && !restored && readable && !t.distributed {
			if rewritten, err = t.allRowsAfter(ctx, table, cmp.Or(then.Versions[number], then.Created),
				then.Horizon); err != nil {
				return h, err
			}
		}
		if old, labels := then.Labels[number], now.labels[number]; old[0] > 0 && !restored {
			rewritten = rewritten || old[1] != digest(labels[:min(int(old[0]), len(labels))])
		}
		switch {
		case table.Geometry || i == 0:
			h.unseen = h.unseen || rewritten
		case restored:
			h.descents[i].Rewritten = h.descents[i].Rewritten || rewritten
		case added:
			h.descents[i] = driver.Descent{Place: driver.New}
		default:
			dropped, _ := slices.BinarySearch(then.Dropped, number)
			h.descents[i] = driver.Descent{Place: number - 1 - dropped, Rewritten: rewritten}
		}
	}
	return h, nil
}

// allRowsAfter tells ALTER ... TYPE, which writes every row anew, from VACUUM FULL
// and CLUSTER, which keep each row's xmin.
func (t *tx) allRowsAfter(ctx context.Context, table driver.Table, version, horizon string) (bool, error) {
	// An age of 0 or less has wrapped round.
	return t.holds(ctx, fmt.Sprintf(`not exists (select from %s where age(xmin) >=
		(select min(age) from (values (age(%s::xid)), (age(%s::xid) + 1)) ages (age) where age > 0))`,
		driver.Quote(table.Name), driver.Literal(version), driver.Literal(horizon)))
}
