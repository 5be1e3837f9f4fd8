package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/storage"
	"github.com/ctxkeel/ctxkeel/internal/storage/disk"
	"github.com/ctxkeel/ctxkeel/internal/ui/web"
)

func serveCommand(a *app) *cobra.Command {
	var listen, tokenFile string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve a live dashboard, and metrics for Prometheus", Args: cobra.NoArgs,
		Long: `Serve a live dashboard, and metrics for Prometheus at /metrics. It only reads.

The address that it prints logs a browser in, with a token that it makes once and keeps private.

Any address but loopback needs a token of your own, from --token-file or CTXKEEL_TOKEN. A browser
asks for that as the password, with any user name; other clients send it as a bearer token.`,
		Example: "  ctxkeel serve\n  ctxkeel serve --listen :7878 --token-file ~/.config/ctxkeel/token",
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := serveToken(a, tokenFile)
			if err != nil {
				return err
			}
			address, err := net.ResolveTCPAddr("tcp", listen)
			if err != nil {
				return misused("--listen takes a host and a port, such as 127.0.0.1:7878: %w", err)
			}
			if !address.IP.IsLoopback() && token == "" {
				return misused("other machines could reach %q, so it needs a token, from --token-file or CTXKEEL_TOKEN", listen)
			}
			listener, err := net.ListenTCP("tcp", address)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --listen, where port 0 means any free one", err)
			}
			a.warn(a.engine.Projects.At("").ConfigErr)
			access, link := web.Access{Token: token}, browsable(listener.Addr())
			if token == "" {
				access = web.Access{Token: privateToken(a), Local: true}
				link += "?token=" + url.QueryEscape(access.Token)
			}
			a.say("%s", link)
			return web.New(a.engine, access).Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7878", "the `address` to listen on")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "require the token in this `file`")
	return gaugeFlags(a, cmd)
}

// serveToken gives "" if the user set none.
func serveToken(a *app, file string) (string, error) {
	given := a.engine.Env.Getenv("CTXKEEL_TOKEN")
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("read the token: %w", err)
		}
		given = prose.Decode(string(content))
	} else if given == "" {
		return "", nil
	}
	token := strings.TrimSpace(given)
	if !isToken(token) {
		return "", misused("the token in %s must be %d to %d ASCII characters with no spaces; `openssl rand -hex 16` makes one",
			cmp.Or(file, "CTXKEEL_TOKEN"), shortestToken, longestToken)
	}
	return token, nil
}

const shortestToken, longestToken = 16, 1024

func isToken(text string) bool {
	return len(text) >= shortestToken && len(text) <= longestToken && !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' })
}

// privateToken is kept from run to run, so that a restart logs nobody out.
func privateToken(a *app) string {
	path := a.engine.Store.Path(storage.Token)
	kept, _ := disk.Read(path) // one that is missing or damaged is made again
	if token := strings.TrimSpace(prose.Decode(string(kept))); isToken(token) {
		return token
	}
	token := rand.Text()
	if err := storage.Replace(path, []byte(token+"\n")); err != nil {
		a.warn(fmt.Errorf("the token will change at the next start: %w", err))
	}
	return token
}

func browsable(address net.Addr) string {
	name, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(name).IsUnspecified() {
		name = "localhost"
	}
	return "http://" + net.JoinHostPort(name, port) + "/"
}
