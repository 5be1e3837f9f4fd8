package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxkeel/ctxkeel/internal/core/prose"
	"github.com/ctxkeel/ctxkeel/internal/ui/web"
)

func serveCommand(a *app) *cobra.Command {
	var listen, tokenFile string
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve a live dashboard, and metrics for Prometheus", Args: cobra.NoArgs,
		Long: `Serve a live dashboard, and metrics for Prometheus at /metrics. It only reads.

Any address but loopback needs a token, from --token-file or CTXKEEL_TOKEN. A browser asks
for it as the password, with any user name; other clients send it as a bearer token.`,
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
			a.say("%s", browsable(listener.Addr()))
			return web.New(a.engine, token).Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7878", "the `address` to listen on")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "require the token in this `file`")
	return gaugeFlags(a, cmd)
}

// serveToken gives "" if the user set none.
func serveToken(a *app, file string) (string, error) {
	const shortest, longest = 16, 1024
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
	if len(token) < shortest || len(token) > longest || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return "", misused("the token in %s must be %d to %d ASCII characters with no spaces; `openssl rand -hex 16` makes one",
			cmp.Or(file, "CTXKEEL_TOKEN"), shortest, longest)
	}
	return token, nil
}

func browsable(address net.Addr) string {
	name, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(name).IsUnspecified() {
		name = "localhost"
	}
	return "http://" + net.JoinHostPort(name, port) + "/"
}
