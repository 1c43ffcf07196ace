// Package dxf reads the entities of AutoCAD's text Drawing Exchange Format,
// with a layer for each layer of the drawing.
package dxf

import (
	"context"
	"fmt"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/tagged"
	"cartouche/internal/parallel"
	"cartouche/nls"
	"cartouche/sdo"
)

// Format is DXF.
var Format = format.Format{Name: "dxf", Extensions: []string{".dxf"}, Layers: layers, Open: open, Index: indexed}

// layers names the drawing's layers that have entities in model space.
func layers(path string) ([]string, error) {
	names, _, err := indexed(path)
	return names, err
}

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	x, err := newIndex(path)
	if err != nil {
		return nil, err
	}
	return x.open(ctx, path, options)
}

func indexed(path string) ([]string, format.Opener, error) {
	x, err := newIndex(path)
	if err != nil {
		return nil, nil, err
	}
	return x.names, x.open, nil
}

func (x *index) open(ctx context.Context, path string, options format.ReadOptions) (_ format.Source, err error) {
	l := x.byName[folded(options.Layer)]
	if l == nil {
		picked, err := chunks.Pick(x.names, options.Layer)
		if err != nil {
			return nil, err
		}
		l = x.layer(x.names[picked])
	}
	charset := x.declared
	if options.Encoding != "" {
		if charset, err = nls.Charset(options.Encoding); err != nil {
			return nil, err
		}
	}
	var curves chunks.Once
	return tagged.Open(ctx, "", options, func(table *tagged.Table) error {
		file, err := x.reopen(path)
		if err != nil {
			return err
		}
		defer file.Close()
		parts := &l.all
		if table.Surveying() {
			parts = &l.samples
			table.Unread("entities of the drawing's paper space", x.onPaper)
			x.tellOfUnlisted(table, l)
		}
		drawings := make([]*drawing, parallel.Workers())
		err = tagged.InParts(table, parts.groups(), func(worker int, group []span, into *tagged.Table) error {
			d := drawings[worker]
			if d == nil {
				d = newDrawing(x, file)
				d.table, d.text, d.skimming = into, chunks.NewDecoder(charset), into.Surveying()
				d.wants = func(raw []byte) bool { return x.bySpelling[string(raw)] == l }
				d.unread = func(raw []byte, what string) {
					if d.wants(raw) {
						into.Unread(what, 1)
					}
				}
				drawings[worker] = d
			}
			d.read(group)
			curves.Raise(d.pen.curved)
			return d.err
		})
		curves.Give(options.Notices, "curves were turned into straight segments")
		return err
	})
}

// drawing is one run over a file, or over a layer's parts of it.
type drawing struct {
	tagReader
	table *tagged.Table // nil while the index is made
	// wants is asked of each layer that an entity draws on, and unread is told of what cannot be drawn.
	wants      func(layer []byte) bool
	unread     func(layer []byte, what string)
	text       chunks.Decoder
	blocks     map[string][]entity
	budget     int64 // blocks within blocks could multiply without end
	pen        pen
	labels     []label
	key, value []byte
}

// label is a text within a block, which becomes a feature of its own.
type label struct {
	entity
	to affine
}

func newDrawing(x *index, file *chunks.File) *drawing {
	return &drawing{tagReader: tagReader{file: file}, blocks: x.blocks, budget: 20_000_000 + 100*file.Size}
}

func (d *drawing) read(parts []span) {
	for _, part := range parts {
		d.seek(part)
		for e := d.next(); e != nil; e = d.next() {
			d.feature(e)
		}
		if d.err != nil {
			return
		}
	}
}

// feature reads the entity of model space that next has just given.
func (d *drawing) feature(e entity) {
	layer := e.layer(nil)
	d.pen.begin()
	d.labels = d.labels[:0]
	hasParts := d.draw(e, layer, identity, 0)
	if e.is("INSERT") && d.pen.members == 0 && (!hasParts || len(e.children("ATTRIB")) > 0) && d.wants(layer) {
		d.pen.to = e.plane()
		d.pen.point(e.point(10))
	}
	if d.pen.members > 0 || d.pen.problem != nil {
		d.record(d.brief, d.brief)
	}
	for _, l := range d.labels {
		d.pen.begin()
		d.pen.label(l.entity, l.to)
		d.record(l.entity, d.brief)
	}
}

// draw adds an entity, or those of the block that it inserts, where they are on
// the layer wanted. It reports whether there was anything to draw on any layer.
func (d *drawing) draw(e entity, layer []byte, to affine, depth int) (hasParts bool) {
	d.budget -= int64(len(e))
	if d.budget < 0 || depth > sdo.MaxNesting {
		d.fail("the drawing's blocks nest more than %d deep, or repeat beyond all measure", sdo.MaxNesting)
	}
	switch {
	case d.err != nil, depth > 0 && e.is("ATTDEF") && !isText(e), e.is("VIEWPORT"), e.is("ENDBLK"):
		return false
	case e.is("INSERT"), e.is("DIMENSION"):
		return d.insert(e, layer, to, depth)
	case !isDrawn(e):
		d.unread(layer, fmt.Sprintf("entities of the type %.40q", e[0].text))
		return false
	case !d.wants(layer):
	case depth > 0 && isText(e):
		d.labels, d.budget = append(d.labels, label{e, to}), d.budget-100
	default:
		if isMultileader(e) && hasContent(e) {
			d.labels, d.budget = append(d.labels, label{e, to}), d.budget-100
		}
		if d.skimming {
			d.pen.members++ // whatever its coordinates are
			break
		}
		before := len(d.pen.XY)
		d.pen.draw(e, to)
		d.budget -= int64(len(d.pen.XY) - before)
	}
	return true
}

func (d *drawing) insert(e entity, layer []byte, to affine, depth int) (hasParts bool) {
	d.key = upper(append(d.key[:0], e.text(codeName)...))
	block := d.blocks[string(d.key)]
	if len(block) == 0 {
		d.unread(layer, "inserts' blocks, which the file does not define")
		return false
	}
	columns, rows := 1.0, 1.0
	if e.is("INSERT") {
		columns, rows = max(e.number(70, 1), 1), max(e.number(71, 1), 1)
	}
	for i := 0.0; i < columns*rows && d.err == nil; i++ {
		placed := to
		if e.is("INSERT") {
			row := float64(int64(i / columns))
			placed = to.after(e.placement(block[0].point(10), i-row*columns, row))
		}
		for _, part := range block[1:] {
			hasParts = d.draw(part, part.layer(layer), placed, depth+1) || hasParts
		}
		d.budget -= 10
		if d.budget < 0 {
			d.fail("the drawing's blocks repeat beyond all measure")
		}
	}
	return hasParts
}
