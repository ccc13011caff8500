package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/plugins/launcher"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// This file gathers what goes to a cluster along with a model's text.

// maxTables bounds a model's tables together.
const maxTables = 48 << 20

// reserveKeys keeps a model from having a key sent as one of its tables.
var reserveKeys = sync.OnceFunc(func() { key.Reserve("") })

// readTables returns those of a model's tables that are on this machine. The others are for the nodes to have.
func readTables(model string, names []string) (map[string][]byte, error) {
	tables, total := map[string][]byte{}, 0
	reserveKeys()
	files := agents.Files{Dir: filepath.Dir(model)}
	for _, name := range names {
		info, err := os.Stat(files.Path(name))
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		file, err := files.Open(name)
		if err == nil {
			tables[name], err = io.ReadAll(io.LimitReader(file, senttable.MaxSize+1))
			file.Close()
		}
		switch total += len(tables[name]); {
		case err != nil:
			return nil, managers.Wrong.Errorf("cannot read a table of the model: %v", err)
		case len(tables[name]) > senttable.MaxSize:
			return nil, managers.Wrong.Errorf("the table %s is larger than %d MiB", name, senttable.MaxSize>>20)
		case total > maxTables:
			return nil, managers.Wrong.Errorf("the model's tables are larger than %d MiB together", maxTables>>20)
		}
	}
	return tables, nil
}

// offerPlugins tells a submission of its model's plugins. It builds and sends those programs that the cluster
// lacks, if the token may do so.
func (a *app) offerPlugins(ctx context.Context, client *api.Client, s *node.Submission, plugins []tsdl.Plugin) error {
	if len(plugins) == 0 {
		return nil
	}
	needs, err := client.PluginNeeds(ctx)
	if err != nil {
		return err
	}
	s.Plugins = nil
	for _, p := range plugins {
		offer := node.PluginOffer{Path: p.Named, Name: strings.TrimSuffix(filepath.Base(p.Path), ".exe"), Programs: map[string]string{}}
		switch info, statErr := os.Stat(p.Path); {
		case len(needs.Platforms) == 0: // the node says why it takes none
		case errors.Is(statErr, fs.ErrNotExist):
			offer.Problem = p.Path + " does not exist"
		case statErr != nil:
			err = statErr
		case info.IsDir():
			err = a.offerSource(ctx, client, needs, p.Path, &offer)
		case info.Mode().IsRegular():
			err = offerExecutable(ctx, client, needs, p.Path, &offer)
		default:
			err = fmt.Errorf("%s is neither an executable nor a folder of Go source", p.Path)
		}
		if fault := managers.FaultOf(err); err != nil && fault == managers.Failed {
			return managers.Wrong.Errorf("%s: plugin %s: %v", p.Place, offer.Name, err)
		} else if err != nil {
			return err
		}
		s.Plugins = append(s.Plugins, offer)
	}
	return nil
}

func (a *app) offerSource(ctx context.Context, client *api.Client, needs node.PluginNeeds, source string, offer *node.PluginOffer) (err error) {
	offer.Build, err = launcher.SourceHash(ctx, source)
	if !needs.MaySend {
		if err != nil {
			offer.Problem, _, _ = strings.Cut(err.Error(), "\n")
		}
		return nil
	}
	for _, platform := range needs.Platforms {
		if err == nil && !slices.Contains(needs.Builds[offer.Build], platform) {
			offer.Programs[platform], err = a.buildAndSend(ctx, client, source, platform)
		}
	}
	if err != nil || len(offer.Programs) == 0 {
		return err
	}
	if after, err := launcher.SourceHash(ctx, source); err != nil || after != offer.Build {
		return errors.New("its source has changed while it was being built; try again")
	}
	return nil
}

func (a *app) buildAndSend(ctx context.Context, client *api.Client, source, platform string) (hash string, err error) {
	path, claim, err := launcher.Build(ctx, source, platform, a.log)
	if err != nil {
		return "", fmt.Errorf("for %s: %w", platform, err)
	}
	defer claim.Close()
	return sendProgram(ctx, client, path, func(string) bool { return true })
}

func offerExecutable(ctx context.Context, client *api.Client, needs node.PluginNeeds, path string, offer *node.PluginOffer) error {
	platform, err := launcher.PlatformOf(path)
	if err != nil {
		offer.Problem = err.Error()
	} else if !slices.Contains(needs.Platforms, platform) {
		offer.Problem = fmt.Sprintf("it is built for %s, and the nodes that accept plugins are %s", platform, strings.Join(needs.Platforms, " and "))
	}
	offer.Build, err = sendProgram(ctx, client, path, func(hash string) bool {
		if needs.MaySend && offer.Problem == "" && !slices.Contains(needs.Builds[hash], platform) {
			offer.Programs[platform] = hash
		}
		return len(offer.Programs) > 0
	})
	return err
}

// sendProgram returns the hash of an executable, and sends it if that is wanted.
func sendProgram(ctx context.Context, client *api.Client, path string, wanted func(hash string) bool) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash, size, err := content.SumOf(io.LimitReader(file, content.MaxSize+1))
	switch {
	case err != nil || !wanted(hash):
		return hash, err
	case size > content.MaxSize:
		return "", content.ErrTooLarge
	}
	return hash, client.PutProgram(ctx, hash, file, size)
}

// describeFiles has a line for each table and plugin that a change touches.
func describeFiles(c *managers.Change) (lines []string) {
	for _, f := range c.Files {
		line := fmt.Sprintf("~ %s %s", f.Kind, f.Name)
		switch {
		case f.Old == "":
			line = "+" + line[1:]
		case f.New == "":
			line = "-" + line[1:]
		}
		if f.Kind == "plugin" && f.Old != "" && f.New != "" {
			line += fmt.Sprintf(" (build %s -> %s)", spec.ShortHash(f.Old), spec.ShortHash(f.New))
		} else if f.Kind == "plugin" && f.New != "" {
			line += fmt.Sprintf(" (build %s)", spec.ShortHash(f.New))
		}
		lines = append(lines, line)
	}
	return lines
}
