package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
)

// Problem is a service's answer that is no success.
type Problem struct {
	// Link is the link's name, or its address.
	Link   string
	Status int
	Detail string
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s answered %d %s: %s", p.Link, p.Status, http.StatusText(p.Status), p.Detail)
}

// Do sends a request to a service, with the link's token. The path starts with
// a slash, is escaped, and may have a query. The body may be nil; headers are
// names and values in turn. Any status but 2xx is a *Problem, and no redirect is
// followed. Only ctx limits the time. Close the response's body.
func (l Link) Do(ctx context.Context, method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	if !l.IsService() {
		return nil, fmt.Errorf("%s is not a service", l)
	}
	if !strings.HasPrefix(path, "/") { // or it could continue the host's name
		return nil, fmt.Errorf("the path %q does not start with a slash", path)
	}
	token, err := l.token()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, l.Address+path, body)
	if err != nil {
		return nil, err
	}
	if file, ok := body.(*os.File); ok { // so that a service can refuse a large one at once
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			at, _ := file.Seek(0, io.SeekCurrent)
			request.ContentLength = info.Size() - at
		}
	}
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// What a server says back may repeat the request.
	discreet := func(text string) string {
		if token == "" {
			return text
		}
		return strings.ReplaceAll(text, token, "[token]")
	}
	response, err := http.DefaultTransport.RoundTrip(request) // a transport follows no redirect
	if err != nil {
		if text := discreet(err.Error()); text != err.Error() {
			err = errors.New(text)
		}
		return nil, fmt.Errorf("cannot reach %s: %w", l.Address, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	var problem struct{ Detail string }
	switch err := json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&problem); {
	case response.StatusCode/100 == 3:
		problem.Detail = "a link follows no redirect, so give it the service's own address"
	case response.StatusCode == http.StatusUnauthorized && token == "":
		problem.Detail = "you have no token for this address: give one with `cartouche link add NAME " + l.Address +
			" --secret-stdin`"
	case err != nil || problem.Detail == "":
		problem.Detail = "the answer is not that of a Cartouche service"
	}
	return nil, &Problem{l.String(), response.StatusCode, discreet(problem.Detail)}
}

// token returns the token, if it may be sent to the address.
func (l Link) token() (string, error) {
	s, err := l.secrets()
	if err != nil || s.Password == "" {
		return "", err
	}
	if strings.ContainsFunc(s.Password, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token is one word of ASCII, as `cartouche token issue` prints it")
	}
	u, err := url.Parse(l.Address)
	if err != nil {
		return "", err
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme != "https" && !s.AllowHTTP && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return "", fmt.Errorf("anyone on the way to %s could read the token: use https, or add the link with --allow-http",
			l.Address)
	}
	return s.Password, nil
}
