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

func FuzzRead(f *testing.F) { gistest.Fuzz(f, Format, gistest.File(f, "a.kml", sample), "") }
