package web

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"cartouche/layer"
)

func TestAFailingLoopIsRestartedQuietly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var log strings.Builder
		runs := 0
		loop{"test", func(context.Context, *layer.Store, *slog.Logger) error {
			runs++
			if runs == 1 {
				panic("first")
			}
			return errors.New("later")
		}}.keep(ctx, nil, slog.New(slog.NewTextHandler(&log, nil)))
		if lines := strings.Count(log.String(), "\n"); runs < 100 || runs > 140 || lines != 6 || !strings.Contains(log.String(), "stack=") {
			t.Errorf("%d runs in an hour, and %d lines: %s", runs, lines, &log)
		}
	})
}
