package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/backup"
)

func (a *app) backup() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save the models, settings, tokens and state of a running cluster",
		Long: "Save the models, revisions, settings, tokens and state of a running cluster, while its agents go on.\n" +
			"The file holds secrets, so only you can read it. It replaces an earlier backup only once it is whole.",
		Example: "  platform backup plant.backup",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, err := f.nearest("")
			if err != nil {
				return err
			}
			contents, err := saveBackup(args[0], func() (io.ReadCloser, error) { return client.Backup(ctx) })
			if err != nil {
				return err
			}
			return a.showBackup(f.json, "saved "+args[0], contents.Summary())
		}),
	})
}

// saveBackup gives a download its name only after it has been checked, and is on the disk.
func saveBackup(path string, download func() (io.ReadCloser, error)) (*backup.Contents, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return nil, managers.Wrong.Errorf("%v", err)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".backup-*"+disk.DraftSuffix)
	if err != nil {
		return nil, managers.Wrong.Errorf("write %s: %v", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	body, err := download()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	contents, err := backup.Read(io.TeeReader(body, draft), backup.Visitor{})
	if err == nil {
		err = errors.Join(draft.Sync(), draft.Close())
	}
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return nil, fmt.Errorf("the backup has failed, and %s is as it was: %w", path, err)
	}
	return contents, disk.OS.SyncFolder(filepath.Dir(path))
}

// checkReplaceable keeps a mistyped name from destroying a model or a key.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case path == "" || path == "-":
		return errors.New("name a file for the backup")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file", path)
	}
	start := make([]byte, min(info.Size(), int64(len(backup.Magic))))
	if err := disk.OS.ReadAt(path, start, 0); err != nil {
		return err
	}
	if !bytes.HasPrefix([]byte(backup.Magic), start) {
		return fmt.Errorf("%s is not a backup, so it is not replaced; choose another name", path)
	}
	return nil
}

func (a *app) restore() *cobra.Command {
	var f clientFlags
	var check bool
	command := f.client(&cobra.Command{
		Use:     "restore FILE",
		Short:   "Load a backup into an empty cluster, and run its models",
		Long:    "Load a backup into an empty cluster of any size, and run its models from the state that they had.\nA file that is not whole is refused, and changes nothing.",
		Example: "  platform restore plant.backup\n  platform restore plant.backup --check",
		Args:    cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return managers.Wrong.Errorf("%v", err)
			}
			defer file.Close()
			contents, err := backup.Read(file, backup.Visitor{})
			if err != nil {
				return managers.Wrong.Errorf("%s is refused, and nothing has changed: %v", args[0], err)
			}
			if check {
				return a.showBackup(f.json, args[0]+" is whole", contents.Summary())
			}
			if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
				return managers.Wrong.Errorf("%s is not a file; a backup is checked before it is sent, so it cannot come from a pipe", args[0])
			}
			client, err := f.nearest("")
			if err != nil {
				return err
			}
			summary, err := client.Restore(ctx, io.NewSectionReader(file, 0, contents.Bytes))
			if err != nil {
				return err
			}
			return a.showBackup(f.json, "restored "+args[0], summary)
		}),
	})
	command.Flags().BoolVar(&check, "check", false, "only check the file, which needs no cluster")
	return command
}

func (a *app) showBackup(asJSON bool, outcome string, s backup.Summary) error {
	if asJSON {
		return writeJSON(a.out, s)
	}
	for _, note := range s.Notes {
		a.console.Printf("%s", note)
	}
	models := count(len(s.Models), "model")
	if len(s.Models) > 0 {
		models += " (" + printable(strings.Join(abridge(s.Models), ", ")) + ")"
	}
	_, err := fmt.Fprintf(a.out, "%s: %s and the state of %s, as of %s\n", outcome, models, count(s.Records, "agent"), s.Taken.Local().Format(time.DateTime))
	return err
}
