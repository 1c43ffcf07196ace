package cartridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/web/internal/httpx"
)

// Limits on what a program is given, and on what is kept of its header and its errors.
const (
	maxInput  = 32 << 20
	maxHeader = 64 << 10
	maxErrors = 4 << 10
)

// programs runs CGI/1.1 (RFC 3875). The handler of net/http/cgi would do, but it
// can neither stop a program nor tell that one failed.
type programs struct {
	folder
	limit time.Duration
}

// CGI returns a handler that runs a folder's programs below CGIPath, each for at
// most limit, or DefaultLimit if that is 0. They see none of the service's
// environment but PATH, and none of the client's credentials.
func CGI(dir string, limit time.Duration) (http.Handler, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return httpx.Handler(programs{f, cmp.Or(limit, DefaultLimit)}.serve), nil
}

func (p programs) serve(w http.ResponseWriter, r *http.Request) error {
	rest, ok := strings.CutPrefix(r.URL.Path, CGIPath)
	name, _, _ := strings.Cut(rest, "/")
	if !ok || strings.ContainsRune(rest, 0) {
		return errNotFound()
	}
	may := httpx.MayWrite
	if isRead(r) {
		may = httpx.MayRead
	}
	if err := may(r, right(CGIPath, name)); err != nil {
		return err
	}
	top, place, info, ok := p.find(name)
	if !ok || !info.Mode().IsRegular() {
		return errNotFound()
	}
	path, err := exec.LookPath(filepath.Join(top, place))
	if err != nil {
		return errNotFound()
	}
	input, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxInput))
	if err != nil {
		return httpx.BadRequest(err)
	}
	done, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer done()
	ctx, cancel := context.WithTimeout(r.Context(), p.limit)
	defer cancel()
	var complaints capped
	cmd := exec.Command(path)
	cmd.Dir, cmd.Env = top, environment(r, name, rest[len(name):], len(input))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	if err := run(ctx, cmd, func(output io.Reader) error { return relay(w, output) }); err != nil {
		return fmt.Errorf("CGI program %s: %w; its standard error: %q", name, cmp.Or(ctx.Err(), err), complaints)
	}
	return nil
}

// run passes a program's output to read. When it returns, or ctx ends, neither
// the program nor anything that it started is left running.
func run(ctx context.Context, cmd *exec.Cmd, read func(io.Reader) error) error {
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.WaitDelay = 100 * time.Millisecond
	kill, err := startGroup(cmd)
	if err != nil {
		return err
	}
	defer kill()
	defer context.AfterFunc(ctx, func() { kill(); output.Close() })()
	if err = read(output); err != nil {
		kill()
	}
	if failure := cmd.Wait(); failure != exec.ErrWaitDelay {
		err = cmp.Or(err, failure)
	}
	return err
}

// environment returns the meta-variables. Request headers pass by name only, so
// that no credential does, whatever a proxy may call it.
func environment(r *http.Request, name, pathInfo string, length int) []string {
	base, _ := url.Parse(httpx.BaseURL(r))
	if base == nil {
		base = new(url.URL)
	}
	port, https := "80", ""
	if base.Scheme == "https" {
		port, https = "443", "on"
	}
	query := slices.DeleteFunc(strings.Split(r.URL.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return key == httpx.TokenParameter
	})
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	env := []string{"GATEWAY_INTERFACE=CGI/1.1", "SERVER_SOFTWARE=Cartouche", "SERVER_PROTOCOL=" + r.Proto,
		"SERVER_NAME=" + base.Hostname(), "SERVER_PORT=" + cmp.Or(base.Port(), port), "HTTP_HOST=" + base.Host,
		"REQUEST_METHOD=" + r.Method, "SCRIPT_NAME=" + base.Path + CGIPath + name, "PATH_INFO=" + pathInfo,
		"QUERY_STRING=" + strings.Join(query, "&"), "REMOTE_ADDR=" + client}
	add := func(variable, value string) {
		if value != "" {
			env = append(env, variable+"="+value)
		}
	}
	add("PATH", os.Getenv("PATH"))
	add("HTTPS", https)
	add("REMOTE_USER", httpx.From(r).Token)
	add("CONTENT_TYPE", r.Header.Get("Content-Type"))
	if length > 0 {
		add("CONTENT_LENGTH", strconv.Itoa(length))
	}
	for _, header := range [...]string{"Accept", "Accept-Language", "If-Modified-Since", "If-None-Match",
		"Range", "User-Agent"} {
		add("HTTP_"+strings.ToUpper(strings.ReplaceAll(header, "-", "_")), strings.Join(r.Header.Values(header), ", "))
	}
	return env
}

// relay answers with a program's output.
func relay(w http.ResponseWriter, output io.Reader) error {
	head := bufio.NewReader(io.LimitReader(output, maxHeader))
	fields, err := textproto.NewReader(head).ReadMIMEHeader()
	if err != nil {
		return fmt.Errorf("reading its header: %w", err)
	}
	status := http.StatusOK
	switch code, _, _ := strings.Cut(fields.Get("Status"), " "); {
	case code != "":
		status, _ = strconv.Atoi(code)
		if status < 200 || status > 599 {
			return fmt.Errorf("its status is %q", code)
		}
	case fields.Get("Location") != "":
		status = http.StatusFound
	case fields.Get("Content-Type") == "":
		return fmt.Errorf("its header has no Content-Type, Location or Status")
	}
	h := w.Header()
	setPageHeaders(h)
	for name, values := range fields {
		// Without a length, a body that stops short can be told from a whole one.
		if name != "Status" && name != "Content-Length" && name != "Transfer-Encoding" && name != "Connection" {
			h[name] = values
		}
	}
	w.WriteHeader(status)
	_, err = io.Copy(w, io.MultiReader(head, output))
	return err
}

// capped keeps the start of what is written to it.
type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), maxErrors-len(*c))]...)
	return len(p), nil
}
