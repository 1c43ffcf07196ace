package conflict

import (
	"encoding/binary"
	"errors"
	"slices"

	"cartouche/lcr"
)

// Dot names an edit: when it was made, in microseconds by a clock that is past
// every edit that its site had seen, and the site's number.
type Dot struct{ Time, Site int64 }

// After reports whether d is the later of two dots.
func (d Dot) After(o Dot) bool { return d.Time > o.Time || d.Time == o.Time && d.Site > o.Site }

// Version is what a site knows of the edits to a feature. The zero value is that
// of a feature that nobody has edited.
type Version struct {
	// Last is the edit that decided whether the feature exists.
	Last Dot
	// Pending is, at a copy, the latest edit that its master has not answered.
	Pending Dot
	// Tombstone is the row of a deleted feature, which a later edit may bring back.
	Tombstone lcr.Row

	// inserted wrote all columns but those listed.
	inserted Dot
	columns  []written
}

type written struct {
	key int64
	Dot
}

// Writer returns the edit that last wrote the column with a key.
func (v *Version) Writer(key int64) Dot {
	for _, w := range v.columns {
		if w.key == key {
			return w.Dot
		}
	}
	return v.inserted
}

func (v *Version) write(key int64, d Dot) {
	if i := slices.IndexFunc(v.columns, func(w written) bool { return w.key == key }); i >= 0 {
		v.columns[i].Dot = d
	} else {
		v.columns = append(v.columns, written{key, d})
	}
}

// Append appends all of the version but Buried, as varints: Last, Pending, the
// insert, the number of columns, and each column's key and dot.
func (v *Version) Append(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, v.Last.Time), v.Last.Site)
	dot := func(d Dot) { // the time is 0 for none, and else counts from just after Last
		if d.Time != 0 {
			d.Time -= v.Last.Time
			if d.Time <= 0 {
				d.Time--
			}
		}
		dst = binary.AppendVarint(binary.AppendVarint(dst, d.Time), d.Site)
	}
	dot(v.Pending)
	dot(v.inserted)
	dst = binary.AppendVarint(dst, int64(len(v.columns)))
	for _, w := range v.columns {
		dst = binary.AppendVarint(dst, w.key)
		dot(w.Dot)
	}
	return dst
}

// Read reads what Append wrote, and returns the bytes that follow.
func (v *Version) Read(data []byte) (rest []byte, err error) {
	number := func() int64 {
		value, n := binary.Varint(data)
		if n <= 0 {
			n, err = len(data), errors.New("a feature's version is damaged")
		}
		data = data[n:]
		return value
	}
	dot := func() Dot {
		d := Dot{number(), number()}
		if d.Time < 0 {
			d.Time += v.Last.Time + 1
		} else if d.Time > 0 {
			d.Time += v.Last.Time
		}
		return d
	}
	v.Last = Dot{number(), number()}
	v.Pending, v.inserted = dot(), dot()
	for n := number(); n > 0 && err == nil; n-- {
		v.columns = append(v.columns, written{number(), dot()})
	}
	return data, err
}
