package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// keyFlag chooses the cluster key.
type keyFlag struct{ path string }

func (f *keyFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.path, "key-file", "", "read the key from `FILE` (default: $PLATFORM_KEY_FILE, or your own key)")
}

func (f keyFlag) keyFile() string { return cmp.Or(f.path, os.Getenv("PLATFORM_KEY_FILE")) }

func (f keyFlag) key() (*key.Key, error) {
	k, err := key.Load(f.keyFile())
	if err != nil {
		return nil, managers.Wrong.Errorf("%v", err)
	}
	return k, nil
}

func (a *app) keygen() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen [FILE]",
		Short: "Make a key, and print it or write it to a new file that only you can read",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			if len(args) == 0 {
				_, err := fmt.Fprint(a.out, key.New().Text())
				return err
			}
			if err := key.New().Write(args[0]); err != nil {
				return managers.Wrong.Errorf("%v", err)
			}
			return nil
		}),
	}
}
