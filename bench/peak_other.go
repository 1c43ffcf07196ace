//go:build !linux

package main

import "os"

// Memory is measured on Linux only.

func forgetPeak() {}

func peakOf(*os.ProcessState) int64 { return 0 }
