package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cartouche/sdo"
)

// key tells a row from the others of its table: a feature by its gid alone, in
// minor, and a classic row by its gid and then its element and row numbers.
type key struct{ major, minor int64 }

func (k key) compare(o key) int {
	return cmp.Or(cmp.Compare(k.major, o.major), cmp.Compare(k.minor, o.minor))
}

func classicKey(gid, eseq, seq int64) key { return key{gid, eseq<<32 | seq} }

func (t *target) keyOf(rows *sdo.Batch, row int) key {
	c := rows.Columns
	if t.role == classicRole {
		return classicKey(c[sdo.ClassicGID].Ints[row], c[sdo.ClassicESeq].Ints[row], c[sdo.ClassicSeq].Ints[row])
	}
	return key{0, c[t.gid].Ints[row]}
}

// keySet holds keys that come in order as runs, so that an ordered file takes
// next to no memory.
type keySet struct {
	runs   []keyRun
	others map[key]struct{}
}

type keyRun struct {
	last  key
	first int64 // minor
}

func (s *keySet) has(k key) bool {
	if n := len(s.runs); n == 0 || k.compare(s.runs[n-1].last) > 0 {
		return false
	}
	i, _ := slices.BinarySearchFunc(s.runs, k, func(r keyRun, k key) int { return r.last.compare(k) })
	_, found := s.others[k]
	return found || s.runs[i].last.major == k.major && s.runs[i].first <= k.minor
}

func (s *keySet) add(k key) {
	switch n := len(s.runs); {
	case n > 0 && s.runs[n-1].last == key{k.major, k.minor - 1}:
		s.runs[n-1].last = k
	case n == 0 || k.compare(s.runs[n-1].last) > 0:
		s.runs = append(s.runs, keyRun{k, k.minor})
	case s.others == nil:
		s.others = map[key]struct{}{k: {}}
	default:
		s.others[k] = struct{}{}
	}
}

// claim is a key that a record's row wants.
type claim struct {
	target *target
	key    key
}

// storedKeys adds to taken the keys that the table has for the gids of some rows.
func (t *target) storedKeys(ctx context.Context, rows *sdo.Batch, taken map[claim]bool) error {
	if t.gid < 0 || t.mode != appendMode || rows.Len() == 0 {
		return nil
	}
	for _, part := range t.parts() {
		if !t.hasRows[part] {
			continue
		}
		found, err := t.existing.Keys(ctx, part, slices.Compact(slices.Clone(rows.Columns[t.gid].Ints)))
		if err != nil {
			return err
		}
		for row, gid := range found.Columns[0].Ints {
			k := key{0, gid}
			if t.role == classicRole {
				k = classicKey(gid, found.Columns[1].Ints[row], found.Columns[2].Ints[row])
			}
			taken[claim{t, k}] = true
		}
	}
	return nil
}

// rejectRepeats rejects the records whose rows have keys that are taken.
func (p *plan) rejectRepeats(ctx context.Context, k *chunk) error {
	if !slices.ContainsFunc(p.targets, func(t *target) bool { return t.gid >= 0 }) {
		return nil
	}
	stored := map[claim]bool{}
	for i, c := range p.clauses {
		if err := c.target.storedKeys(ctx, k.yields[i].rows, stored); err != nil {
			return err
		}
	}
	next := make([]int, len(p.clauses)) // each clause's row
	var claims []claim
	for record := range k.spans {
		claims = claims[:0]
		for i, c := range p.clauses {
			t, y := c.target, &k.yields[i]
			if t.gid < 0 || y.outcomes[record] != loaded {
				continue
			}
			wanted := claim{t, t.keyOf(y.rows, next[i])}
			next[i]++
			if k.rejections[record] == nil &&
				(t.keys.has(wanted.key) || stored[wanted] || slices.Contains(claims, wanted)) {
				columns := "SDO_GID"
				if t.role == classicRole {
					columns = "SDO_GID, SDO_ESEQ and SDO_SEQ"
				}
				k.rejections[record] = &rejection{t.table, "",
					fmt.Errorf("ORA-00001: another row has the same %s", columns)}
			}
			claims = append(claims, wanted)
		}
		for _, c := range claims {
			if k.rejections[record] == nil {
				c.target.keys.add(c.key)
			}
		}
	}
	return nil
}
