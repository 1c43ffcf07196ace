package testenv

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Pooled returns the URL of a database by way of a PgBouncer in transaction mode, with a pool
// of one. A transaction that waits for a second beside it fails after half a minute.
func Pooled(t testing.TB, database string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = Tool(t, "/usr/sbin/pgbouncer")
	}
	location, listener := Must(url.Parse(database)), Must(net.Listen("tcp", "127.0.0.1:0"))
	target := fmt.Sprintf("host=%s port=%s user=%s", location.Hostname(), location.Port(), location.User.Username())
	if password, given := location.User.Password(); given {
		target += " password=" + password
	}
	settings := filepath.Join(t.TempDir(), "pgbouncer.ini")
	err = os.WriteFile(settings, fmt.Appendf(nil, `[databases]
* = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
query_wait_timeout = 30
`, target, listener.Addr().(*net.TCPAddr).Port), 0o600)
	listener.Close()
	command := exec.Command(program, settings)
	if os.Geteuid() == 0 { // it will not run as root
		command = exec.Command(program, "--user", "nobody", settings)
	}
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	location.Host, location.RawQuery = listener.Addr().String(), "sslmode=disable"
	Eventually(t, "PgBouncer answers", func() bool {
		_, err := postgresSQL(location.String(), "select 1")
		return err == nil
	})
	return location.String()
}
