package main

import (
	"cartouche/format"
	"github.com/urfave/cli/v2"
)

// writeOptions returns how a query's result is to be written.
func (c *console) writeOptions(cx *cli.Context) (format.WriteOptions, error) {
	return format.WriteOptions{Encoding: cx.String("output-encoding"), Notices: c.notify}, nil
}
