package dxf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"

	"cartouche/format/internal/chunks"
	"cartouche/format/internal/tagged"
	"cartouche/nls"
)

// index is what one skim learns of a drawing, so that each layer is read from its
// own parts of the file alone.
type index struct {
	file     os.FileInfo
	declared encoding.Encoding // nil for UTF-8
	blocks   map[string][]entity
	onPaper  int
	// names has the layers with entities in model space.
	names    []string
	unlisted []*layer // with nothing that can be drawn
	// A layer has many spellings in the file, since names ignore letter case.
	bySpelling, byName map[string]*layer
}

type layer struct {
	name   string
	listed bool
	unread map[string]int
	// all has the entities of model space that touch the layer, and samples those
	// of them that settle its columns and notices.
	all, samples spans
	sampled      map[uint16]bool // by columnsOf
}

const (
	maxKinds   = 20      // of entities that are not read, for a layer's notices
	groupBytes = 1 << 20 // about how much of the file one core reads at a time
)

// span is a run of whole entities, and the line on which it begins.
type span struct{ from, to, line int64 }

// spans is a list of them in the file's order, at a few bytes each.
type spans struct {
	steps        []byte
	packed, last span
}

// add takes a span that does not begin before the last.
func (l *spans) add(s span) {
	if l.last.to == 0 {
		l.last = s
	} else if s.from < l.last.to || s.from == l.last.to && l.last.to-l.last.from < groupBytes {
		l.last.to = s.to
	} else {
		for _, step := range [...]int64{l.last.from - l.packed.to, l.last.to - l.last.from, l.last.line - l.packed.line} {
			l.steps = binary.AppendUvarint(l.steps, uint64(step))
		}
		l.packed, l.last = l.last, s
	}
}

func (l *spans) each() iter.Seq[span] {
	return func(yield func(span) bool) {
		rest := l.steps
		step := func() int64 {
			v, n := binary.Uvarint(rest)
			rest = rest[n:]
			return int64(v)
		}
		for s := (span{}); len(rest) > 0; {
			s.from = s.to + step()
			s.to = s.from + step()
			s.line += step()
			if !yield(s) {
				return
			}
		}
		if l.last.to > 0 {
			yield(l.last)
		}
	}
}

// groups yields the spans in runs of about groupBytes.
func (l *spans) groups() iter.Seq[[]span] {
	return func(yield func([]span) bool) {
		var group []span
		var size int64
		for s := range l.each() {
			group, size = append(group, s), size+s.to-s.from
			if size >= groupBytes {
				if !yield(group) {
					return
				}
				group, size = nil, 0
			}
		}
		if group != nil {
			yield(group)
		}
	}
}

func newIndex(path string) (*index, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	x := &index{blocks: map[string][]entity{}}
	if x.file, err = file.Stat(); err != nil {
		return nil, err
	}
	late, err := x.skim(file, true)
	if late && err == nil {
		_, err = x.skim(file, false)
	}
	for _, name := range slices.Sorted(maps.Keys(x.byName)) {
		if l := x.byName[name]; !l.listed {
			x.unlisted = append(x.unlisted, l)
		}
	}
	if x.names == nil {
		x.names = []string{"0"}
	}
	return x, err
}

// skim goes through the file's sections. It reports whether the header or a block
// came too late for some entity.
func (x *index) skim(file *chunks.File, defining bool) (late bool, _ error) {
	x.names, x.onPaper, x.bySpelling, x.byName = nil, 0, map[string]*layer{}, map[string]*layer{}
	var (
		d              = newDrawing(x, file)
		e              entity
		section, block string
		begun          bool
	)
	d.wants = func(raw []byte) bool {
		x.note(raw, true, e, span{d.entityAt, d.aheadAt, e[0].line})
		return false
	}
	d.unread = func(raw []byte, what string) {
		if l := x.note(raw, false, e, span{d.entityAt, d.aheadAt, e[0].line}); len(l.unread) < maxKinds ||
			l.unread[what] > 0 {
			l.unread[what]++
		}
	}
	d.seek(span{0, file.Size, 1})
	if d.ahead.code != 0 {
		d.fail("the file does not begin with a DXF section")
	}
	for d.skimming = true; ; d.skimming = section != "BLOCKS" {
		switch e = d.next(); {
		case e == nil:
			return late, d.err
		case e.is("SECTION"):
			if section = string(bytes.TrimSpace(e.text(codeName))); section == "HEADER" && defining {
				x.declared, late = declaredEncoding(e), late || begun
			}
		case e.is("ENDSEC"):
			section = ""
		case section == "ENTITIES" && e.number(codePaperSpace, 0) == 1:
			x.onPaper++
		case section == "ENTITIES":
			begun = true
			d.feature(e)
		case section == "BLOCKS" && defining && e.is("BLOCK"):
			block, late = string(upper(e.text(codeName))), late || begun
			x.blocks[block] = []entity{e.clone()}
		case section == "BLOCKS" && defining:
			x.blocks[block] = append(x.blocks[block], e.clone())
		}
	}
}

// note records that an entity of model space, or part of its block, is on a layer.
func (x *index) note(raw []byte, drawn bool, e entity, place span) *layer {
	l := x.bySpelling[string(raw)]
	if l == nil {
		l = x.layer(x.layerName(raw))
		x.bySpelling[string(raw)], x.byName[folded(x.layerName(raw))] = l, l
	}
	if drawn && !l.listed {
		l.listed, x.names = true, append(x.names, x.layerName(raw))
	}
	l.all.add(place)
	if columns, plain := columnsOf(e); !plain {
		l.samples.add(place)
	} else if !l.sampled[columns] {
		l.sampled[columns] = true
		l.samples.add(place)
	}
	return l
}

// tellOfUnlisted counts the entities on layers that have nothing to draw, and that nobody will open.
func (x *index) tellOfUnlisted(table *tagged.Table, opened *layer) {
	for _, l := range x.unlisted {
		for _, what := range slices.Sorted(maps.Keys(l.unread)) {
			if l != opened {
				table.Unread(fmt.Sprintf("%s, on the layer %.40q", what, l.name), l.unread[what])
			}
		}
	}
}

// layer returns the layer of a name, which is empty if the drawing has none.
func (x *index) layer(name string) *layer {
	if l := x.byName[folded(name)]; l != nil {
		return l
	}
	return &layer{name: name, sampled: map[uint16]bool{}, unread: map[string]int{}}
}

func folded(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// layerName decodes a name as the file declares, since Layers is told no encoding.
func (x *index) layerName(raw []byte) string {
	name, err := chunks.NewDecoder(x.declared).Append(nil, raw)
	if err != nil {
		return strings.Trim(strconv.QuoteToASCII(string(raw)), `"`)
	}
	return string(plainText(name, false))
}

// reopen opens the file, if it is still the one that was skimmed.
func (x *index) reopen(path string) (*chunks.File, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	if now, err := file.Stat(); err != nil || now.Size() != x.file.Size() || !now.ModTime().Equal(x.file.ModTime()) {
		return nil, errors.Join(errors.New("the file changed while it was read"), err, file.Close())
	}
	return file, nil
}

// declaredEncoding reads the header. From AutoCAD 2007 on the encoding is UTF-8, whatever the code page.
func declaredEncoding(e entity) encoding.Encoding {
	variable := func(name string) string {
		if i := slices.IndexFunc(e[:len(e)-1],
			func(t tag) bool { return t.code == 9 && string(bytes.TrimSpace(t.text)) == name }); i >= 0 {
			return string(bytes.TrimSpace(e[i+1].text))
		}
		return ""
	}
	if declared, err := nls.Charset(variable("$DWGCODEPAGE")); err == nil && variable("$ACADVER") < "AC1021" {
		return declared
	}
	return nil
}
