package stream

import (
	"reflect"
	"testing"

	"cartouche/stream/conflict"
)

// FuzzTag checks that no tag from another site can crash a reader, and that a good one keeps.
func FuzzTag(f *testing.F) {
	f.Add((&tag{kind: adopted, now: 5}).append(nil))
	f.Add((&tag{kind: relayed, Dot: conflict.Dot{Time: 9, Site: 2}, seen: map[int64]int64{1: 2}, original: []byte("x"), losses: []reportedLoss{{Site: 3}}}).append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = new(conflict.Version).Read(data)
		_ = new(Packet).UnmarshalBinary(data)
		if first, ok := readTag(data); ok {
			second, ok := readTag(first.append(nil))
			if !ok || first.Dot != second.Dot || !reflect.DeepEqual(first.seen, second.seen) || len(first.losses) != len(second.losses) {
				t.Errorf("%+v came back as %+v", first, second)
			}
		}
	})
}
