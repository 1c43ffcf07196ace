package loader

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/sdo"
)

// upsertKey matches records to features by the value of one column.
type upsertKey struct {
	column string
	place  int // in the job's schema
	seeds  [2]maphash.Seed
	// known has the layer's values, in order, and met says which of them the files
	// have had so far. fresh has the files' other values.
	known []keyed
	met   []bool
	fresh map[digest]struct{}
	// padded has the layer's values that are digits after zeros, by what is left without those.
	padded  map[digest]string
	updated int64
}

// digest stands for a value of any length. With 128 bits, no two share one in practice.
type digest [2]uint64

type keyed struct {
	digest
	gid int64
}

func (a keyed) compare(b keyed) int {
	if a.digest[0] != b.digest[0] {
		return cmp.Compare(a.digest[0], b.digest[0])
	}
	return cmp.Compare(a.digest[1], b.digest[1])
}

func (k *upsertKey) digest(column *sdo.Column, row int) digest {
	text := column.AppendText(make([]byte, 0, 64), row)
	if column.Type == sdo.Decimal {
		text = sdo.TrimDecimal(text)
	}
	return k.digestOf(text)
}

func (k *upsertKey) digestOf(text []byte) digest {
	return digest{maphash.Bytes(k.seeds[0], text), maphash.Bytes(k.seeds[1], text)}
}

// unpadded returns a text value without its leading zeros, if it is digits that have some.
func unpadded(column *sdo.Column, row int) (digits []byte, ok bool) {
	if column.Type != sdo.Text {
		return nil, false
	}
	text := column.BytesAt(row)
	if len(text) < 2 || text[0] != '0' || len(bytes.TrimLeft(text, "0123456789")) > 0 {
		return nil, false
	}
	return text[len(text)-max(1, len(bytes.TrimLeft(text, "0"))):], true
}

// namesake returns the layer's value that differs from a new one only by leading
// zeros, which a spreadsheet drops, or "".
func (k *upsertKey) namesake(column *sdo.Column, row int, value digest) string {
	digits, ok := unpadded(column, row)
	if ok {
		value = k.digestOf(digits)
		if _, found := k.find(value); found {
			return string(digits)
		}
	}
	return k.padded[value]
}

// vetSpelling rejects keys that would lose their leading zeros in a column of numbers.
func (k *upsertKey) vetSpelling(column *sdo.Column, reject func(int, error)) {
	for row := range column.Len() {
		if digits, ok := unpadded(column, row); ok {
			reject(row,
				option.Errorf(
					"%s %.40q has leading zeros, and the layer's are numbers: if it means %.40s, add --type %[1]s=integer",
					k.column, column.BytesAt(row), digits))
		}
	}
}

// find returns the first place of a value in k.known.
func (k *upsertKey) find(value digest) (place int, found bool) {
	return slices.BinarySearchFunc(k.known, keyed{digest: value}, keyed.compare)
}

// start reads the layer's keys, if there is a layer.
func (k *upsertKey) start(ctx context.Context, schema sdo.Schema, existing *layer.Layer) (err error) {
	if k.place, err = expr.Lookup(k.column, fieldNames(schema)); err != nil {
		return option.Errorf("--upsert: %w", err)
	}
	k.column, k.seeds, k.fresh = schema.Fields[k.place].Name, [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		map[digest]struct{}{}
	if existing == nil {
		return nil
	}
	if existing.Schema.Index(k.column) < 0 {
		return option.Errorf("--upsert: layer %s: %w",
			existing.Name, expr.NoSuchColumn(k.column, fieldNames(existing.Schema)))
	}
	return index.Retry([]sdo.Source{existing}, func() error {
		view, _, err := existing.View(ctx, sdo.Need{Fields: []string{k.column}})
		if err != nil {
			return err
		}
		k.known, k.padded = make([]keyed, 0, view.Len()), map[digest]string{}
		reader := view.NewReader()
		values := reader.Column(slices.Index(view.Fields(), schema.Fields[k.place]))
		for slots := range view.ByGID(math.MinInt64, nil, 4096) {
			for _, slot := range slots {
				if column, row := values.At(slot); !column.IsNull(row) {
					k.known = append(k.known, keyed{k.digest(column, row), reader.GID(slot)})
					if digits, ok := unpadded(column, row); ok {
						k.padded[k.digestOf(digits)] = string(column.BytesAt(row))
					}
				}
			}
		}
		slices.SortFunc(k.known, keyed.compare)
		k.met = make([]bool, len(k.known))
		return nil
	})
}

// vet rejects the records that name no one feature, and repeats.
func (k *upsertKey) vet(rows *sdo.Batch, faults map[int]error) {
	column := &rows.Columns[k.place]
	for row := range rows.Len() {
		if faults[row] != nil {
			continue
		}
		value := k.digest(column, row)
		place, found := k.find(value)
		switch _, repeated := k.fresh[value]; {
		case column.IsNull(row):
			faults[row] = option.Errorf("%s is empty, so --upsert has nothing to match", k.column)
		case repeated || found && k.met[place]:
			faults[row] = fmt.Errorf("an earlier record has %s %.40q too", k.column, column.AppendText(nil, row))
		case !found && k.namesake(column, row, value) != "":
			faults[row] = option.Errorf("%s %.40q differs from the layer's %.40q only by leading zeros: spell it as the layer does or, "+
				"if it is new, use --append", k.column, column.AppendText(nil, row), k.namesake(column, row, value))
		case !found:
			k.fresh[value] = struct{}{}
		case place+1 < len(k.known) && k.known[place+1].digest == value:
			faults[row] = fmt.Errorf("several features of the layer have %s %.40q", k.column, column.AppendText(nil, row))
		default:
			k.met[place] = true
		}
	}
}

// upsert updates the features that records match, and inserts the other records.
func (j *job) upsert(ctx context.Context, tx *layer.Tx, produce layer.Producer) error {
	if _, err := tx.Load(ctx, j.name, j.schema, layer.Append,
		func(func(*sdo.Batch) error) error { return nil }); err != nil {
		return err // that added any new columns
	}
	updateSchema, gidPlace := j.schema, j.schema.Index(sdo.GIDField)
	if gidPlace < 0 {
		gidPlace = len(j.schema.Fields)
		updateSchema.Fields = append(slices.Clip(j.schema.Fields), sdo.Field{Name: sdo.GIDField, Type: sdo.Integer})
	}
	return produce(func(rows *sdo.Batch) error {
		gids, matched := sdo.Column{Type: sdo.Integer}, make([]bool, rows.Len())
		for row := range matched {
			var place int
			if place, matched[row] = j.key.find(j.key.digest(&rows.Columns[j.key.place], row)); matched[row] {
				gids.AppendInt(j.key.known[place].gid)
			}
		}
		updates := rows.Select(func(row int) bool { return matched[row] })
		updates.Columns = slices.Replace(updates.Columns, gidPlace, min(gidPlace+1, len(updates.Columns)), gids)
		j.key.updated += int64(gids.Len())
		if err := tx.Update(ctx, j.name, updateSchema, updates); err != nil {
			return err
		}
		_, err := tx.Insert(ctx, j.name, j.schema, rows.Select(func(row int) bool { return !matched[row] }))
		return err
	})
}
