package postgres_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer/postgres"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestURLsOfPsql(t *testing.T) {
	u := testenv.Must(url.Parse(testenv.Postgres(t)))
	full := u.Scheme + "://" + u.User.String() + "@"
	for _, address := range []string{
		full + u.Host + u.Path + "?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=1000",
		full + u.Host + u.Path + "?keepalives=0&gssencmode=disable&sslcompression=0&requiressl=0&replication=false&gsslib=gssapi",
		full + u.Host + u.Path + "?ssl_min_protocol_version=TLSv1.2&sslcrl=none.crl&requirepeer=postgres&load_balance_hosts=disable",
		full + u.Host + u.Path + "?options=-c%20work_mem%3D8MB&client_encoding=auto&channel_binding=prefer&target_session_attrs=read-write",
		full + "db.invalid:" + u.Port() + u.Path + "?hostaddr=" + u.Hostname(),
		full + u.Path + "?hostaddr=" + u.Hostname() + "&port=" + u.Port(),
		full + u.Host + "," + u.Host + u.Path + "?connect_timeout=0",
	} {
		db := testenv.Must(postgres.Open(address + "&fallback_application_name=mine"))
		got, err := db.Value(t.Context(), "select '/' || current_database() || ' ' || current_setting('application_name')")
		if db.Close(); string(got) != u.Path+" mine" {
			t.Errorf("%s: %s, %v", address, got, err)
		}
	}
}

func TestAURLsProtectionsHold(t *testing.T) {
	for _, parameters := range []string{"gssencmode=require", "requirepeer=postgres&host=/run/none", "ssl_min_protocol_version=SSLv3", "keepalives=yes"} {
		if _, err := postgres.ParseURL("postgres://me:secret@db.invalid/gis?"+parameters, ""); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", parameters, err)
		}
	}
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	certificate := func(serial int64) *x509.Certificate {
		template := &x509.Certificate{SerialNumber: big.NewInt(serial), KeyUsage: x509.KeyUsageCRLSign, SubjectKeyId: []byte{1}}
		return testenv.Must(x509.ParseCertificate(testenv.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))))
	}
	revoked, folder := certificate(7), t.TempDir()
	list := testenv.Must(x509.CreateRevocationList(rand.Reader, &x509.RevocationList{Number: big.NewInt(1),
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: revoked.SerialNumber, RevocationTime: revoked.NotAfter.AddDate(2000, 0, 0)}}}, revoked, private))
	if err := os.WriteFile(filepath.Join(folder, "root.crl"), pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list}), 0o600); err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprint("postgres://db.invalid/gis?requiressl=1&ssl_min_protocol_version=TLSv1.3&sslcrldir=", url.PathEscape(folder))
	c := testenv.Must(postgres.ParseURL(address, "")).ConnConfig
	if len(c.Fallbacks) > 0 || c.TLSConfig.MinVersion != tls.VersionTLS13 {
		t.Errorf("it has %d fallbacks, and TLS from version %x", len(c.Fallbacks), c.TLSConfig.MinVersion)
	}
	verify := func(peer *x509.Certificate) error {
		return c.TLSConfig.VerifyConnection(tls.ConnectionState{PeerCertificates: []*x509.Certificate{peer}})
	}
	if verify(revoked) == nil || verify(certificate(8)) != nil {
		t.Error("the list of revoked certificates is not heeded")
	}
}
