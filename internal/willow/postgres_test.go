//go:build unix

package willow

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxkeel/ctxkeel/internal/testenv"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]server{
		"db":                         {"tcp", "db:5432", "postgres", ""},
		"[::1]:6000":                 {"tcp", "[::1]:6000", "postgres", ""},
		"postgresql://me:x@db/kb":    {"tcp", "db:5432", "me", "kb"},
		"/run/pg":                    {"unix", "/run/pg/.s.PGSQL.5432", "postgres", ""},
		"postgres:///kb?host=/run/p": {"unix", "/run/p/.s.PGSQL.5432", "postgres", "kb"},
		"":                           {},
		"db:port":                    {},
		"mysql://db":                 {},
		"host=db user=me":            {},
		"me:x@db:5432":               {},
	} {
		if got, err := parseAddress(address); got != want || errors.Is(err, errAddress) != (want == server{}) {
			t.Errorf("%q: got %+v, %v", address, got, err)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{"postgres://me@%2Frun:1/kb", "db:1", "R\x00\x00\x00\x08\x00\x00\x00\x00", "E\x00\x00\x00\x0cC57P03\x00\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got, err := parseAddress(s); (err == nil) == (got.address == "") {
			t.Errorf("%q gave %+v, %v", s, got, err)
		}
		if readGreeting(strings.NewReader(s)) == nil && s[0] != 'R' && s[0] != 'E' {
			t.Errorf("%q passed as a greeting", s)
		}
	})
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func TestAnOpenPortIsNotEnough(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	for _, l := range []net.Listener{web.Listener, listen(t)} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		if probePostgres(ctx, l.Addr().String()) == nil {
			t.Errorf("%s passed as Postgres", l.Addr())
		}
		cancel()
	}
}

// cluster makes a database folder and returns a way to run Postgres programs on it.
func cluster(t *testing.T) (dir string, command func(name string, args ...string) *exec.Cmd) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Skip("needs Debian's postgresql package")
	}
	dir = t.TempDir()
	var attr syscall.SysProcAttr
	if os.Getuid() == 0 { // Postgres refuses to run as root
		nobody, err := user.Lookup("nobody")
		testenv.Check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		testenv.Check(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o711), os.Chown(dir, uid, gid)))
	}
	command = func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(found[0]), name), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"HOME=" + dir, "PGDATA=" + filepath.Join(dir, "data")}, &attr
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--username=postgres").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	rules := "local all all trust\nhost all banned 127.0.0.1/32 reject\nhost all all 127.0.0.1/32 scram-sha-256\n"
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "data", "pg_hba.conf"), []byte(rules), 0o600))
	return dir, command
}

func TestRealServer(t *testing.T) {
	dir, command := cluster(t)
	spare := listen(t)
	address := spare.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	spare.Close()
	postgres := command("postgres", "-F", "-h", "127.0.0.1", "-p", port, "-k", dir)
	testenv.Check(t, postgres.Start())
	t.Cleanup(func() {
		_ = postgres.Process.Signal(syscall.SIGQUIT) // it has ended unless the test failed
		_ = postgres.Wait()
	})
	await := func(state string, reached func(error) bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			if err := probePostgres(t.Context(), address); reached(err) {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("never %s: %v", state, err)
			}
		}
	}

	await("up", func(err error) bool { return err == nil })
	socket := filepath.Join(dir, socketPrefix+port)
	for _, a := range []string{"postgres://me:wrong@" + address + "/none", "postgres://banned@" + address, socket, dir + ":" + port, "postgresql://" + url.QueryEscape(dir) + ":" + port} {
		if err := probePostgres(t.Context(), a); err != nil {
			t.Errorf("%s: %v", a, err)
		}
	}

	// An open session holds the server in its shutdown, with the port still open.
	psql := command("psql", "-h", dir, "-p", port, "-U", "postgres")
	stdin, inErr := psql.StdinPipe()
	stdout, outErr := psql.StdoutPipe()
	testenv.Check(t, errors.Join(inErr, outErr, psql.Start()))
	defer stdin.Close()
	_, inErr = stdin.Write([]byte("select 1;\n"))
	_, outErr = stdout.Read(make([]byte, 256))
	testenv.Check(t, errors.Join(inErr, outErr, postgres.Process.Signal(syscall.SIGTERM)))
	await("shutting down", func(err error) bool { return err != nil && strings.Contains(err.Error(), "shutting down") })

	testenv.Check(t, errors.Join(stdin.Close(), psql.Wait(), postgres.Wait()))
	if err := probePostgres(t.Context(), "postgres://me:hunter2@"+address); !errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("once stopped: %v", err)
	}
}
