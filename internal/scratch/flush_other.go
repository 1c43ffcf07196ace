//go:build !linux

package scratch

import "os"

func startFlush(*os.File, int64, int64) {}

func uncache(string) {}
