package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/access"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/apitls"
)

// readTime bounds a command that only reads.
const readTime = 15 * time.Second

// clientFlags say which node a command talks to, and how it prints the answer.
type clientFlags struct {
	keyFlag
	tokenFlag
	addr, caFile string
	json         bool
}

// client adds the flags to a command.
func (f *clientFlags) client(command *cobra.Command) *cobra.Command {
	f.keyFlag.register(command.Flags())
	f.tokenFlag.register(command.Flags())
	command.Flags().StringVar(&f.addr, "addr", "", "the node's API at `ADDR` (default: $PLATFORM_ADDR, or what you run on this machine)")
	command.Flags().StringVar(&f.caFile, "ca-file", "", "also trust a certificate from the authorities in `FILE`, such as a proxy's (default: $PLATFORM_CA_FILE)")
	command.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return command
}

// addresses returns the one that was given, or else those of this user's processes that could
// have the model.
func (f *clientFlags) addresses(model string) ([]string, error) {
	if addr := cmp.Or(f.addr, os.Getenv("PLATFORM_ADDR")); addr != "" {
		return []string{addr}, nil
	}
	beacons, err := api.Beacons()
	if err != nil {
		return nil, err
	}
	if len(beacons) == 0 {
		return nil, errors.New("nothing is running here; start `platform run` or `platform node`, or give --addr")
	}
	matching := slices.DeleteFunc(slices.Clone(beacons), func(b api.Beacon) bool { return b.Model != model })
	if model != "" && len(matching) > 0 {
		beacons = matching
	}
	// Nodes come before single runs, and any one of them speaks for its cluster.
	slices.SortStableFunc(beacons, func(a, b api.Beacon) int { return cmp.Compare(a.Model, b.Model) })
	beacons = slices.CompactFunc(beacons, func(a, b api.Beacon) bool { return a.Model == "" && b.Model == "" })
	var addresses []string
	for _, b := range beacons {
		addresses = append(addresses, b.URL)
	}
	if len(matching) > 1 && model != "" {
		return nil, managers.Wrong.Errorf("%q is running %d times; choose with --addr: %s", model, len(matching), strings.Join(addresses, ", "))
	}
	return addresses, nil
}

func (f *clientFlags) dial(addr string) (*api.Client, error) {
	credentials, err := f.credentials()
	if err != nil {
		return nil, err
	}
	if credentials.Trust.Authorities, err = f.authorities(); err != nil {
		return nil, err
	}
	return api.NewClient(addr, credentials)
}

func (f *clientFlags) credentials() (api.Credentials, error) {
	if token, err := f.token(); token != "" || err != nil {
		_, pin := access.ParseToken(token)
		return api.Credentials{Token: token, Trust: apitls.Trust{Pin: pin}}, err
	}
	k, err := f.key()
	if err != nil {
		return api.Credentials{}, err
	}
	return api.KeyCredentials(k), nil
}

// connect returns a client for whoever has a target of the form MODEL or MODEL/AGENT.
func (f *clientFlags) connect(arg string, needsAgent bool) (*api.Client, api.Target, error) {
	model, agent, slash := strings.Cut(arg, "/")
	target := api.Target{Model: model, Agent: agent}
	if model == "" || agent == "" && (needsAgent || slash) {
		return nil, target, managers.Wrong.Errorf("%q is not of the form MODEL/AGENT; `platform status` lists the agents", arg)
	}
	client, err := f.nearest(model)
	return client, target, err
}

// nearest returns a client for the run that has a model, if there is one. The model may be empty.
func (f *clientFlags) nearest(model string) (*api.Client, error) {
	addresses, err := f.addresses(model)
	if err != nil {
		return nil, err
	}
	return f.dial(addresses[0])
}

// changed prints the answer to a command that changes something.
func (a *app) changed(f *clientFlags, change managers.Change, err error) error {
	if err != nil {
		return err
	}
	if f.json {
		return writeJSON(a.out, change)
	}
	for _, note := range abridge(change.Notes) {
		a.console.Printf("%s", note)
	}
	return nil
}

func reading(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, readTime)
}
