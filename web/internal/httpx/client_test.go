package httpx

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// network is a response writer whose client reads only when the test does.
type network struct {
	http.ResponseWriter
	*io.PipeReader
	pipe *io.PipeWriter
}

func (n network) Write(p []byte) (int, error) { return n.pipe.Write(p) }

func (n network) SetWriteDeadline(time.Time) error {
	return n.pipe.CloseWithError(os.ErrDeadlineExceeded)
}

// serve runs a handler in the background. The network ends with the handler's error, or Finish's.
func serve(limits *Limits, body io.Reader, handle func(*Client, *http.Request) error) (network, <-chan error) {
	n, c, ended := network{ResponseWriter: httptest.NewRecorder()}, new(Client), make(chan error, 1)
	n.PipeReader, n.pipe = io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	c.Start(ctx, cancel, n, limits)
	r := With(httptest.NewRequestWithContext(ctx, "POST", "/", body), &Exchange{Client: c})
	r.Body = c.SpoolBody(r.Body)
	go func() {
		err := handle(c, r)
		err = cmp.Or(c.Finish(), err)
		n.pipe.CloseWithError(err)
		ended <- err
	}()
	synctest.Wait()
	return n, ended
}

// heavy writes bytes in its turn, in pieces of all sizes.
func heavy(result []byte) func(*Client, *http.Request) error {
	return func(c *Client, r *http.Request) error {
		done, err := Heavy(r)
		if err != nil {
			return err
		}
		defer done()
		for rest, random := result, rand.New(rand.NewPCG(1, 2)); len(rest) > 0 && err == nil; {
			n := min(len(rest), random.IntN(1<<random.IntN(21)))
			_, err = c.Write(rest[:n])
			rest = rest[n:]
		}
		return err
	}
}

func noise(size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	return bytes
}

// withNoMemory has the spools go to disk, as when other clients hold all their memory.
func withNoMemory(l *Limits) *Limits {
	l.inMemory.Store(spoolMemory)
	return l
}

func checkAllIsFree(t *testing.T, l *Limits, inMemory int64) {
	t.Helper()
	synctest.Wait()
	if l.Running() != 0 || l.Paused() != 0 || l.Spooled() != inMemory {
		t.Errorf("%d turns, %d pauses and %d bytes are left", l.Running(), l.Paused(), l.Spooled()-inMemory)
	}
}

func TestAStalledReaderHoldsNoTurnAndLaterGetsEveryByte(t *testing.T) {
	result, folder := noise(5<<20), t.TempDir()
	for _, c := range []struct {
		name, folder string
		memory, disk int64
		paused       int64
	}{
		{"in memory", folder, spoolMemory, 1 << 30, 0},
		{"in memory and then on disk", folder, 1 << 20, 1 << 30, 0},
		{"too far behind", folder, 0, 8 << 20, 1},
		{"with no disk", filepath.Join(folder, "absent"), 0, 1 << 30, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("TMPDIR", c.folder)
			t.Setenv("TMP", c.folder)
			synctest.Test(t, func(t *testing.T) {
				limits := NewLimits(1, c.disk)
				limits.inMemory.Store(spoolMemory - c.memory)
				client, _ := serve(limits, nil, heavy(result))
				if limits.Running() != 0 || limits.Paused() != c.paused {
					t.Errorf("%d run, and %d are paused", limits.Running(), limits.Paused())
				}
				if got, err := io.ReadAll(client); err != nil || !bytes.Equal(got, result) {
					t.Errorf("got %d bytes, which are not those written: %v", len(got), err)
				}
				checkAllIsFree(t, limits, spoolMemory-c.memory)
			})
		})
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%s is left", left[0].Name())
	}
}

func TestTheMostSilentClientMakesRoom(t *testing.T) {
	for name, c := range map[string]struct{ room, size int }{
		"for a paused query": {MaxPaused, 4 << 20},
		"on disk":            {8, 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limits, result := withNoMemory(NewLimits(1, 8<<20)), noise(c.size)
				var clients []network
				var endings []<-chan error
				for i := range c.room + 1 {
					time.Sleep(time.Second)
					if i == c.room { // the first is slow, but alive
						_, _ = io.CopyN(io.Discard, clients[0], smallPiece)
						synctest.Wait()
					}
					client, ended := serve(limits, nil, heavy(result))
					clients, endings = append(clients, client), append(endings, ended)
				}
				if limits.disk.total() > 8<<20 || limits.Paused() > MaxPaused {
					t.Errorf("%d bytes are on disk, and %d are paused", limits.disk.total(), limits.Paused())
				}
				for i, client := range clients {
					_, _ = io.Copy(io.Discard, client)
					if err := <-endings[i]; (err == ErrCutOff) != (i == 1) || err != nil && i != 1 {
						t.Errorf("client %d: %v", i, err)
					}
				}
				checkAllIsFree(t, limits, spoolMemory)
			})
		})
	}
}

func TestABodyTakesATurnOnlyOnceItHasArrived(t *testing.T) {
	for _, size := range []int{10, largeBody + 1} {
		synctest.Test(t, func(t *testing.T) {
			limits, sent := withNoMemory(NewLimits(1, 1<<30)), noise(size)
			body, sender := io.Pipe()
			_, ended := serve(limits, body, func(_ *Client, r *http.Request) error {
				done, err := Heavy(r)
				if err != nil {
					return err
				}
				got, err := Body(r)
				done()
				if !bytes.Equal(got, sent) || (limits.Running() == 1) != (size > largeBody) {
					t.Errorf("read %d bytes of %d, and has %d turns", len(got), size, limits.Running())
				}
				return err
			})
			_, _ = sender.Write(sent)
			synctest.Wait()
			if limits.Running() != 0 {
				t.Error("a turn waits for the end of a body")
			}
			sender.Close()
			if err := <-ended; err != nil {
				t.Error(err)
			}
			checkAllIsFree(t, limits, spoolMemory)
		})
	}
}

func TestHeldMemoryIsTakenOnlyFromThoseLongSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := NewLimits(1, 0)
		hold := func(c *Client, _ *http.Request) error {
			c.Hold(heldMemory/2 + 1)
			_, err := c.Write([]byte("frame"))
			return err
		}
		_, first := serve(limits, nil, hold)
		time.Sleep(heldGrace / 2)
		second, _ := serve(limits, nil, hold)
		if len(first) > 0 {
			t.Error("a client was cut off within its grace")
		}
		time.Sleep(heldGrace / 2)
		third, _ := serve(limits, nil, hold)
		if err := <-first; err != ErrCutOff {
			t.Errorf("the silent one: %v", err)
		}
		for _, client := range []network{second, third} {
			if got, err := io.ReadAll(client); string(got) != "frame" {
				t.Errorf("%q: %v", got, err)
			}
		}
	})
}
