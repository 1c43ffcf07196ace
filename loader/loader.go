// Package loader loads files into layers. A load is one transaction, and it
// accounts for every record: each is loaded, or goes to the bad file with its
// place and reason in the log.
package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/format/files"
	"cartouche/index"
	"cartouche/internal/intake"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/nls"
	"cartouche/sdo"
)

// Options say where records go.
type Options struct {
	Reading
	// Into is the one layer for all files. By default each file, or each layer
	// of a file, gives its name to a layer.
	Into string
	Mode layer.Mode
	// Upsert names a column. A record updates the feature that has its value
	// there, and is appended if none has.
	Upsert string
	// MaxErrors is how many rejections the load survives. If nil it is 50, but 0
	// for a replacement, so that a good layer is never swapped for a damaged one.
	MaxErrors *int64
	// Bad and Log are where rejected records and their reasons go. By default
	// they are named after the file, in the working folder.
	Bad, Log string
	// Sources are loaded after the files.
	Sources []Source
}

// Counts account for records: Read is Loaded + Rejected + Discarded.
type Counts struct {
	Read      int64 `json:"read"`
	Loaded    int64 `json:"loaded"`
	Rejected  int64 `json:"rejected"`
	Discarded int64 `json:"discarded"`
	*Upserted       // nil for any other load
}

// Upserted parts the loaded records of an upsert into those that matched a feature, and the rest.
type Upserted struct {
	Updated  int64 `json:"updated"`
	Appended int64 `json:"appended"`
}

// LayerCounts are the counts of one layer.
type LayerCounts struct {
	Name string `json:"name"`
	Counts
}

// Result is what a load did.
type Result struct {
	Counts
	Layers []LayerCounts `json:"layers"`
	// Rejects are the first few; the log has all.
	Rejects []Reject `json:"rejects,omitempty"`
	Bad     []string `json:"bad,omitempty"`
	Log     string   `json:"log,omitempty"`
}

// Load loads files, folders and patterns. If it fails, the store is as it was,
// and the result tells of any rejections so far.
func Load(ctx context.Context, store *layer.Store, paths []string, o Options) (result Result, err error) {
	if o.Upsert != "" {
		o.Mode, result.Upserted = layer.Append, &Upserted{}
	}
	var in inputs
	defer in.close()
	jobs, err := in.jobs(ctx, paths, o)
	if err != nil {
		return result, err
	}
	tx, err := store.Begin(ctx)
	if err != nil {
		return result, err
	}
	defer tx.Close()
	reject := func(one *input, r Reject) error {
		one.rejects = append(one.rejects, r)
		result.Rejected++
		if result.Rejected > o.maxErrors() {
			return nls.Errorf(nls.TooManyRejects, result.Rejected, o.maxErrors())
		}
		return nil
	}
	for i := 0; i < len(jobs) && err == nil; i++ {
		j := jobs[i]
		if err = j.run(ctx, tx, o, reject); err == nil && j.counts.Loaded == 0 && j.counts.Rejected > 0 {
			err = fmt.Errorf("every record for layer %s was rejected, so nothing was loaded", j.name)
		}
		if j.key != nil {
			j.counts.Upserted = &Upserted{Updated: j.key.updated, Appended: j.counts.Loaded - j.key.updated}
			result.Updated, result.Appended = result.Updated+j.counts.Updated, result.Appended+j.counts.Appended
		}
		result.Layers = append(result.Layers, LayerCounts{j.name, j.counts})
		result.Read, result.Loaded = result.Read+j.counts.Read, result.Loaded+j.counts.Loaded
	}
	if ctx.Err() == nil { // before the commit, so that no record is ever nowhere
		err = errors.Join(err, result.saveRejects(ctx, store, in.list, o))
	}
	if err != nil {
		return result, err
	}
	return result, tx.Commit(ctx)
}

func (o Options) maxErrors() int64 {
	switch {
	case o.MaxErrors != nil:
		return *o.MaxErrors
	case o.Mode == layer.Replace:
		return 0
	}
	return 50
}

// jobs opens the files and groups their layers by where they go.
func (in *inputs) jobs(ctx context.Context, paths []string, o Options) ([]*job, error) {
	if slices.Contains(paths, files.Stdin) && o.Into == "" {
		return nil, option.Errorf("standard input has no name: give the layer one with --layer")
	}
	o.Used, in.merged = Used{}, o.Into != ""
	if err := in.openAll(ctx, paths, o.Reading); err != nil {
		return nil, err
	}
	for _, source := range o.Sources {
		if err := in.adopt(source, o.Reading); err != nil {
			return nil, err
		}
	}
	if len(in.list) == 0 {
		return nil, fmt.Errorf("there is no layer in %s", strings.Join(paths, ", "))
	} else if err := o.Unused(); err != nil {
		return nil, err
	} else if o.Into == "" {
		return in.jobsByName(paths)
	}
	list := in.withoutAsides()
	for i, one := range list[1:] {
		if one.file != nil && one.file == list[i].file {
			return nil, option.Errorf("%w, or leave out --layer to load them all", severalLayers(one))
		}
	}
	return []*job{{name: o.Into, inputs: list}}, nil
}

// jobsByName makes a layer of each input, and of each partitioned data set.
func (in *inputs) jobsByName(arguments []string) (jobs []*job, _ error) {
	dataSets := map[string]*job{}
	for _, one := range in.list {
		name, dataSet := one.name, ""
		if one.partitions != nil {
			dataSet = dataSetOf(one.path, arguments)
		}
		if j := dataSets[dataSet]; j != nil {
			j.inputs = append(j.inputs, one)
			continue
		} else if dataSet != "" {
			name = files.Stem(dataSet)
		} else if one.isAside {
			name = sdo.UniqueName(name, func(name string) bool {
				return slices.ContainsFunc(in.list, func(other *input) bool { return other.name == name && !other.isAside })
			})
		}
		if i := slices.IndexFunc(jobs, func(j *job) bool { return j.name == name }); i >= 0 {
			return nil, option.Errorf("%s and %s would both be layer %s: load them apart, or together with --layer",
				jobs[i].inputs[0].label(), one.label(), name)
		}
		if one.isAside && one.options.NoGeometry {
			one.options.Notify("no column holds a geometry, so it is loaded as a plain table")
		}
		jobs = append(jobs, &job{name: name, inputs: []*input{one}})
		if dataSet != "" {
			dataSets[dataSet] = jobs[len(jobs)-1]
		}
	}
	return jobs, nil
}

func severalLayers(one *input) error {
	return option.Errorf("%s has the layers %s: pick one with --source-layer",
		one.path, strings.Join(one.file.Layers(), ", "))
}

func (j *job) run(ctx context.Context, tx *layer.Tx, o Options, reject rejecter) error {
	existing, err := tx.Layer(ctx, j.name)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	// An empty file is more often a failed download than an empty layer.
	guarded := o.Mode == layer.Replace && o.MaxErrors == nil && existing != nil && existing.Info().Size > 0
	if o.Mode != layer.Append {
		existing = nil
	}
	if o.Upsert != "" {
		j.key = &upsertKey{column: o.Upsert}
	}
	if err := j.settle(ctx, existing, o.Notices); err != nil {
		return err
	}
	if j.key != nil {
		if err := j.key.start(ctx, j.schema, existing); err != nil {
			return err
		}
	}
	produce := j.inGIDOrder(ctx, j.produce(ctx, reject))
	if j.key != nil && existing != nil {
		return j.upsert(ctx, tx, produce)
	}
	if _, err = tx.Load(ctx, j.name, j.schema, o.Mode, produce); err == nil && guarded && j.counts.Read == 0 {
		return option.Errorf("%s has no records, so layer %s was not replaced: to empty it, add --errors 0",
			j.inputs[0].label(), j.name)
	}
	return err
}

// Open makes a layer of a file, for querying with no store. A record that a load
// would reject is an error. Close the layer when done.
func Open(ctx context.Context, path string, r Reading) (*index.Packed, error) {
	var in inputs
	defer in.close()
	j, err := in.only(ctx, path, r)
	if err != nil {
		return nil, err
	}
	return index.NewPacked(ctx, j.name, j.schema, j.strictly(ctx))
}

// Stream is Open for a layer that is read only as its query runs, so that a bad
// record may come after some of the result. Call done to close the file.
func Stream(ctx context.Context, path string, r Reading) (l sdo.Source, done func(), err error) {
	var in inputs
	j, err := in.only(ctx, path, r)
	if err == nil {
		l, err = intake.Produced(j.name, j.schema, j.strictly(ctx))
	}
	if err != nil {
		in.close()
		return nil, nil, err
	}
	return l, in.close, nil
}

// only opens the one layer of a file.
func (in *inputs) only(ctx context.Context, path string, r Reading) (*job, error) {
	in.partitions = partitionTypes([]string{path})
	if err := in.open(ctx, path, r, false); err != nil {
		return nil, err
	} else if err := in.checkAsides(); err != nil {
		return nil, err
	}
	list := in.withoutAsides()
	if len(list) == 0 {
		return nil, fmt.Errorf("there is no layer in %s", path)
	} else if len(list) > 1 {
		return nil, severalLayers(list[0])
	}
	j := &job{name: list[0].name, inputs: list}
	return j, j.settle(ctx, nil, r.Notices)
}

// strictly produces the job's records, and fails on one that a load would reject.
func (j *job) strictly(ctx context.Context) layer.Producer {
	return j.inGIDOrder(ctx, j.produce(ctx, func(_ *input, r Reject) error {
		return fmt.Errorf("%s, %s %d: %w; mend it, or use `cartouche load`, which sets bad records aside",
			r.File, r.Unit, r.Place, r.cause)
	}))
}
