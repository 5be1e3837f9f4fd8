package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// contentPolicy allows our own files and nothing else. Trusted types make the browser refuse any text as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Access says who may read the dashboard.
type Access struct {
	Token string
	// Local leaves open, at a loopback address, what holds nobody's words: the metrics, and the pages' files.
	// The pages then carry the token themselves, where otherwise the browser asks for it.
	Local bool
}

// guard passes on only the requests that may be answered.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		site, admitted := r.Header.Get("Sec-Fetch-Site"), s.hasToken(r)
		switch {
		// Another site can point a name of its own at loopback. It cannot send a token that it does not have.
		case !admitted && s.access.Local && !isLoopback(r.Host):
			fail(w, refusal{http.StatusForbidden, "without the token, the address must be localhost or 127.0.0.1"})
		case !admitted && s.access.Local && isData(r):
			header.Set("WWW-Authenticate", `Bearer realm="ctxkeel"`)
			fail(w, refusal{http.StatusUnauthorized, "this needs the token; open the address that `ctxkeel serve` printed, or send its token as a bearer token"})
		case !admitted && !s.access.Local && r.URL.Path != "/healthz":
			header.Set("WWW-Authenticate", `Basic realm="ctxkeel", charset="UTF-8"`)
			fail(w, refusal{http.StatusUnauthorized, "give the token as a bearer token, or as the password with any user name"})
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			fail(w, refusal{http.StatusMethodNotAllowed, "the dashboard only reads"})
		case r.ContentLength != 0:
			fail(w, refusal{http.StatusRequestEntityTooLarge, "a request takes no body"})
		case strings.HasSuffix(site, "-site") && r.Header.Get("Sec-Fetch-Mode") != "navigate":
			fail(w, refusal{http.StatusForbidden, "other sites may only link here"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isData(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func isLoopback(hostAndPort string) bool {
	name := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(strings.TrimSuffix(name, "."), "localhost") || err == nil && address.IsLoopback()
}

func (s *Server) hasToken(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.access.Token))
	return given != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
