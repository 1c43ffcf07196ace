package xlsx

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"cartouche/format"
	"cartouche/format/internal/markup"
	"cartouche/sdo"
)

// maxIndexBytes limits a part that is decoded whole.
const maxIndexBytes = 256 << 20

type workbook struct {
	*zip.ReadCloser
	names, parts            []string // of the sheets
	stringsPart, stylesPart string
	epoch                   int64
	strings                 sdo.Column
	styles                  []style
}

func openWorkbook(name string) (*workbook, error) {
	archive, err := zip.OpenReader(name)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("this is not an xlsx workbook, or it is cut short or has a password: save it again as .xlsx")
	} else if err != nil {
		return nil, err
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	w := &workbook{ReadCloser: archive, epoch: epoch1900}
	if err := w.readIndex(); err != nil {
		_ = w.Close()
		return nil, err
	}
	return w, nil
}

// part opens a member of the archive.
func (w *workbook) part(name string, limit uint64) (io.ReadCloser, error) {
	i := slices.IndexFunc(w.File, func(f *zip.File) bool {
		return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), name)
	})
	if i < 0 {
		return nil, fmt.Errorf("the workbook's part %q: %w", name, fs.ErrNotExist)
	}
	if w.File[i].UncompressedSize64 > limit {
		return nil, fmt.Errorf("the workbook's part %q unpacks to more than the limit of %d MiB", name, limit>>20)
	}
	return w.File[i].Open()
}

func (w *workbook) decode(name string, into any) error {
	in, err := w.part(name, maxIndexBytes)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := xml.NewDecoder(in).Decode(into); err != nil {
		return fmt.Errorf("the workbook's part %q is damaged: %w", name, err)
	}
	return nil
}

// link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// links returns those of a part, with whole paths and the last word of each type.
func (w *workbook) links(from string) ([]link, error) {
	var list struct{ Relationship []link }
	folder, name := path.Split(from)
	err := w.decode(folder+"_rels/"+name+".rels", &list)
	for i, l := range list.Relationship {
		target, isWhole := strings.CutPrefix(l.Target, "/")
		if !isWhole {
			target = path.Join(folder, target)
		}
		list.Relationship[i] = link{l.ID, path.Base(l.Type), target}
	}
	return list.Relationship, err
}

func target(links []link, kind, id string) string {
	for _, l := range links {
		if l.Type == kind && (id == "" || l.ID == id) {
			return l.Target
		}
	}
	return ""
}

func (w *workbook) readIndex() error {
	links, err := w.links("")
	if err != nil {
		return err
	}
	var index struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	main := cmp.Or(target(links, "officeDocument", ""), "xl/workbook.xml")
	if err := w.decode(main, &index); err != nil {
		return err
	}
	if links, err = w.links(main); err != nil {
		return err
	}
	w.stringsPart, w.stylesPart = target(links, "sharedStrings", ""), target(links, "styles", "")
	if index.Properties.Date1904 {
		w.epoch = epoch1904
	}
	for _, s := range index.Sheets {
		if part := target(links, "worksheet", s.ID); part != "" && w.hasCells(part) {
			w.names, w.parts = append(w.names, s.Name), append(w.parts, part)
		}
	}
	if len(w.names) == 0 {
		return errors.New("the workbook has no sheet with cells")
	}
	return nil
}

// hasCells also holds for a damaged sheet, so that reading it tells the damage.
func (w *workbook) hasCells(part string) bool {
	in, err := w.part(part, format.MaxUnzippedBytes)
	if err != nil {
		return true
	}
	defer in.Close()
	s := markup.NewScanner(in, "")
	enterRows(s)
	for s.Child() {
		for s.Child() {
			if s.Child() {
				return true
			}
		}
	}
	return s.Err != nil
}

// enterRows moves into a sheet's list of rows.
func enterRows(s *markup.Scanner) {
	for ok := s.Child(); ok && s.Child(); s.Skip() {
		if string(s.Name()) == "sheetData" {
			return
		}
	}
}

func (w *workbook) readStrings() error {
	in, err := w.part(w.stringsPart, format.MaxRecordBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a cell that needs them will say so
	} else if err != nil {
		return err
	}
	defer in.Close()
	s := markup.NewScanner(in, "")
	for ok := s.Child(); ok && s.Child(); w.strings.EndValue() {
		w.strings.Bytes = appendRichText(w.strings.Bytes, s, false)
	}
	return s.Err
}

// appendRichText joins the runs of a string, without its phonetic guides.
func appendRichText(dst []byte, s *markup.Scanner, inRun bool) []byte {
	for s.Child() {
		switch name := s.Name(); {
		case string(name) == "t":
			dst = appendUnescaped(dst, s.Text())
		case string(name) == "r" && !inRun:
			dst = appendRichText(dst, s, true)
		default:
			s.Skip()
		}
	}
	return dst
}
