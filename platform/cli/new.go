package cli

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/scaffold"
)

//go:embed starter.xml
var starterModel []byte

func (a *app) new() *cobra.Command {
	command := &cobra.Command{
		Use:   "new",
		Short: "Write a model or a plugin that runs as it is",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("say `new model FILE` or `new plugin DIR`") },
	}
	command.AddCommand(&cobra.Command{
		Use:   "model FILE",
		Short: "Write a small model",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			file, err := agents.Files{}.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_EXCL)
			if errors.Is(err, fs.ErrExist) {
				return managers.Wrong.Errorf("%s exists already", args[0])
			} else if err != nil {
				return err
			}
			_, err = file.Write(starterModel)
			if err = errors.Join(err, file.Close()); err == nil {
				a.console.Printf("Wrote %s. Run it with: platform run %[1]s", args[0])
			}
			return err
		}),
	}, &cobra.Command{
		Use:   "plugin DIR",
		Short: "Write a Go module with a class, its test and a model",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			if err := scaffold.Write(args[0]); err != nil {
				return managers.Wrong.Errorf("%v", err)
			}
			a.console.Printf("Wrote %s. Run it with: platform run %s", args[0], filepath.Join(args[0], "model.xml"))
			return nil
		}),
	})
	return command
}
