package stream

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strings"

	"cartouche/lcr"
	"cartouche/stream/conflict"
)

// Cursor is a place in one site's feed, with all that follows from the records
// before it. The site that applies them keeps it, so sending writes nothing.
type Cursor struct {
	SCN int64 `json:"scn"`
	// Epoch is that of the copy that the records follow, and First marks the cursor it came with.
	Epoch string `json:"epoch"`
	First bool   `json:"first,omitempty"`
	// History is a hash of the records, which tells a store from a restored or copied one.
	History int64 `json:"history"`
	// Transactions and Records count what was sent.
	Transactions int64  `json:"transactions"`
	Records      int64  `json:"records"`
	Clocks       clocks `json:"clocks,omitempty"`
	Naming
}

func (c *Cursor) clone() *Cursor {
	twin := *c
	twin.Clocks, twin.Naming = c.Clocks.clone(), c.Naming.clone()
	return &twin
}

func (c *Cursor) same(o *Cursor) bool {
	return c == o || c != nil && o != nil && c.SCN == o.SCN && c.Epoch == o.Epoch && c.History == o.History
}

func (c *Cursor) hash(r *lcr.Record) {
	for _, v := range [...]int64{r.SCN, r.Time.UnixMicro(), r.GID} {
		c.History = int64(bits.RotateLeft64(uint64(c.History^v)*0x9e3779b97f4a7c15, 29))
	}
}

// Records that cannot have a tag say in their origin that they are no local edit:
// a change to a layer that came from a site, or the load of an epoch's first copy.
const (
	viaPrefix  = "via "
	copyPrefix = "copy "
)

// recordKind is what a record is to replication. The first two are stored.
type recordKind byte

const (
	// relayed is another site's edit, and adopted a row that a master has decided on.
	relayed recordKind = iota + 1
	adopted
	local
	byproduct // of something whose trace has the tag
	copied
)

func (n recordKind) isEdit() bool { return n == local || n == relayed }

// tag is what a record's Tag holds: the kind, and then varints and counted bytes.
type tag struct {
	kind recordKind
	// Dot is the edit's. An adopted row has that of the copy's edit that it answers, if any.
	conflict.Dot
	// via is the site that a relayed edit came through, and now a master's clock.
	via, now int64
	seen     map[int64]int64
	// original is a block of the edit as it was made, if this site's record differs.
	original []byte
	losses   []reportedLoss
}

// tagBuffer holds the bytes of many tags, so that each needs no allocation.
type tagBuffer []byte

func (b *tagBuffer) add(t tag) []byte {
	start := len(*b)
	*b = t.append(*b)
	return (*b)[start:len(*b):len(*b)]
}

func (t *tag) append(dst []byte) []byte {
	dst = append(dst, byte(t.kind))
	for _, v := range [...]int64{t.Time, t.Site, t.via, t.now} {
		dst = binary.AppendVarint(dst, v)
	}
	if t.seen == nil && t.original == nil && t.losses == nil {
		return dst
	}
	dst = binary.AppendVarint(dst, int64(len(t.seen)))
	for site, time := range t.seen {
		dst = binary.AppendVarint(binary.AppendVarint(dst, site), time)
	}
	dst = append(binary.AppendVarint(dst, int64(len(t.original))), t.original...)
	if t.losses != nil {
		text, _ := json.Marshal(t.losses) // it has nothing that cannot be marshalled
		dst = append(dst, text...)
	}
	return dst
}

// readTag reports false for a tag that is not replication's.
func readTag(data []byte) (t tag, ok bool) {
	if len(data) == 0 || recordKind(data[0]) != relayed && recordKind(data[0]) != adopted {
		return t, false
	}
	t.kind, data, ok = recordKind(data[0]), data[1:], true
	number := func() int64 {
		v, n := binary.Varint(data)
		data, ok = data[max(n, 0):], ok && n > 0
		return v
	}
	t.Time, t.Site, t.via, t.now = number(), number(), number(), number()
	if len(data) == 0 {
		return t, ok
	}
	for n := number(); n > 0 && ok; n-- {
		if t.seen == nil {
			t.seen = map[int64]int64{}
		}
		site := number()
		t.seen[site] = number()
	}
	size := number()
	if size < 0 || size > int64(len(data)) {
		return t, false
	} else if size > 0 {
		t.original = data[:size]
	}
	return t, ok && (int(size) == len(data) || json.Unmarshal(data[size:], &t.losses) == nil)
}

// classify tells what a record of this site's feed is.
func classify(r *lcr.Record) tag {
	t, tagged := readTag(r.Tag)
	switch {
	case tagged:
		return t
	case strings.HasPrefix(r.Origin, copyPrefix):
		return tag{kind: copied}
	case strings.HasPrefix(r.Origin, viaPrefix) || r.IsTrace():
		return tag{kind: byproduct}
	}
	return tag{kind: local}
}
