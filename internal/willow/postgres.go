package willow

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	probeTimeout = 3 * time.Second
	defaultPort  = "5432"
	socketPrefix = ".s.PGSQL."
)

// errAddress marks an address that cannot be probed, which says nothing about
// the server. It never repeats the address, which may hold a password.
var errAddress = errors.New("postgres address must be host:port, a postgres:// URL or a socket's folder")

// probePostgres returns nil if a Postgres server at address takes connections.
// Like pg_isready it opens the start-up exchange and sends no password: a
// server that asks for one, or turns this user away, is up.
func probePostgres(ctx context.Context, address string) error {
	s, err := parseAddress(strings.TrimSpace(address))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := s.probe(ctx); err != nil {
		return fmt.Errorf("postgres at %s: %w", s.address, cmp.Or(ctx.Err(), err))
	}
	return nil
}

type server struct{ network, address, user, database string }

func parseAddress(address string) (server, error) {
	s := server{network: "tcp", user: "postgres"}
	host, port := address, ""
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		u, folder, err := parseURL(rest)
		if err != nil || !strings.EqualFold(scheme, "postgres") && !strings.EqualFold(scheme, "postgresql") {
			return server{}, errAddress
		}
		query := u.Query()
		host, port = cmp.Or(query.Get("host"), folder, u.Hostname()), cmp.Or(query.Get("port"), u.Port())
		s.user = cmp.Or(query.Get("user"), u.User.Username(), s.user)
		s.database = cmp.Or(query.Get("dbname"), strings.TrimPrefix(u.Path, "/"))
	} else if h, p, err := net.SplitHostPort(address); err == nil {
		host, port = h, p
	}
	port = cmp.Or(port, defaultPort)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.ContainsRune(s.user+s.database, 0) {
		return server{}, errAddress
	}
	switch {
	case strings.HasPrefix(host, "/"):
		s.network, s.address = "unix", host
		if !strings.HasPrefix(filepath.Base(host), socketPrefix) {
			s.address = filepath.Join(host, socketPrefix+port)
		}
	case host == "", strings.ContainsAny(host, " =@/,"):
		return server{}, errAddress
	default:
		s.address = net.JoinHostPort(strings.Trim(host, "[]"), port)
	}
	return s, nil
}

// parseURL reads what follows the scheme. Postgres lets an escaped socket
// folder stand as the host, which net/url refuses.
func parseURL(rest string) (u *url.URL, folder string, err error) {
	end := strings.IndexAny(rest+"/", "/?")
	start := strings.LastIndexByte(rest[:end], '@') + 1
	if host, _, _ := strings.Cut(rest[start:end], ":"); strings.HasPrefix(strings.ToUpper(host), "%2F") {
		if folder, err = url.PathUnescape(host); err != nil {
			return nil, "", err
		}
		rest = rest[:start] + "socket" + rest[start+len(host):]
	}
	u, err = url.Parse("postgres://" + rest)
	return u, folder, err
}

func (s server) probe(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, s.network, s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	const version3 = "\x00\x03\x00\x00"
	startUp := version3 + "user\x00" + s.user + "\x00database\x00" + cmp.Or(s.database, s.user) + "\x00application_name\x00ctxkeel\x00\x00"
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(4+len(startUp))), startUp...)); err != nil {
		return err
	}
	return readGreeting(conn)
}

// readGreeting judges the server's first message.
func readGreeting(r io.Reader) error {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	const authentication, failure, longest = 'R', 'E', 1 << 14
	kind, length := header[0], binary.BigEndian.Uint32(header[1:])
	if kind != authentication && kind != failure || length < 8 || length > longest {
		return errors.New("the answer is not from a working Postgres server")
	}
	body := make([]byte, length-4)
	if _, err := io.ReadFull(r, body); err != nil {
		return fmt.Errorf("no answer: %w", err)
	}
	if kind == authentication {
		return nil
	}
	var code, message string
	for field := range strings.SplitSeq(string(body), "\x00") {
		if rest, ok := strings.CutPrefix(field, "C"); ok {
			code = rest
		} else if rest, ok := strings.CutPrefix(field, "M"); ok {
			message = rest
		}
	}
	// Class 57 is a server that is starting, stopping or recovering.
	if code == "" || strings.HasPrefix(code, "57") {
		return fmt.Errorf("not taking connections: %q", message)
	}
	return nil
}
