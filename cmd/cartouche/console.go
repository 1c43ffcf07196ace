package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"cartouche"
	"cartouche/internal/progress"
	"cartouche/layer"
	"cartouche/link/federation"
	"cartouche/nls"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

// console is what a command has of the world: its streams, locale and store.
type console struct {
	stdin  io.Reader
	stdout *output
	stderr io.Writer
	locale *nls.Locale
	store  *layer.Store
	links  *federation.Federation
	cache  string // the folder for packs, unless it is the usual one
	memory int64  // each query's budget, or 0

	lastNotice atomic.Value

	mu      sync.Mutex
	started time.Time
	step    string
	bar     *progressbar.ProgressBar
	// quiet says that results have reached the terminal, where a bar would garble them.
	quiet bool
}

// output is standard output.
type output struct {
	io.Writer
	console  *console
	terminal bool
	failed   bool
}

func (o *output) Write(p []byte) (int, error) {
	if o.terminal {
		o.console.mu.Lock()
		defer o.console.mu.Unlock()
		o.console.clearBar()
		o.console.quiet = true
	}
	n, err := o.Writer.Write(p)
	o.failed = o.failed || err != nil
	return n, err
}

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	c := &console{stdin: stdin, stderr: stderr, locale: nls.Default(), started: time.Now()}
	c.stdout = &output{Writer: stdout, console: c, terminal: isTerminal(stdout)}
	return c
}

// start applies the global flags, and settles the locale.
func (c *console) start(cx *cli.Context) error {
	locale, err := c.locale.WithEnvironment(os.Getenv)
	if err == nil {
		locale, err = locale.With(nls.FromFlag, cx.StringSlice("nls")...)
	}
	if err != nil {
		return err
	}
	c.locale = locale
	if c.memory, err = parseMemory(os.Getenv("CARTOUCHE_MEMORY")); err != nil {
		return err
	}
	store, err := c.config().Open(cmp.Or(cx.String("db"), "cartouche.db"))
	if err != nil {
		return err
	}
	c.store = store.Unwrap()
	c.links = federation.New(c.store, layer.Options{Cache: c.cache, Notify: c.notify})
	defaults, err := c.storeDefaults(cx)
	if err != nil {
		return err
	}
	if locale, err = locale.With(nls.FromStore, defaults...); err != nil {
		return fmt.Errorf("%w; mend it with `cartouche nls set`", err)
	}
	c.locale = locale
	return nil
}

// parseMemory reads a size such as 512MB or 1.5G, and gives 0 for none.
func parseMemory(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	upper := strings.ToUpper(text)
	number := strings.TrimRight(upper, " MGTIB")
	size, err := strconv.ParseFloat(number, 64)
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(upper[len(number):]), "B"), "I")
	size *= map[string]float64{"M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[unit]
	if err != nil || !(size >= 1<<20 && size < 1<<60) {
		return 0, fmt.Errorf("CARTOUCHE_MEMORY is %.40q: give a size of at least 1MB, such as 512MB or 4GB", text)
	}
	return int64(size), nil
}

func (c *console) config() cartouche.Config {
	return cartouche.Config{Cache: c.cache, Memory: c.memory, NLS: c.locale, Notify: c.notice}
}

// api returns the store as Go programs have it.
func (c *console) api() *cartouche.Store { return c.config().Wrap(c.store) }

func (c *console) close() {
	c.mu.Lock()
	c.clearBar()
	c.mu.Unlock()
	if c.links != nil {
		c.links.Close()
		c.store.Close()
	}
}

// notify writes a message to standard error, unless it has just done so.
func (c *console) notify(message string) {
	if c.lastNotice.Swap(message) != message {
		c.say("cartouche: " + message)
	}
}

// notice is notify for a message that may be translated.
func (c *console) notice(notice error) { c.notify(c.locale.ErrorText(notice)) }

// say writes a line to standard error. Text from a file cannot steer the terminal.
func (c *console) say(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clearBar()
	fmt.Fprintln(c.stderr, harmless(line))
}

func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	if c.stdout.terminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

// withProgress shows a bar on a terminal, once the work has proved long.
func (c *console) withProgress(ctx context.Context) context.Context {
	if !isTerminal(c.stderr) {
		return ctx
	}
	const steps = 1000
	return progress.With(ctx, func(step string, done float64) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.quiet || time.Since(c.started) < 300*time.Millisecond {
			return
		}
		if c.bar == nil || step != c.step {
			c.clearBar()
			c.step, c.bar = step, progressbar.NewOptions(steps, progressbar.OptionSetWriter(c.stderr), progressbar.OptionSetDescription(harmless(step)),
				progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionSetWidth(24))
		}
		_ = c.bar.Set(min(int(done*steps), steps-1))
	})
}

func (c *console) clearBar() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}
