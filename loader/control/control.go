// Package control runs SQL*Loader control files, so that load jobs written for
// Oracle fill Cartouche's layers unchanged.
//
// A load is one transaction. Records are cut and converted on all cores, and
// each is accounted for: loaded, rejected to the bad file, or discarded.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cartouche/format"
	"cartouche/layer"
	"cartouche/nls"
)

// Job is one run of a control file.
type Job struct {
	// Parameters beat those of the control file.
	Parameters
	// Append or Replace takes the place of every table's mode.
	Append, Replace bool
	// CRS says what the coordinates are, or is "none". It beats SDO_SRID.
	CRS string
	// X and Y, or WKT, name the fields of the geometry where their names do not.
	X, Y, WKT  string
	NoGeometry bool
	// Encoding beats CHARACTERSET.
	Encoding string
	// Locale rules dates, numbers and the default character set. Nil is the default.
	Locale *nls.Locale
	// Stdin is the data file "-".
	Stdin io.Reader
	format.Notices
}

// Result is what a load did. Loaded counts rows, and the others logical records.
type Result struct {
	Skipped   int64 `json:"skipped"`
	Read      int64 `json:"read"`
	Loaded    int64 `json:"loaded"`
	Rejected  int64 `json:"rejected"`
	Discarded int64 `json:"discarded"`
	// Discontinued says why the load stopped short, if it did.
	Discontinued string        `json:"discontinued,omitempty"`
	Tables       []TableResult `json:"tables"`
	// Rejects are the first few; the log has all.
	Rejects []Reject `json:"rejects,omitempty"`
	Bad     []string `json:"bad,omitempty"`
	Discard []string `json:"discard,omitempty"`
	Log     string   `json:"log,omitempty"`
	// Silent says that SILENT asks for no feedback.
	Silent bool `json:"-"`
}

// TableResult counts the rows that one table got.
type TableResult struct {
	Name   string `json:"name"`
	Layer  string `json:"layer"`
	Loaded int64  `json:"loaded"`
}

// Reject is a record that went to the bad file.
type Reject struct {
	File string `json:"file"`
	// Record is its RECNUM, and Line its first physical record in the file.
	Record int64  `json:"record"`
	Line   int64  `json:"line"`
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
}

func (r Reject) String() string {
	if r.Column == "" {
		return fmt.Sprintf("%s, line %d: %s", r.File, r.Line, r.Reason)
	}
	return fmt.Sprintf("%s, line %d, column %s: %s", r.File, r.Line, r.Column, r.Reason)
}

// FileError is a failure to open, read or write one of a job's files, for which
// SQL*Loader exits with 3.
type FileError struct{ Err error }

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

func fileError(err error) error {
	if err == nil {
		return nil
	}
	return &FileError{err}
}

var errAgain = errors.New("the load has learned of a wider type")

// Load runs a job. If it fails, the store is as it was, and the result tells of
// the records read so far. Passing a limit on errors is no failure, unless the
// job would replace rows.
func Load(ctx context.Context, store *layer.Store, job Job) (Result, error) {
	if job.Control == "" {
		return Result{}, errors.New("no control file is named: give one as control=FILE")
	}
	if (job.X == "") != (job.Y == "") {
		return Result{}, errors.New("a point needs both --x and --y")
	}
	job.Locale = cmp.Or(job.Locale, nls.Default())
	path := findFile(job.Control, ".ctl", "")
	source, err := readHead(path)
	if err != nil {
		return Result{}, err
	}
	s, err := parse(path, source, job.Locale)
	if len(source) > maxScriptBytes && (err != nil || s.inline == 0 || s.inline == len(source)) {
		return Result{}, errors.Join(err,
			fmt.Errorf("%s has no BEGINDATA in its first %d bytes, which is the limit", path, maxScriptBytes))
	}
	given := job.Parameters
	job.Parameters = given.over(s.options)
	files := &jobFiles{script: s, store: store}
	defer files.close()
	if err == nil {
		err = files.find(&job, given)
	}
	if failure := files.openLog(&job); failure != nil {
		return Result{}, cmp.Or(err, failure)
	}
	r := &run{plan: &plan{script: s, job: &job}, files: files}
	lessons, now := newLessons(), time.Now()
	for again := err == nil; again; again = errors.Is(err, errAgain) {
		r = &run{files: files, plan: &plan{script: s, job: &job, locale: job.Locale, now: now.Truncate(time.Second),
			charset: files.charset, lessons: lessons}}
		err = r.load(ctx, store)
	}
	if err != nil {
		for _, t := range r.targets {
			t.tally[loaded] = 0
		}
	} else {
		for _, notice := range r.notices {
			job.Notify(notice)
		}
	}
	for _, t := range r.targets {
		r.Tables, r.Loaded = append(r.Tables, TableResult{t.table, t.layer, t.tally[loaded]}), r.Loaded+t.tally[loaded]
	}
	r.Log, r.Silent = files.log.Name(), job.silences("feedback")
	if failure := r.writeLog(now, err); failure != nil {
		job.Notify(fmt.Sprintf("the log is not whole: %v", failure))
	}
	return r.Result, err
}
