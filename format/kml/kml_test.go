package kml

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/format/internal/output"
	"cartouche/sdo"
)

const sample = `<?xml version="1.0" encoding="ISO-8859-1"?>
<k:kml xmlns:k="http://www.opengis.net/kml/2.2"><Document><name>Top</name>
<Schema id="s"><SimpleField name="n" type="int"/><SimpleField name="late" type="int"/></Schema>
<Folder><name>Caf` + "\xe9" + `s</name><GroundOverlay/>
<Placemark id="p1"><name>A &amp; B</name><description><![CDATA[<b>x</b>]]> and <i>y</i></description>
<TimeStamp><when>2020-01-01T01:00:00+01:00</when></TimeStamp>
<ExtendedData><Data name="id"><displayName>ID</displayName><value>007</value></Data>
<SchemaData><SimpleData name="n"> 5 </SimpleData><SimpleData name="late">1</SimpleData></SchemaData></ExtendedData>
<Polygon><innerBoundaryIs><LinearRing><coordinates>1,2 2,3 1,3</coordinates></LinearRing></innerBoundaryIs>
<outerBoundaryIs><LinearRing><coordinates>0, 0 0 ,9
 9,9 0,0</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></Folder>
<Folder><name>Walks</name>
<Placemark><ExtendedData><Data name="late"><value>n/a</value></Data><Data name="late"><value>2</value></Data></ExtendedData>
<gx:Track><when>2020</when><when>2021</when><gx:coord>1 2 3</gx:coord><gx:coord>4  5 6</gx:coord></gx:Track></Placemark>
<Placemark><Point><coordinates>1;2</coordinates></Point></Placemark></Folder>
</Document></k:kml>`

func TestRead(t *testing.T) {
	path := gistest.File(t, "a.kml", sample)
	l := gistest.Read(t, Format, path, "")
	gistest.Equal(t, l.Rows("folder", "name", "description", "timestamp", "_id", "id", "n", "late", "late_2", "track", "geometry"),
		"Cafés|A & B|<b>x</b> and <i>y</i>|2020-01-01T00:00:00Z|p1|007|5|1|∅|∅|POLYGON ((0 0, 0 9, 9 9, 0 0), (1 2, 2 3, 1 3, 1 2))",
		`Walks|∅|∅|∅|∅|∅|∅|n/a|2|{"when":["2020","2021"]}|LINESTRING Z (1 2 3, 4 5 6)`, "Walks|∅|∅|∅|∅|∅|∅|∅|∅|∅|∅")
	gistest.Says(t, l.Heading(), "n integer, late text")
	gistest.Says(t, l.Rejects, `15: "1;2" is not longitude`)
	gistest.Says(t, l.Notices, "1 image overlays")
	gistest.Equal(t, gistest.Read(t, Format, path, "Cafés").Rows("name"), "A & B")
	_, err := gistest.Load(Format, path, format.ReadOptions{Layer: "Bars"})
	gistest.Says(t, err, `no layer "Bars"`, "Walks")
}

func placemarks(t *testing.T, contents ...string) *gistest.Layer {
	t.Helper()
	text := "<kml><Placemark>" + strings.Join(contents, "</Placemark><Placemark>") + "</Placemark></kml>"
	return gistest.Read(t, Format, gistest.File(t, "a.kml", text), "")
}

func TestAltitudeModes(t *testing.T) {
	const ring = "<outerBoundaryIs><LinearRing><coordinates>0,0,9 1,0,9 1,1,9</coordinates></LinearRing></outerBoundaryIs>"
	for shape, want := range map[string]string{
		"<Point><altitudeMode>clampToGround</altitudeMode><coordinates>1,2,0</coordinates></Point>": "",
		"<Point><altitudeMode>absolute</altitudeMode><coordinates>1,2</coordinates></Point>":        "",
		"<Point><altitudeMode>absolute</altitudeMode><coordinates>1,2,3</coordinates></Point>":      "are above sea level",
		"<Polygon><altitudeMode>relativeToGround</altitudeMode>" + ring + "</Polygon>":              "above the ground",
		"<Track><gx:altitudeMode>relativeToSeaFloor</gx:altitudeMode><coord>1 2 3</coord></Track>":  "above the ground",
	} {
		if got := placemarks(t, shape).Notices; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: the notices are %q", shape, got)
		}
	}
}

func TestGuessedNumbersKeepTheirDigits(t *testing.T) {
	text := "<kml>"
	for _, row := range [][3]string{{"12345678901234567.89", "9007199254740993", "1.10"}, {"1.", "0.5", ""}} {
		text += "<Placemark><description><![CDATA[<table><tr><td>a<td>" + row[0] + "<tr><td>b<td>" + row[1] +
			"<tr><td>c<td>" + row[2] + "</table>]]></description></Placemark>"
	}
	l, err := gistest.Load(Format, gistest.File(t, "a.kml", text+"</kml>"), format.ReadOptions{Types: map[string]sdo.Type{"c": sdo.Text}})
	gistest.Must(t, err)
	gistest.Equal(t, l.Rows("a", "b", "c"), "12345678901234567.89|9007199254740993|1.10", "1|0.5|∅")
}

func TestPositions(t *testing.T) {
	for text, want := range map[string]string{
		"10,50,0,11,51,0,12,50,0":        "LINESTRING Z (10 50 0, 11 51 0, 12 50 0)",
		"10,50,11,51,12,50":              "LINESTRING (10 50, 11 51, 12 50)",
		"10,50,30,11,51,35":              "LINESTRING Z (10 50 30, 11 51 35)",
		"10,50,11,51":                    "LINESTRING (10 50, 11 51)",
		"1,2, 3,4, 5,6,":                 "LINESTRING (1 2, 3 4, 5 6)",
		"1,2,3,\n4,5,6":                  "LINESTRING Z (1 2 3, 4 5 6)",
		"10.5,50,3,4 11,51,5,6":          "LINESTRING ZM (10.5 50 3 4, 11 51 5 6)",
		"1,2,3,4,5,6":                    "in doubt",
		"10,50,0,0,11,51,0,0":            "in doubt",
		"13,4049,52,5200 13,405,52,5201": "decimal points",
		"13,04,52,52 13,05,52,53":        "decimal points",
		"13,40,52,52,0":                  "decimal points",
	} {
		l := placemarks(t, "<LineString><coordinates>"+text+"</coordinates></LineString>")
		gistest.Says(t, append(l.Rows(), l.Rejects...), want)
	}
	l := placemarks(t, "<Point><coordinates>8.5,47,400,7</coordinates></Point>", "<LineString><coordinates>1,2, 3,4</coordinates></LineString>")
	gistest.Equal(t, l.Rows(), "POINT ZM (8.5 47 400 7)", "LINESTRING (1 2, 3 4)")
	gistest.Says(t, l.Notices, "read as M", "commas between")
}

func TestTablesInDescriptions(t *testing.T) {
	described := func(html string) string { return "<name>a</name><description><![CDATA[" + html + "]]></description>" }
	l := placemarks(t,
		described(`<table><tr><td>a</td></tr><tr><td>title</td><td><table><tr><th>Field</th><th>Value</th></tr><tr><td>name</td><td>a</td></tr>
			<tr bgcolor="#D4E4F3"><td>WARD</td><td>North &amp; <b>East</b></td></tr><tr><td>CODE</td><td>007</td></tr><tr><td>N</td><td>&lt;Null&gt;</td></tr></table></td></tr></table>`),
		described(`<TABLE><TR><TH>WARD:<TD>1 < 2<BR>3<TR><TH>N<TD> 5 <!-- <tr><td>x<td>y --></TABLE>`),
		described(`<table><tr><th>WARD</th><th>CODE</th><th>N</th></tr><tr><td>South</td><td>1</td><td>6</td></tr></table>`),
		described(`<table><tr><td>WARD</td><td>twice</td></tr></table>`)+`<ExtendedData><Data name="own"><value>x</value></Data></ExtendedData>`)
	gistest.Equal(t, append(l.Rows("WARD", "CODE", "N"), l.Heading()), "North & East|007|∅", "1 < 2\n3|∅|5", "South|1|6", "∅|∅|∅",
		"description text, name text, WARD text, CODE text, N integer, own text, geometry geometry")
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	l := gistest.Read(t, Format, gistest.File(t, "a.kml", `<kml><Document><Style/><description>About</description><ScreenOverlay/>
		<Schema name="S_wells" parent="Placemark"><SimpleField name="depth" type="int"/></Schema>
		<S_wells><name>w</name><atom:author><atom:name>Survey</atom:name></atom:author><depth>12</depth>
		<ExtendedData><x:pump kind="hand"/></ExtendedData><MultiPoint><Point><coordinates>1,2</coordinates></Point></MultiPoint></S_wells>
		</Document></kml><?xml version="1.0"?><kml><Placemark><name>joined</name></Placemark></kml> junk<kml>`), "")
	gistest.Equal(t, l.Rows("name", "author_name", "depth", "pump_kind", "geometry"), "w|Survey|12|hand|MULTIPOINT ((1 2))", "joined|∅|∅|∅|∅")
	gistest.Says(t, l.Notices, "styles", "1 elements <description>", "1 image overlays", "1 stray")
}

func TestLinksWithinAnArchiveAreFollowedOnce(t *testing.T) {
	var data bytes.Buffer
	archive := output.NewZip(&data)
	link := func(to string) string { return "<NetworkLink><Link><href>" + to + "</href></Link></NetworkLink>" }
	for _, member := range [][2]string{
		{"sub/a.kml", link("../doc.kml") + "<Placemark><name>a</name></Placemark>"},
		{"doc.kml", link("sub/a.kml") + link("sub/a.kml") + link("../outside.kml")}, {"stray.kml", "<Placemark/>"},
	} {
		w, err := archive.Add(member[0])
		gistest.Must(t, err)
		io.WriteString(w, "<kml>"+member[1]+"</kml>")
	}
	gistest.Must(t, archive.Close())
	l := gistest.Read(t, KMZ, gistest.File(t, "a.kmz", data.String()), "")
	gistest.Equal(t, l.Rows(), "a|∅")
	gistest.Says(t, l.Notices, "1 links to other files", "1 documents")
}

func TestTextStaysText(t *testing.T) {
	const text = `<script>"a" & ]]></script>`
	path, notices := gistest.Write(t, Format, `sdo_gid integer, Name text, description text, "><b> text, geometry geometry`, "7|"+text+"|"+text+"|\x01|POINT M (1 2 3)")
	if data, _ := os.ReadFile(path); strings.Contains(string(data), "<script") || strings.Contains(string(data), "<b>") || strings.Contains(string(data), "<description") {
		t.Errorf("markup in\n%s", data)
	}
	gistest.Equal(t, gistest.Read(t, Format, path, "").Rows(), "7|"+text+"|"+text+"|\ufffd|POINT (1 2)")
	gistest.Says(t, notices, "control characters", "M is left out")
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(`<kml><Placemark><description><table><tr><th>a</th><td>&lt;b</td></tr></table></description><x y="1">z</x>
		<LineString><coordinates>1,2,0,3,4,0 1,2,3,4</coordinates></LineString></Placemark></kml>`))
	gistest.Fuzz(f, Format, gistest.File(f, "a.kml", sample), "")
}
