package postgres

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// libpqOnly are the parameters of libpq that pgx would send to the server, which knows
// none of them. Those that nothing here reads make no difference to what a query gives,
// or belong to ways of logging in that then fail by themselves.
var libpqOnly = strings.Fields(`hostaddr fallback_application_name keepalives keepalives_idle keepalives_interval keepalives_count
	tcp_user_timeout replication gssencmode gsslib gssdelegation requiressl requirepeer sslcompression sslkeylogfile sslcrl sslcrldir
	ssl_min_protocol_version ssl_max_protocol_version load_balance_hosts scram_client_key scram_server_key
	oauth_issuer oauth_client_id oauth_client_secret oauth_scope`)

// ParseURL reads a connection URL as psql does. Its errors show no password. The
// application is the name to go by if the URL has none.
func ParseURL(address, application string) (*pgxpool.Config, error) {
	config, extra, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	c := config.ConnConfig
	if strings.LastIndexByte(c.Host, '@') > 0 && c.Host[0] != '/' { // the rest of a password, which errors would show
		return nil, errors.New("the URL is malformed: in a password, write @ as %40")
	}
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"],
		extra["fallback_application_name"], application)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 15*time.Second)
	// A pooler gives each transaction another session, which has none of the last one's
	// prepared statements, and may be listening for somebody else.
	c.DefaultQueryExecMode = pgx.QueryExecModeExec
	c.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	return config, errors.Join(extra.refuse(&c.Config), extra.keepAlive(&c.Config), extra.address(&c.Config),
		extra.secure(&c.Config))
}

// parameters are those of libpqOnly that a URL has.
type parameters map[string]string

func parseURL(address string) (*pgxpool.Config, parameters, error) {
	config, err := pgxpool.ParseConfig(address)
	if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		failure.ConnString = "postgres://..." // what cannot be parsed may hold a password anywhere
	}
	if err != nil {
		return nil, nil, err
	}
	c, extra := config.ConnConfig, parameters{}
	for _, name := range libpqOnly {
		extra[name] = c.RuntimeParams[name]
		delete(c.RuntimeParams, name)
	}
	// Two of them stand for parameters that pgx does know.
	var alias string
	switch addresses := extra["hostaddr"]; {
	case addresses != "" && (isSocket(c.Host) || len(hostsOf(&c.Config)) == 1 && strings.Contains(addresses, ",")):
		alias = "hostaddr=&host=" + url.QueryEscape(addresses)
	case extra["requiressl"] == "1" && slices.ContainsFunc(attempts(&c.Config), func(a *pgconn.FallbackConfig) bool {
		return a.TLSConfig == nil
	}):
		alias = "requiressl=&sslmode=require"
	default:
		return config, extra, nil
	}
	if !strings.Contains(address, "?") { // they came from a service file
		return parseURL(address + "?" + alias)
	}
	return parseURL(strings.TrimSuffix(address, "&") + "&" + alias)
}

func isSocket(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	return network == "unix"
}

// attempts lists each host, with and without TLS as sslmode says.
func attempts(c *pgconn.Config) []*pgconn.FallbackConfig {
	return append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
}

func hostsOf(c *pgconn.Config) (hosts []string) {
	for _, a := range attempts(c) {
		hosts = append(hosts, a.Host)
	}
	return slices.Compact(hosts)
}

// refuse fails for a protection that is asked for and cannot be given.
func (p parameters) refuse(c *pgconn.Config) error {
	switch {
	case p["gssencmode"] == "require":
		return errors.New("gssencmode=require: Cartouche encrypts only with TLS, so use sslmode=verify-full")
	case p["requirepeer"] != "" && slices.ContainsFunc(hostsOf(c), isSocket):
		return errors.New("requirepeer: Cartouche does not check who owns a socket, so leave it out or connect with TLS")
	}
	return nil
}

func (p parameters) keepAlive(c *pgconn.Config) error {
	given := map[string]int{"keepalives": 1}
	for _, name := range [...]string{"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"} {
		if text := strings.TrimSpace(p[name]); text != "" {
			n, err := strconv.Atoi(text)
			if err != nil {
				return fmt.Errorf("%s in the URL must be a whole number", name)
			}
			given[name] = n
		}
	}
	dialer := &net.Dialer{KeepAlive: -1,
		KeepAliveConfig: net.KeepAliveConfig{Enable: given["keepalives"] != 0, Count: given["keepalives_count"],
			Idle:     time.Duration(given["keepalives_idle"]) * time.Second,
			Interval: time.Duration(given["keepalives_interval"]) * time.Second}}
	c.DialFunc = dialer.DialContext
	return nil
}

// address has hostaddr say where each host is. Its name still counts for its certificate.
func (p parameters) address(c *pgconn.Config) error {
	if p["hostaddr"] == "" {
		return nil
	}
	hosts, addresses, lookup := hostsOf(c), strings.Split(p["hostaddr"], ","), c.LookupFunc
	if len(hosts) != len(addresses) {
		return fmt.Errorf("the URL has %d hosts, and %d addresses in hostaddr", len(hosts), len(addresses))
	}
	c.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		return lookup(ctx, cmp.Or(addresses[slices.Index(hosts, host)], host))
	}
	return nil
}

// secure applies the limits on TLS's version, and the lists of revoked certificates.
func (p parameters) secure(c *pgconn.Config) error {
	versions := map[string]uint16{"": 0, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11,
		"tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}
	least, knownLeast := versions[strings.ToLower(p["ssl_min_protocol_version"])]
	most, knownMost := versions[strings.ToLower(p["ssl_max_protocol_version"])]
	if !knownLeast || !knownMost {
		return errors.New("a version of TLS in the URL is TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
	}
	for _, a := range attempts(c) {
		if a.TLSConfig == nil {
			continue
		}
		a.TLSConfig.MinVersion, a.TLSConfig.MaxVersion = least, most
		if p["sslcrl"]+p["sslcrldir"] != "" {
			a.TLSConfig.VerifyConnection = func(state tls.ConnectionState) error {
				return p.checkRevoked(state.PeerCertificates)
			}
		}
	}
	return nil
}

// checkRevoked reads the lists at each connection, since they are renewed. As for libpq,
// a file that is not there lists nothing.
func (p parameters) checkRevoked(chain []*x509.Certificate) error {
	paths := []string{p["sslcrl"]}
	if folder := p["sslcrldir"]; folder != "" {
		files, _ := os.ReadDir(folder)
		for _, file := range files {
			paths = append(paths, filepath.Join(folder, file.Name()))
		}
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "X509 CRL" {
				continue
			}
			list, err := x509.ParseRevocationList(block.Bytes)
			if err != nil {
				return fmt.Errorf("the revoked certificates in %s: %w", path, err)
			}
			if slices.ContainsFunc(chain, func(c *x509.Certificate) bool { return revokes(list, c) }) {
				return fmt.Errorf("the server's certificate is revoked in %s", path)
			}
		}
	}
	return nil
}

func revokes(list *x509.RevocationList, c *x509.Certificate) bool {
	return bytes.Equal(list.RawIssuer, c.RawIssuer) && slices.ContainsFunc(list.RevokedCertificateEntries,
		func(entry x509.RevocationListEntry) bool { return entry.SerialNumber.Cmp(c.SerialNumber) == 0 })
}
