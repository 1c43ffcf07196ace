package markup

import (
	"encoding/xml"
	"io"
	"strings"
	"testing"
)

// BenchmarkAgainstLibrary has Scanner and encoding/xml find every text and attribute
// of the same documents. The library's RawToken is its fastest way: it matches no tags.
func BenchmarkAgainstLibrary(b *testing.B) {
	for _, d := range []struct{ name, record string }{
		{"kml", `<Placemark id="p1"><name>feature 1</name><ExtendedData><SchemaData schemaUrl="#s"><SimpleData name="kind">inn &amp; mill</SimpleData>` +
			`<SimpleData name="amount">288.79</SimpleData></SchemaData></ExtendedData><LineString><coordinates>` +
			strings.Repeat("8.376861,46.819391 ", 5) + "</coordinates></LineString></Placemark>\n"},
		{"gpx", `<trkpt lat="46.819391" lon="8.376861"><ele>412.5</ele><time>2024-01-31T01:02:03Z</time>` +
			"<extensions><g:More><g:hr>120</g:hr></g:More></extensions></trkpt>\n"},
	} {
		document := "<r>" + strings.Repeat(d.record, 10_000) + "</r>"
		want := withLibrary(b, document)
		for _, reader := range []struct {
			name string
			read func(testing.TB, string) int
		}{{"scanner", withScanner}, {"library", withLibrary}} {
			b.Run(d.name+"/"+reader.name, func(b *testing.B) {
				for b.SetBytes(int64(len(document))); b.Loop(); {
					if got := reader.read(b, document); got != want {
						b.Fatalf("found %d bytes of values, want %d", got, want)
					}
				}
			})
		}
	}
}

func withScanner(t testing.TB, document string) (size int) {
	s := NewScanner(strings.NewReader(document), "")
	count := func(_, value []byte) { size += len(value) }
	s.Child()
	if s.Walk(count, func() { s.Attributes(count) }); s.Err != nil {
		t.Fatal(s.Err)
	}
	return size
}

func withLibrary(t testing.TB, document string) (size int) {
	for d := xml.NewDecoder(strings.NewReader(document)); ; {
		token, err := d.RawToken()
		if err == io.EOF {
			return size
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			for _, a := range token.Attr {
				size += len(a.Value)
			}
		case xml.CharData:
			if string(token) != "\n" {
				size += len(token)
			}
		}
	}
}
