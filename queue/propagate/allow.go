package propagate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ErrNotAllowed means that the operator has not allowed a webhook's address.
var ErrNotAllowed = errors.New("the address is not allowed")

// Allowed is the addresses that webhooks may go to. The zero value has none.
type Allowed struct{ places []place }

// place is a name, which may start with "*", or else a range. Port 0 is any.
type place struct {
	name   string
	prefix netip.Prefix
	port   uint16
}

// Allow reads a list of host names, patterns such as "*.example.org", IP addresses
// and ranges such as "10.1.0.0/16", each perhaps with ":PORT". A URL's host must
// be listed. A name must also lead to a public address or a listed one, except
// that "localhost" leads to loopback.
func Allow(list ...string) (Allowed, error) {
	var a Allowed
	for _, entry := range list {
		host, p, ok := entry, place{}, true
		if h, port, err := net.SplitHostPort(entry); err == nil {
			n, err := strconv.ParseUint(port, 10, 16)
			host, p.port, ok = h, uint16(n), err == nil && n > 0
		}
		if ip, err := netip.ParseAddr(host); err == nil {
			p.prefix, ok = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), ok && ip.Zone() == ""
		} else if p.prefix, err = netip.ParsePrefix(host); err != nil {
			p.name = plainName(host)
			rest := strings.TrimPrefix(p.name, "*.")
			ok = ok && (host == "*" || rest != "" && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == "")
		}
		if !ok {
			// The entry may be a URL, and so hold a secret.
			return Allowed{}, errors.New("an allowed address is like hooks.example.org, *.example.org, " +
				"10.1.2.3:8443 or 10.1.0.0/16, with no scheme or path")
		}
		a.places = append(a.places, p)
	}
	return a, nil
}

func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func (a Allowed) any(port uint16, matches func(place) bool) bool {
	return slices.ContainsFunc(a.places, func(p place) bool { return (p.port == 0 || p.port == port) && matches(p) })
}

func (a Allowed) hasAddress(to netip.AddrPort) bool {
	return a.any(to.Port(), func(p place) bool { return p.prefix.Contains(to.Addr().Unmap()) })
}

func (a Allowed) hasName(host string, port uint16) bool {
	host = plainName(host)
	return a.any(port, func(p place) bool {
		parent, wild := strings.CutPrefix(p.name, "*")
		return p.name != "" && p.name == host || wild && strings.HasSuffix(host, parent)
	})
}

// Check fails with ErrNotAllowed unless a URL's host is listed. It looks nothing up.
func (a Allowed) Check(address string) error {
	u, err := parseWebhook(address)
	if err != nil {
		return err
	}
	port, _ := strconv.ParseUint(portOf(u), 10, 16)
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil && a.hasAddress(netip.AddrPortFrom(ip, uint16(port))) ||
		err != nil && a.hasName(u.Hostname(), uint16(port)) {
		return nil
	}
	return fmt.Errorf("%w: whoever starts Cartouche can give --allow-webhook %s",
		ErrNotAllowed, net.JoinHostPort(u.Hostname(), portOf(u)))
}

func portOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// reaches reports whether a connection for a host may go to an address.
func (a Allowed) reaches(host string, to netip.AddrPort) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return a.hasAddress(to)
	}
	ip := to.Addr().Unmap()
	local := ip.IsLoopback() && plainName(host) == "localhost" && a.any(to.Port(), func(p place) bool {
		return p.name == "localhost"
	})
	return a.hasName(host, to.Port()) && (local || isPublic(ip) || a.hasAddress(to))
}

// isPublic leaves out the ranges for special purposes, and those of IPv6 that
// carry an IPv4 address, which could be any.
func isPublic(ip netip.Addr) bool {
	if !ip.IsGlobalUnicast() || ip.IsPrivate() || ip.Is6() && !netip.MustParsePrefix("2000::/3").Contains(ip) {
		return false
	}
	return !slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24",
		"192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"},
		func(special string) bool { return netip.MustParsePrefix(special).Contains(ip) })
}

// dial judges each address after the lookup, just before connecting to it.
func (a Allowed) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(resolved); err != nil || !a.reaches(host, to) {
			return fmt.Errorf("%w: %s leads to %s, which needs an --allow-webhook of its own",
				ErrNotAllowed, host, resolved)
		}
		return nil
	}}
	return dialer.DialContext(ctx, network, address)
}
