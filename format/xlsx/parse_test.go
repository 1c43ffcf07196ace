package xlsx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/format/internal/stream"
)

func readSheet(t *testing.T, sheet string) (*gistest.Layer, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range map[string]string{"_rels/.rels": "<R/>", "xl/workbook.xml": `<w><sheets><sheet name="s" id="1"/></sheets></w>`,
		"xl/_rels/workbook.xml.rels": `<R><Relationship Id="1" Type="worksheet" Target="a"/></R>`, "xl/a": sheet} {
		w, err := archive.Create(name)
		gistest.Must(t, err)
		_, _ = io.WriteString(w, text)
	}
	gistest.Must(t, archive.Close())
	return gistest.Load(Format, gistest.File(t, "t.xlsx", file.String()), format.ReadOptions{NoGeometry: true})
}

func TestEverySpellingAndSizeOfASheet(t *testing.T) {
	plain := `<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>n</v></c><c r="B1" t="str"><v>note</v></c></row>`
	var want []string
	for n := 2; n < 200; n++ {
		plain += fmt.Sprintf(`<row r="%d" spans="1:2"><c r="A%[1]d"><f>A1&gt;0</f><v>%[1]d</v></c>`, n)
		if n%50 == 2 {
			plain += fmt.Sprintf(`<c r="B%d" t="inlineStr"><is><t>é &amp; %[1]d</t></is></c>`, n)
		}
		plain, want = plain+"</row>", append(want, fmt.Sprintf("%d|é & %d", n, n-(n-2)%50))
	}
	plain += `</sheetData><rowBreaks/><mergeCells><mergeCell ref="B2:B51"/><mergeCell ref="B52:B101"/>` +
		`<mergeCell ref="B152:B201"/><mergeCell ref="B102:B151"/></mergeCells></worksheet>`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	usualBlock, usualKept := stream.BlockSize, maxKeptBytes
	defer func() { stream.BlockSize, maxKeptBytes = usualBlock, usualKept }()
	for name, sheet := range map[string]string{
		"plain": plain, "UTF-16": utf16, "single quotes": strings.ReplaceAll(plain, `"`, `'`),
		"indented":   strings.ReplaceAll(plain, "><", ">\r\n <"),
		"prefixed":   regexp.MustCompile(`<(/?)`).ReplaceAllString(plain, "<${1}x:"),
		"unnumbered": regexp.MustCompile(` r="(\w*[1-9]|[AB]\d+)"`).ReplaceAllString(plain, ""),
	} {
		for _, sizes := range [][2]int{{usualBlock, usualKept}, {300, usualKept}, {77, 0}} {
			t.Run(fmt.Sprint(name, sizes), func(t *testing.T) {
				stream.BlockSize, maxKeptBytes = sizes[0], sizes[1]
				l, err := readSheet(t, sheet)
				gistest.Must(t, err)
				gistest.Equal(t, l.Rows(), want...)
				gistest.Equal(t, []string{fmt.Sprint(l.Places)}, fmt.Sprint(l.Columns[0].Ints))
			})
		}
	}
	_, err := readSheet(t, plain[:len(plain)/2])
	gistest.Says(t, err, "damaged near row")
}

func FuzzPlainRowsAreReadAsAnyAre(f *testing.F) {
	f.Add(`<row r="2" ht="1"><c r="B2" s="0" t="n"><f t="shared"/><v>1.5</v></c><c/><c t="inlineStr"><is><t a="b">a&lt;_x000D_</t></is></c></row><row/>`)
	f.Fuzz(func(t *testing.T, rows string) {
		fast, slow := parser{book: &workbook{}}, parser{book: &workbook{}}
		if !fast.readPlain([]byte(rows)) || fast.err != nil {
			return
		}
		slow.readAny([]byte(rows))
		if slow.err != nil || !reflect.DeepEqual(fast.block, slow.block) {
			t.Errorf("got %+v, want %+v, %v", fast.block, slow.block, slow.err)
		}
	})
}
