package geoparquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// parquet-go decodes the values. It takes memory for whatever count a page
// claims, so each claim is first held against the page's header.

var errTooLong = errors.New("a page unpacks to more than 1 GiB, which is the limit")

// firstDictionary is what the first version of Parquet calls RLEDictionary.
const firstDictionary parquet.Encoding = 2

func (d *decoder) decodeValues(p *page, data []byte, count int) (err error) {
	physical, size := p.leaf.Type.V, [...]int{0, 4, 8, 12, 4, 8, 0, int(p.leaf.TypeLength.V)}[p.leaf.Type.V]
	out := &d.plain
	out.Reset()
	d.values = out
	switch how := p.encoding; {
	case count == 0:
	case how == parquet.RLEDictionary || how == firstDictionary:
		return d.lookUp(p, data, count)
	case how == parquet.Plain:
		err = decodePlain(out, physical, data, size, count)
	case how == parquet.ByteStreamSplit && size > 0 && len(data) == size*count:
		if d.joined, err = new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(d.joined, data, size); err == nil {
			err = decodePlain(out, physical, d.joined, size, count)
		}
	case how == parquet.RLE && physical == parquet.Boolean:
		runs, _ := cutSized(data)
		d.indexes, err = indexes(d.indexes, runs, 1, count)
		for _, v := range d.indexes {
			out.AppendInt(int64(v & 1))
		}
	case how == parquet.DeltaBinaryPacked && (physical == parquet.Int32 || physical == parquet.Int64):
		out.Ints, err = deltas(out.Ints, data, count)
		if physical == parquet.Int32 {
			for i, v := range out.Ints {
				out.Ints[i] = int64(int32(v))
			}
		}
	case how == parquet.DeltaLengthByteArray && physical >= parquet.ByteArray:
		err = decodeDeltaBytes(out, new(delta.LengthByteArrayEncoding), data, size, count)
	case how == parquet.DeltaByteArray && physical >= parquet.ByteArray:
		err = decodeDeltaBytes(out, new(delta.ByteArrayEncoding), data, size, count)
	default:
		err = fmt.Errorf("the encoding %s is not supported for the type %s", how, physical)
	}
	if err != nil {
		return err
	}
	return d.convert(p.leaf)
}

func (d *decoder) lookUp(p *page, data []byte, count int) error {
	dictionary, err := p.dictionary()
	if err != nil {
		return err
	} else if len(data) == 0 {
		return errDamaged
	}
	if d.indexes, err = indexes(d.indexes, data[1:], int(data[0]), count); err != nil {
		return err
	}
	d.values.Type = dictionary.Type
	entries, size := uint32(dictionary.Len()), 0
	for _, i := range d.indexes {
		if uint32(i) >= entries {
			return errDamaged
		} else if len(dictionary.Ends) > 0 {
			size += len(dictionary.BytesAt(int(i)))
		}
	}
	if size > format.MaxRecordBytes {
		return errTooLong
	}
	d.values.Bytes = slices.Grow(d.values.Bytes, size)
	for _, i := range d.indexes {
		d.values.AppendFrom(dictionary, int(i))
	}
	return nil
}

func decodePlain(out *sdo.Column, physical parquet.Type, data []byte, size, count int) error {
	if len(data) < max(size*count, (count+7)/8) {
		return errDamaged
	}
	if physical == parquet.ByteArray {
		return decodeSized(out, data, count)
	}
	for i := range count {
		switch value := data[i*size:]; physical {
		case parquet.Boolean:
			out.AppendInt(int64(data[i/8] >> (i % 8) & 1))
		case parquet.Int32:
			out.AppendInt(int64(int32(le.Uint32(value))))
		case parquet.Int64:
			out.AppendInt(int64(le.Uint64(value)))
		case parquet.Int96: // nanoseconds, then the Julian day
			const unixEpoch, microsecondsPerDay = 2440588, 24 * 60 * 60 * 1e6
			out.AppendInt((int64(le.Uint32(value[8:]))-unixEpoch)*microsecondsPerDay + int64(le.Uint64(value))/1000)
		case parquet.Float:
			out.AppendReal(chunks.Single(math.Float32frombits(le.Uint32(value))))
		case parquet.Double:
			out.AppendReal(chunks.Double(value))
		default:
			out.AppendBytes(value[:size])
		}
	}
	return nil
}

// decodeSized decodes values that each follow their length.
func decodeSized(out *sdo.Column, data []byte, count int) error {
	if count > len(data)/4 {
		return errDamaged
	}
	all, ends := slices.Grow(out.Bytes, len(data)), chunks.Resize(out.Ends, count)
	for i := range ends {
		var value []byte
		value, data = cutSized(data)
		if value == nil {
			return errDamaged
		}
		all = append(all, value...)
		ends[i] = uint32(len(all))
	}
	out.Bytes, out.Ends = all, ends
	return nil
}

// levels decodes count repetition or definition levels, of at most a given value.
func levels(dst []uint8, data []byte, most uint8, count int) ([]uint8, error) {
	if most == 0 || count == 0 {
		return dst[:0], nil
	}
	runs := rle.Encoding{BitWidth: bits.Len8(most)}
	data, err := runsOf(data, runs.BitWidth, count)
	if err == nil {
		dst, err = runs.DecodeLevels(dst, data)
	}
	if err != nil || slices.Max(dst[:count]) > most {
		return nil, errDamaged
	}
	return dst[:count], nil
}

func indexes(dst []int32, data []byte, width, count int) ([]int32, error) {
	data, err := runsOf(data, width, count)
	if err == nil {
		dst, err = (&rle.Encoding{BitWidth: width}).DecodeInt32(dst, data)
	}
	if err != nil || len(dst) < count {
		return nil, errDamaged
	}
	return dst[:count], nil
}

// runsOf returns the runs that hold the first count values. Writers pad the last
// one, or leave out the bytes of its padding.
func runsOf(data []byte, width, count int) ([]byte, error) {
	const mostPadding = 1 << 16
	end := 0
	for count > 0 {
		header, n := binary.Uvarint(data[end:])
		if n <= 0 || width > 32 || header > 2*maxPageValues {
			return nil, errDamaged
		}
		run, size := int(header>>1), (width+7)/8
		needed := size
		if isPacked := header&1 == 1; isPacked {
			run, size = 8*run, run*width
			needed = (min(run, count)*width + 7) / 8
		}
		if run == 0 || run > count+mostPadding || end+n+needed > len(data) {
			return nil, errDamaged
		}
		end, count = end+n+size, count-run
	}
	if end > len(data) {
		return append(slices.Clip(data), make([]byte, end-len(data))...), nil
	}
	return data[:end], nil
}

// deltas decodes the count integers that data begins with.
func deltas(dst []int64, data []byte, count int) (_ []int64, err error) {
	var claim uint64
	for rest, field := data, 0; field < 3; field++ { // the third is the count
		var n int
		claim, n = binary.Uvarint(rest)
		rest = rest[max(n, 0):]
	}
	if claim != uint64(count) {
		return nil, errDamaged
	}
	err = damagedIfFails(func() error {
		dst, err = new(delta.BinaryPackedEncoding).DecodeInt64(dst, data)
		return err
	})
	return dst, err
}

// decodeDeltaBytes decodes values that follow their lengths. size is 0 unless it is fixed.
func decodeDeltaBytes(out *sdo.Column, how encoding.Encoding, data []byte, size, count int) error {
	lengths, err := deltas(nil, data, count)
	if err != nil {
		return err
	}
	total := 0
	for _, length := range lengths {
		total += int(uint32(length))
	}
	if total > format.MaxRecordBytes {
		return errTooLong
	}
	var offsets []uint32
	err = damagedIfFails(func() (err error) {
		out.Bytes, offsets, err = how.DecodeByteArray(out.Bytes, data, nil)
		return err
	})
	if err != nil || len(offsets) != count+1 || !slices.IsSorted(offsets) {
		return errDamaged
	}
	out.Ends = offsets[1:]
	for i := 0; i < count && size > 0; i++ {
		if len(out.BytesAt(i)) != size {
			return errDamaged
		}
	}
	return nil
}

// damagedIfFails runs a decoder that panics on some damage.
func damagedIfFails(decode func() error) error {
	if parallel.Protect(decode) != nil {
		return errDamaged
	}
	return nil
}
