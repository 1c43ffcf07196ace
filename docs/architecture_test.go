package docs

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

// folderRow is a row of the architecture page's table of folders.
type folderRow struct {
	folders, imports []string
	anyAbove, tests  bool
}

func folderRows(t *testing.T) (rows []folderRow) {
	page, err := os.ReadFile("architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| May import |\n| --- | --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	names := func(cell string) []string { return regexp.MustCompile(`[a-z/.]+`).FindAllString(cell, -1) }
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "|")
		rows = append(rows, folderRow{names(cells[1]), names(cells[3]), strings.Contains(cells[3], "the above"), strings.Contains(cells[2], "tests only")})
	}
	return rows
}

// rowOf returns the row with the longest folder that holds a package, and that folder.
func rowOf(rows []folderRow, pkg string) (place int, folder string) {
	for i, row := range rows {
		for _, f := range row.folders {
			if strings.HasPrefix(pkg+"/", f+"/") && len(f) > len(folder) {
				place, folder = i, f
			}
		}
	}
	return place, folder
}

func mayImport(rows []folderRow, pkg, imported string) bool {
	from, _ := rowOf(rows, pkg)
	to, folder := rowOf(rows, imported)
	return from == to || folder == "internal" || rows[from].anyAbove && to < from || slices.Contains(rows[from].imports, folder) && !rows[to].tests
}

func TestImportsFollowTheArchitecturePage(t *testing.T) {
	rows, root, checked := folderRows(t), os.DirFS(".."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("..", name), nil, parser.ImportsOnly)
		if err != nil || len(file.Imports) == 0 {
			return err
		}
		if _, folder := rowOf(rows, path.Dir(name)); folder == "" {
			t.Errorf("%s is in no folder of the page", name)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "cartouche/")
			if imported == "cartouche" {
				imported, ours = ".", true
			}
			if checked++; imported == "C" || ours && !mayImport(rows, path.Dir(name), imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
	for _, forbidden := range [][2]string{
		{"sdo", "layer"}, {"format/csv", "index"}, {"web", "cmd/cartouche"}, {"query", "internal/testenv"},
		{"query/plan", "query"}, {"query/plan", "layer"}, {"query", "layer"}, {"sql", "layer"}, {"query", "."},
	} {
		if mayImport(rows, forbidden[0], forbidden[1]) {
			t.Errorf("the page lets %s import %s", forbidden[0], forbidden[1])
		}
	}
}

func TestThePageNamesOnlyOperatorsThatExist(t *testing.T) {
	var code []byte
	for _, name := range testenv.Must(filepath.Glob("../query/plan/*.go")) {
		code = append(code, testenv.Must(os.ReadFile(name))...)
	}
	_, table, _ := strings.Cut(string(testenv.Must(os.ReadFile("architecture.md"))), "| Job | Operators |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	operators := regexp.MustCompile("`([A-Za-z]+)`").FindAllStringSubmatch(table, -1)
	if len(operators) == 0 {
		t.Fatal("the page has no table of operators")
	}
	for _, operator := range operators {
		if !bytes.Contains(code, []byte(" *"+operator[1]+") Open(")) {
			t.Errorf("package plan has no operator %s", operator[1])
		}
	}
}
