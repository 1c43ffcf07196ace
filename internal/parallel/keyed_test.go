package parallel

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachKeyHasOneWorkerForAsLongAsItIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		lives := map[rune]string{}
		start, lists := time.Now(), []string{"a", "ab", "b", "ab"}
		err := PerKey(t.Context(), time.Second, func() (Workload[rune], error) {
			if len(lists) == 0 {
				return nil, io.EOF
			}
			wanted := Workload[rune]{}
			for _, key := range lists[0] {
				wanted[key] = func(ctx context.Context) {
					began := time.Since(start)
					<-ctx.Done()
					mu.Lock()
					defer mu.Unlock()
					lives[key] = strings.TrimSpace(lives[key] + " " + began.String() + "-" + time.Since(start).String())
				}
			}
			lists = lists[1:]
			return wanted, nil
		})
		if err != io.EOF || lives['a'] != "0s-2s 3s-4s" || lives['b'] != "1s-4s" {
			t.Errorf("%v: %q", err, lives)
		}
	})
}
