package gpx

import (
	"path/filepath"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

const sample = `<gpx version="1.1"><metadata><name>not a column</name></metadata>
<wpt lat='2' lon = "1"><ele>3</ele><name>007</name><link href="a?b&amp;c"><text>site</text></link></wpt>
<wpt lat="north" lon="1"/>
<trk><name>Run</name><trkseg>
<trkpt lat="0" lon="0"><time>2020-01-01T00:00:00Z</time><extensions><g:More><g:hr>120</g:hr><g:code>01</g:code></g:More></extensions></trkpt>
<trkpt lat="1" lon="1"/></trkseg><trkseg><trkpt lat="2" lon="2"/><trkpt lat="3" lon="3"/></trkseg></trk></gpx>`

func TestRead(t *testing.T) {
	path := gistest.File(t, "a.gpx", sample)
	names, err := layers(path)
	gistest.Must(t, err)
	gistest.Equal(t, names, "waypoints", "tracks")
	l := gistest.Read(t, Format, path, "waypoints")
	gistest.Equal(t, l.Rows(), "3|007|a?b&c|site|POINT Z (1 2 3)", "∅|∅|∅|∅|∅")
	gistest.Says(t, l.Rejects, `3: lat is "north"`)
	l = gistest.Read(t, Format, path, "tracks")
	gistest.Equal(t, l.Rows(), "Run|MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))")
	gistest.Says(t, l.Notices, "track_points")
	l = gistest.Read(t, Format, path, "track_points")
	gistest.Says(t, l.Heading(), "time timestamptz, hr integer, code text")
	gistest.Equal(t, l.Rows(), "0|0|0|2020-01-01T00:00:00Z|120|01|POINT (0 0)", "0|0|1|∅|∅|∅|POINT (1 1)", "0|1|0|∅|∅|∅|POINT (2 2)", "0|1|1|∅|∅|∅|POINT (3 3)")
	gistest.Equal(t, gistest.Read(t, Format, path, "routes").Rows())
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	path := gistest.File(t, "a.gpx", `<gpx><metadata><name>n</name></metadata><wpt lat="2" lon="1" speed="3.5"><desc>a <b>b</b></desc>
		<extensions><x:sensor xmlns:x="u" hr="120" type="belt"/><x:note>before<x:by id="7">me</x:by></x:note>
		<x:path><x:rpt lat="1"/><x:rpt lat="2"/></x:path></extensions></wpt>
		<trk><trkseg><trkpt lat="0" lon="0" speed="1"/></trkseg></trk></gpx><gpx><wpt lat="4" lon="3"/></gpx>`)
	l := gistest.Read(t, Format, path, "waypoints")
	gistest.Equal(t, append(l.Rows(), l.Heading()), "a <b>b</b>|before|me|3.5|120|belt|7|1 2|POINT (1 2)", "∅|∅|∅|∅|∅|∅|∅|∅|POINT (3 4)",
		"desc text, note text, by text, wpt_speed real, sensor_hr integer, sensor_type text, by_id integer, rpt_lat text, geometry geometry")
	gistest.Says(t, l.Notices, "<metadata>")
	gistest.Says(t, gistest.Read(t, Format, path, "tracks").Notices, "track_points")
}

func TestWrite(t *testing.T) {
	path, notices := gistest.Write(t, Format, "name text, 1 <é> text, geometry geometry", "a|1|LINESTRING (0 0, 1 1)", "b|2|MULTIPOINT ((190 2), (3 1e-9))", "c|3|∅")
	gistest.Says(t, notices, "waypoint of its own", "tracks with no points")
	gistest.Equal(t, gistest.Read(t, Format, path, "waypoints").Rows("name", "1 <é>", "geometry"), "b|2|POINT (-170 2)", "b|2|POINT (3 1e-09)")
	gistest.Equal(t, gistest.Read(t, Format, path, "tracks").Rows(), "a|1|MULTILINESTRING ((0 0, 1 1))", "c|3|MULTILINESTRING EMPTY")

	schema := sdo.Schema{Fields: gistest.Fields(t, "geometry geometry")}
	_, err := gistest.Save(Format, filepath.Join(t.TempDir(), "a.gpx"), schema, format.WriteOptions{}, gistest.Batch(t, schema.Fields, "POLYGON ((0 0, 0 1, 1 1, 0 0))"))
	gistest.Says(t, err, "row 1", "no polygons")
	gistest.Says(t, gistest.Run(t, "ogrinfo", "-al", path), "name (String) = a", "MULTILINESTRING ((0 0,1 1))")
}

func FuzzTracks(f *testing.F) { gistest.Fuzz(f, Format, gistest.File(f, "a.gpx", sample), "tracks") }
func FuzzPoints(f *testing.F) {
	gistest.Fuzz(f, Format, gistest.File(f, "a.gpx", sample), "track_points")
}
