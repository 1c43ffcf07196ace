package grid

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// An NTv2 file is records of 16 bytes. A header is eleven of them, each a name and
// a value; the file has one, and so has each grid. Then a grid has a record for each
// node, in rows from the south-east. Longitudes count west.
const (
	record = 16
	header = 11 * record
)

func readNTv2(data []byte) (grids []*grid, err error) {
	if len(data) < header {
		return nil, errCutShort
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[8] == 0 {
		order = binary.BigEndian
	}
	value := func(i int) []byte { return data[i*record+8 : (i+1)*record] }
	angle := func(i int) float64 { return math.Float64frombits(order.Uint64(value(i))) / 3600 }
	if unit := strings.TrimRight(string(value(3)), " \x00"); unit != "SECONDS" {
		return nil, fmt.Errorf("its unit is %q, and only SECONDS is read", unit)
	}
	count, left := order.Uint32(value(2)), min(maxNodes, len(data)/record)
	data = data[header:]
	for range count {
		if len(data) < header {
			return nil, errCutShort
		}
		nodes := int64(order.Uint32(value(10)))
		if nodes > int64(len(data)-header)/record {
			return nil, errCutShort
		}
		g := &grid{south: angle(4), west: -angle(7), stepY: angle(8), stepX: angle(9)}
		rows, width := math.Round((angle(5)-angle(4))/g.stepY)+1, math.Round((angle(7)-angle(6))/g.stepX)+1
		if rows*width != float64(nodes) || nodes == 0 {
			return nil, errors.New("its extent does not agree with its count of nodes")
		}
		g.rows, g.width = int(rows), int(width)
		if err := g.allocate(&left); err != nil {
			return nil, err
		}
		data = data[header:]
		for i := range g.east {
			node := i - i%g.width + g.width - 1 - i%g.width
			g.north[node], g.east[node] = math.Float32frombits(order.Uint32(data)), -math.Float32frombits(order.Uint32(data[4:]))
			data = data[record:]
		}
		grids = append(grids, g)
	}
	return grids, nil
}
