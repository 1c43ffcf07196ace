//go:build !parquetgo && !excelize

package main

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"cartouche/format"
	"cartouche/format/geoparquet"
	"cartouche/format/xlsx"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

var formats = map[string]*format.Format{".parquet": &geoparquet.Format, ".xlsx": &xlsx.Format}

func read(path string, use func(*sdo.Batch)) error {
	source, err := formats[filepath.Ext(path)].Open(context.Background(), path, format.ReadOptions{})
	if err != nil {
		return err
	}
	defer source.Close()
	return source.Read(context.Background(), func(chunk *format.Chunk) error {
		use(chunk.Batch)
		return nil
	})
}

func write(out *os.File, batches []*sdo.Batch) error {
	w, err := formats[filepath.Ext(out.Name())].NewWriter(out, sdo.Schema{Fields: fields}, format.WriteOptions{})
	if err != nil {
		return err
	}
	if encoder, ok := w.(format.Encoder); ok { // as a query writes
		buffers := sync.Pool{New: func() any { return new([]byte) }}
		err = parallel.Ordered(context.Background(), parallel.Count(len(batches)), func(_, i int, yield func(*[]byte) error) (err error) {
			encoded := buffers.Get().(*[]byte)
			if *encoded, err = encoder.Encode((*encoded)[:0], batches[i]); err != nil {
				return err
			}
			return yield(encoded)
		}, func(encoded *[]byte) error {
			defer buffers.Put(encoded)
			return encoder.WriteEncoded(*encoded)
		})
		batches = nil
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		err = w.Write(batches[i])
	}
	if err != nil {
		return err
	}
	return w.Close()
}
