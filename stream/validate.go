package stream

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/lcr"
	"cartouche/link/wire"
	"cartouche/loader"
	"cartouche/sdo"
)

// validate refuses a packet from the network that has what a load would reject. Old
// rows are not held to that, so that a bad value can be mended, and neither is the
// transaction that is to be passed over.
func (p *Packet) validate(dropped int64) error {
	if !p.foreign {
		return nil
	}
	var schema *sdo.Schema
	checked, faults := map[*sdo.Schema]bool{}, map[*sdo.Batch]map[int]error{}
	for i := range p.Records {
		r := &p.Records[i]
		if dropped != 0 && r.SCN == dropped {
			continue
		}
		var err error
		if r.Schema != schema && !checked[r.Schema] {
			_, err = wire.Schema(*r.Schema).Check()
			checked[r.Schema] = true
		}
		schema = r.Schema
		switch {
		case err != nil:
		case r.Time.Year() < 0 || r.Time.Year() > 9999:
			err = errors.New("the time of a change is out of range")
		case r.Operation == lcr.RenameColumn && schema.Index(r.Column) <= 0:
			err = lcr.ErrDamaged
		case r.New.Exists():
			found, known := faults[r.New.Batch]
			if !known {
				found = faultsOf(schema, r.New.Batch)
				faults[r.New.Batch] = found
			}
			err = found[r.New.At]
			if err != nil {
				err = fmt.Errorf("feature %d: %w", r.GID, err)
			}
		}
		if err != nil {
			return applyError{fmt.Errorf("layer %.255s: %w", r.Layer, err)}
		}
	}
	return nil
}

// validated is the stream, as far as its first packet that validate refuses.
func (in Stream) validated(each func(Packet) error) error {
	return in(func(p Packet) error {
		if err := p.validate(0); err != nil {
			return err
		}
		return each(p)
	})
}

// faultsOf returns what is wrong with rows, by their number.
func faultsOf(schema *sdo.Schema, rows *sdo.Batch) map[int]error {
	faults := map[int]error{}
	system, _ := crs.Parse(schema.CRS) // nil if there is none
	loader.Vet(schema.Fields, system, rows, func(row int, err error) { faults[row] = err })
	for i, field := range schema.Fields {
		if !slices.Contains([]sdo.Type{sdo.JSON, sdo.Boolean}, field.Type) {
			continue
		}
		c := &rows.Columns[i]
		for row := range c.Len() {
			if !c.IsNull(row) && (field.Type == sdo.JSON && !json.Valid(c.BytesAt(row)) || field.Type == sdo.Boolean &&
				uint64(c.Ints[row]) > 1) {
				faults[row] = fmt.Errorf("column %s has a value that is not %s", field.Name, field.Type)
			}
		}
	}
	return faults
}
