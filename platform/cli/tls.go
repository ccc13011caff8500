package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
)

// tlsFlags choose the certificate of the API.
type tlsFlags struct {
	cert, key string
	names     []string
}

func (f *tlsFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.names, "tls-name", nil, "make the API's certificate valid for `NAME` too, which may be an address")
	flags.StringVar(&f.cert, "tls-cert", "", "serve the API with the certificate in `FILE`, and pick up its renewals")
	flags.StringVar(&f.key, "tls-key", "", "read that certificate's private key from `FILE`")
}

// args returns the flags for another process.
func (f *tlsFlags) args() []string {
	return []string{"--tls-cert", f.cert, "--tls-key", f.key, "--tls-name", strings.Join(f.names, ",")}
}

// reserve keeps agents from the files.
func (f *tlsFlags) reserve() {
	if f.cert != "" && f.key != "" {
		reserved.Add(reserved.Place{What: "the API's certificate", Path: f.cert}, reserved.Place{What: "the API's private key", Path: f.key})
	}
}

// options checks the flags. The derived certificate also gets those of the known names that it can hold.
func (f *tlsFlags) options(log *slog.Logger, known ...string) (options apitls.Options, err error) {
	for _, name := range f.names {
		if !apitls.ValidName(name) {
			return options, managers.Wrong.Errorf("--tls-name takes a host's name in ASCII or an address, with no scheme or port, unlike %q", name)
		}
	}
	options.Names = slices.Concat(known, f.names)
	if (f.cert == "") != (f.key == "") {
		return options, managers.Wrong.Errorf("--tls-cert and --tls-key go together; give both the same file if it holds both")
	}
	if f.cert != "" {
		if options.Certificate, err = apitls.LoadPair(f.cert, f.key, log); err != nil {
			return options, managers.Wrong.Errorf("--tls-cert and --tls-key: %v", err)
		}
	}
	return options, nil
}

// hostOf returns an address without its port, if it has one.
func hostOf(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

// authorities returns nil if the user has named none.
func (f *clientFlags) authorities() (*x509.CertPool, error) {
	path := cmp.Or(f.caFile, os.Getenv("PLATFORM_CA_FILE"))
	if path == "" {
		return nil, nil
	}
	pool, err := apitls.LoadAuthorities(path)
	if err != nil {
		return nil, managers.Wrong.Errorf("--ca-file: %v", err)
	}
	return pool, nil
}

func (a *app) ca() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:     "ca",
		Short:   "Print the CA certificate with which other programs can verify the API",
		Long:    "Print the CA certificate with which other programs can verify the API.\nIt is derived from the key. With --addr or a token, a node is asked for it.",
		Example: "  platform ca > tsdl-ca.pem\n  curl --cacert tsdl-ca.pem https://plant-a:7501/healthz",
		Args:    cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			authority, err := f.clusterAuthority(ctx)
			if err != nil {
				return err
			}
			if f.json {
				return writeJSON(a.out, authority)
			}
			_, err = fmt.Fprint(a.out, authority.Certificate)
			return err
		}),
	})
}

func (f *clientFlags) clusterAuthority(ctx context.Context) (api.Authority, error) {
	if token, err := f.token(); f.addr == "" && token == "" && err == nil {
		k, err := f.key()
		if err != nil {
			return api.Authority{}, err
		}
		return api.AuthorityOf(k), nil
	}
	client, err := f.nearest("")
	if err != nil {
		return api.Authority{}, err
	}
	ctx, cancel := reading(ctx)
	defer cancel()
	return client.Authority(ctx)
}
