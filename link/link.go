// Package link names other stores: a PostgreSQL database, an embedded file or a
// Cartouche service. Links are rows of the table cartouche_links.
//
// A password or token never enters that table, a message or an error. It is kept
// in a file that is private to the user, under the address that it was given
// for, so whoever can edit the table cannot send it anywhere else. Likewise, what
// the environment holds for PostgreSQL goes only to addresses that the user gave.
package link

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"cartouche/layer"

	"github.com/jackc/pgx/v5/pgconn"
)

// Kind is what a link leads to.
type Kind string

// The kinds of link.
const (
	File     Kind = "file"
	Postgres Kind = "postgres"
	Service  Kind = "service"
)

// Link is the way to another store. Printing or marshalling it shows no secret.
type Link struct {
	// Name is empty for a bare address.
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Address is an absolute path, or a URL without its secrets.
	Address string `json:"address"`
	// id tells the secrets of links to one address apart.
	id string
	// secret gives nothing away to fmt, as a function. It is nil if there is none.
	secret func() (secret, error)
}

// Parse reads a path, a postgres:// URL or the http(s):// URL of a service. A
// password or token in the URL is taken out of the address and used with it.
func Parse(location string) (Link, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return parsePath(location)
	}
	var l Link
	switch scheme = strings.ToLower(scheme); scheme {
	case "postgres", "postgresql":
		l.Kind = Postgres
	case "http", "https":
		l.Kind = Service
	default:
		return l, errAddress
	}
	address, s, err := splitURL(l.Kind, rest)
	if err != nil {
		return Link{}, err
	}
	l.Address = scheme + "://" + address
	if l.Kind == Service {
		if u, err := url.Parse(l.Address); err != nil || u.Hostname() == "" || u.RawQuery != "" {
			return Link{},
				errors.New("a service's address is like https://host:port/path, with no parameter but access_token")
		}
		l.Address = strings.TrimRight(l.Address, "/")
	}
	return l.with(s), nil
}

// No error about an address quotes it: what cannot be parsed may hold a secret anywhere.
var (
	errAddress = errors.New("a link leads to a file's path, to postgres://user@host/database or to https://host")
	errEscapes = errors.New("the URL is malformed: in a password or parameter, write @ as %40, / as %2F, ? as %3F, " +
		"# as %23, & as %26 and % as %25")
)

func parsePath(path string) (Link, error) {
	if _, err := os.Stat(path); err != nil {
		_, afterColon, _ := strings.Cut(path[len(filepath.VolumeName(path)):], ":")
		if path == "" || strings.Contains(afterColon, "@") || strings.HasPrefix(path, "PG:") ||
			strings.Contains(path, "dbname=") || strings.Contains(path, "password=") || strings.Contains(path, "token=") {
			return Link{}, errAddress
		}
	}
	absolute, err := filepath.Abs(path)
	return Link{Kind: File, Address: absolute}, err
}

// splitURL takes the secrets out of what follows a URL's scheme. Package url
// does not know PostgreSQL's lists of hosts, and takes more for a host than is safe.
func splitURL(kind Kind, rest string) (address string, s secret, err error) {
	end := strings.IndexAny(rest+"/", "/?")
	if strings.Contains(rest, "#") || strings.Contains(rest[end:], "@") {
		return "", s, errEscapes
	}
	unescape := func(text string) string {
		text, failure := url.PathUnescape(text)
		if failure != nil {
			err = errEscapes
		}
		return text
	}
	if at := strings.LastIndexByte(rest[:end], '@'); at >= 0 {
		user, password, both := strings.Cut(rest[:at], ":")
		if kind == Service && !both {
			password = user
		}
		s.Password, rest = unescape(password), rest[at+1:]
		if kind == Postgres && user != "" {
			address = user + "@"
		}
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, _, _ := strings.Cut(rest, "/")
	for host := range strings.SplitSeq(hosts, ",") {
		if _, port, _ := strings.Cut(host[strings.LastIndexByte(host, ']')+1:], ":"); strings.Trim(port,
			"0123456789") != "" {
			return "", s, errors.New("the URL's port is not a number; a password goes before an @")
		}
	}
	address += rest
	separator, service, host := "?", false, hosts != ""
	for pair := range strings.SplitSeq(query, "&") {
		key, value, ok := strings.Cut(pair, "=")
		switch key = strings.ToLower(strings.TrimSpace(unescape(key))); {
		case pair == "":
		case !ok:
			err = errEscapes
		case key == "password" || key == "access_token":
			s.Password = unescape(value)
		case key == "sslpassword":
			s.KeyPassword = unescape(value)
		default:
			service = service || key == "service"
			host = host || key == "host" || key == "hostaddr" || key == "port"
			address, separator = address+separator+pair, "&"
		}
	}
	if service && host { // the service's password would go to the other host
		err = errors.New("a link names either a PostgreSQL service or a host, not both")
	}
	return address, s, err
}

// WithSecret returns the link with a password or token. A token is sent over
// plain HTTP beyond this machine only if allowHTTP is set. An empty secret keeps
// the one from the URL.
func (l Link) WithSecret(password string, allowHTTP bool) (Link, error) {
	s, err := l.secrets()
	if password != "" {
		s.Password = password
	}
	if l.Kind == File && s.Password != "" {
		return l, errors.New("a file takes no password")
	}
	s.AllowHTTP = allowHTTP
	return l.with(s), err
}

func (l Link) with(s secret) Link {
	if s.given() {
		l.secret = func() (secret, error) { return s, nil }
	}
	return l
}

func (l Link) secrets() (secret, error) {
	if l.secret == nil {
		return secret{}, nil
	}
	return l.secret()
}

// HasSecret reports whether this user has a password or token for the link.
func (l Link) HasSecret() bool {
	s, _ := l.secrets()
	return s.given()
}

// IsService reports whether the link is used with Do, and not with Open.
func (l Link) IsService() bool { return l.Kind == Service }

// String is the link's name, or else its address.
func (l Link) String() string {
	if l.Name != "" {
		return l.Name
	}
	return l.Address
}

// Open returns the store in the link's file or database, as layer.Open does.
func (l Link) Open(options layer.Options) (*layer.Store, error) {
	if l.IsService() {
		return nil, fmt.Errorf("%s is a service, and this needs a link to a database or a file", l)
	}
	location, err := l.location()
	if err != nil {
		return nil, err
	}
	store, err := layer.Open(location, options)
	return store, l.discreet(err)
}

// isVouched reports whether the address is the user's own, and not only the catalogue's.
func (l Link) isVouched() bool {
	s, _ := l.secrets()
	return l.Name == "" || s.Vouched || s.given()
}

// location is the address with its secrets, or with settings that withhold
// PGPASSWORD, the password file and the client's certificate.
func (l Link) location() (string, error) {
	s, err := l.secrets()
	var settings []string
	for _, pair := range [...][2]string{{"password", s.Password}, {"sslpassword", s.KeyPassword}} {
		if pair[1] != "" {
			settings = append(settings, pair[0]+"="+strings.ReplaceAll(url.QueryEscape(pair[1]), "+", "%20"))
		}
	}
	if l.Kind == Postgres && !l.isVouched() {
		settings = []string{"password=&passfile=&sslcert=&sslkey=&sslcertmode=disable"}
	}
	if settings == nil {
		return l.Address, err
	} else if strings.Contains(l.Address, "?") {
		return l.Address + "&" + strings.Join(settings, "&"), err
	}
	return l.Address + "?" + strings.Join(settings, "&"), err
}

// Explain adds the remedy to a refusal that may come of withheld credentials.
func (l Link) Explain(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(failure.Code, "28") && !l.isVouched() {
		return fmt.Errorf("%w\nyour credentials go only to addresses that you gave; if you trust this one, run: "+
			"cartouche link add %s '%s'",
			err, l, strings.ReplaceAll(l.Address, "'", `'\''`))
	}
	return err
}

// discreet takes the secrets out of pgx's complaint about a URL.
func (l Link) discreet(err error) error {
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		failure.ConnString = l.Address
	}
	return err
}
