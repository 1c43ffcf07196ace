package control

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/internal/scratch"
	"cartouche/layer"
)

// jobFiles are the files that a job reads and writes.
type jobFiles struct {
	script *script
	store  *layer.Store
	data   []*dataFile
	// charset is the one that literals are in.
	charset charset
	// mending says that the data is a bad file, which adds to an earlier load.
	mending bool
	outputs []*output
	// events are the log's lines on single records.
	events output
	log    *os.File
}

type dataFile struct {
	// stored is where the bytes of path are: a copy, if they come from a pipe.
	path, stored              string
	offset, size, linesBefore int64
	framing                   framing
	charset                   charset
	// discard is nil unless it was asked for.
	bad, discard          *output
	discardMax, discarded int64
	heading               []byte
}

// findFile returns the file that a name stands for: with variables expanded, an
// extension if it has none, and slashes for backslashes. One that is not in the
// working folder may be in another.
func findFile(name, extension, folder string) string {
	name = expand(name)
	candidates := []string{withExtension(name, extension), name}
	for _, path := range candidates[:2] {
		candidates = append(candidates, strings.ReplaceAll(path, `\`, "/"))
	}
	for i := 0; i < 4 && folder != "" && !filepath.IsAbs(name); i++ {
		candidates = append(candidates, filepath.Join(folder, candidates[i]))
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return candidates[0]
}

// expand replaces the environment variables that are set.
func expand(name string) string {
	unset := false
	expanded := os.Expand(name, func(variable string) string {
		value, found := os.LookupEnv(variable)
		unset = unset || !found
		return value
	})
	if unset {
		return name
	}
	return expanded
}

func withExtension(path, extension string) string {
	if info, err := os.Stat(path); filepath.Ext(path) != "" || err == nil && !info.Mode().IsRegular() {
		return path
	}
	return path + extension
}

// outputPath returns where a log, bad or discard file goes. Unless it is given a
// name, it has that of another file.
func outputPath(given, after, extension string) string {
	name := filepath.Base(after)
	name = strings.TrimSuffix(name, filepath.Ext(name)) + extension
	given = expand(given)
	if !strings.Contains(given, `:\`) {
		given = strings.ReplaceAll(given, `\`, string(filepath.Separator))
	}
	if info, err := os.Stat(given); given == "" || err == nil && info.IsDir() {
		return filepath.Join(given, name)
	}
	return withExtension(given, extension)
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	second, err := os.Stat(b)
	return err == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// isInput reports whether writing to a path would destroy what the job reads, or the store.
func (f *jobFiles) isInput(path string) bool {
	return sameFile(path, f.script.path) || f.store.Occupies(path) ||
		slices.ContainsFunc(f.data, func(d *dataFile) bool { return sameFile(path, d.path) })
}

// find opens nothing for writing yet. given is what the command line says.
func (f *jobFiles) find(job *Job, given Parameters) error {
	s := f.script
	inputs := slices.Clone(s.inputs)
	if len(inputs) == 0 {
		inputs = []input{{}}
	}
	first := &inputs[0]
	if len(given.Data) == 1 {
		path := findFile(given.Data[0], ".dat", "")
		f.mending = strings.EqualFold(filepath.Ext(path), ".bad") ||
			first.bad != "" && sameFile(path, outputPath(first.bad, path, ".bad"))
	}
	if f.mending { // the other files have been loaded
		inputs = inputs[:1]
		if given.Skip == nil && limit(job.Skip, 0) > maxHeading { // which the bad file does not start with
			job.Skip = nil
		}
	}
	first.bad, first.discard = cmp.Or(job.Bad, first.bad), cmp.Or(job.Discard, first.discard)
	var sources []input // by data file
	for i, in := range inputs {
		names := []string{cmp.Or(in.path, strings.TrimSuffix(s.path, filepath.Ext(s.path))+".dat")}
		if i == 0 && job.Data != nil {
			names = job.Data
		} else if in.path == "" && s.inline > 0 {
			names[0] = "*"
		}
		for _, name := range names {
			if err := f.add(job, name, in); err != nil {
				return err
			}
		}
		for len(sources) < len(f.data) {
			sources = append(sources, in)
		}
	}
	if s.inline > 0 && f.data[0].offset == 0 && job.Data == nil {
		return s.attempt(func() {
			fail(s.inline-1, "the data after BEGINDATA would not be loaded: add INFILE * as the first INFILE")
		})
	}
	for i, d := range f.data {
		in, after := sources[i], d.path
		if d.path == "-" {
			after = s.path
		}
		most := cmp.Or(job.DiscardMax, in.discardMax)
		d.bad, d.discardMax = f.output(outputPath(in.bad, after, ".bad"), ".bad"), limit(most, math.MaxInt64)
		if in.discard != "" || most != nil {
			d.discard = f.output(outputPath(in.discard, after, ".dsc"), ".dsc")
		}
	}
	f.charset = f.data[len(f.data)-1].charset
	return nil
}

// add finds the data files that one name stands for.
func (f *jobFiles) add(job *Job, name string, in input) error {
	s := f.script
	own := job.Locale.Get("NLS_CHARACTERSET")
	if name != "*" {
		own = cmp.Or(s.charset, own)
	}
	c, err := newCharset(cmp.Or(job.Encoding, own), s.bigEndian)
	if err != nil {
		return err
	}
	paths := []string{name}
	switch {
	case name == "*" && s.inline == 0:
		return s.attempt(func() { fail(in.at, "INFILE * needs BEGINDATA, with the data after it") })
	case name == "*":
		paths[0] = s.path
	case name != "-":
		paths[0] = findFile(name, ".dat", filepath.Dir(s.path))
		if _, err := os.Stat(paths[0]); err != nil {
			if matches, _ := filepath.Glob(paths[0]); matches != nil { // a faulty pattern is a missing file
				paths = matches
			}
		}
	}
	for _, path := range paths {
		d := &dataFile{path: path, stored: path, framing: in.framing, charset: c}
		if name == "*" {
			d.offset, d.linesBefore = int64(s.inline), int64(strings.Count(s.source[:s.inline], "\n"))
		}
		f.data = append(f.data, d)
		if err := d.measure(job.Stdin, s); err != nil {
			return &FileError{err}
		}
	}
	return nil
}

// measure finds the file's size. What can be read only once is copied, since a
// load may start again.
func (d *dataFile) measure(stdin io.Reader, s *script) error {
	source := stdin
	if d.path != "-" || stdin == nil {
		info, err := os.Stat(d.path)
		if err != nil {
			return err
		}
		d.size = info.Size()
		if info.Mode().IsRegular() {
			return nil
		}
		if d.offset > 0 && len(s.source) > maxScriptBytes {
			return fmt.Errorf("%s is a pipe with more than %d bytes: put its data in a file", d.path, maxScriptBytes)
		}
		source = strings.NewReader(s.source)
		if d.offset == 0 {
			file, err := os.Open(d.path)
			if err != nil {
				return err
			}
			defer file.Close()
			source = file
		}
	}
	copied, err := scratch.File("")
	if err != nil {
		return err
	}
	d.stored = copied.Name()
	d.size, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// readValue returns what a LOBFILE holds.
func readValue(path, charsetName string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%.200q is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c, _ := newCharset(cmp.Or(charsetName, "UTF8"), false) // the parser has tried the name
	var text io.Reader = file
	if c.encoding != nil {
		text = c.decoder().Reader(file)
	}
	value, err := io.ReadAll(io.LimitReader(text, format.MaxRecordBytes+1))
	if len(value) > format.MaxRecordBytes {
		return nil, fmt.Errorf("%s is longer than %d bytes", path, format.MaxRecordBytes)
	}
	return value, err
}

// output returns the bad or discard file at a path, or beside it if that is read.
func (f *jobFiles) output(path, extension string) *output {
	for f.isInput(path) {
		path += extension
	}
	if i := slices.IndexFunc(f.outputs, func(o *output) bool { return sameFile(o.path, path) }); i >= 0 {
		return f.outputs[i]
	}
	f.outputs = append(f.outputs, &output{path: path, isBad: extension == ".bad"})
	return f.outputs[len(f.outputs)-1]
}

func (f *jobFiles) openLog(job *Job) (err error) {
	path := outputPath(job.Log, f.script.path, ".log")
	for f.isInput(path) || slices.ContainsFunc(f.outputs, func(o *output) bool { return sameFile(o.path, path) }) {
		path += ".log"
	}
	f.log, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	return fileError(err)
}

// reset forgets what an earlier attempt wrote.
func (f *jobFiles) reset() {
	for _, o := range append(slices.Clip(f.outputs), &f.events) {
		o.clear()
	}
	for _, d := range f.data {
		d.discarded = 0
	}
}

// save writes the bad and discard files that have records.
func (f *jobFiles) save(result *Result) error {
	for _, o := range f.outputs {
		if o.file == nil && o.err == nil {
			continue
		}
		file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		if err == nil {
			err = errors.Join(o.copyTo(file), file.Close())
		}
		if err != nil {
			return &FileError{err}
		}
		if o.isBad {
			result.Bad = append(result.Bad, o.path)
		} else {
			result.Discard = append(result.Discard, o.path)
		}
	}
	return nil
}

func (f *jobFiles) close() {
	f.reset()
	for _, d := range f.data {
		if d.stored != d.path {
			scratch.Remove(d.stored)
		}
	}
	_ = f.log.Close() // it may be closed, or nil
}

// output gathers records in a temporary file until the load is settled.
type output struct {
	path   string
	isBad  bool
	file   *os.File
	buffer *bufio.Writer
	err    error
}

// add appends a record, after the heading if it is the first. It does nothing to
// a nil output, and leaves any error for copyTo.
func (o *output) add(heading, record []byte) {
	if o == nil || o.err != nil {
		return
	}
	if o.file == nil {
		if o.file, o.err = scratch.File(""); o.err != nil {
			return
		}
		o.buffer = bufio.NewWriter(o.file)
		_, _ = o.buffer.Write(heading)
	}
	_, o.err = o.buffer.Write(record)
}

func (o *output) copyTo(w io.Writer) error {
	if o.file == nil || o.err != nil {
		return o.err
	}
	if err := o.buffer.Flush(); err != nil {
		return err
	}
	_, err := io.Copy(w, io.NewSectionReader(o.file, 0, math.MaxInt64))
	return err
}

func (o *output) clear() {
	if o.file != nil {
		_ = o.file.Close()
		scratch.Remove(o.file.Name())
	}
	o.file, o.err = nil, nil
}
