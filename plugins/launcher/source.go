package launcher

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Platform is that of this program, in the form that [Build] takes.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Build builds a folder of Go source for a platform. The executable stays as it is until the claim is closed.
func Build(ctx context.Context, source, platform string, log *slog.Logger) (path string, claim io.Closer, err error) {
	if !hasSource(source) {
		return "", nil, fmt.Errorf("the folder %s has no Go source", source)
	}
	return build(ctx, source, platform, log)
}

// PlatformOf returns the platform of an executable that Go has built.
func PlatformOf(path string) (string, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s is not a program that Go has built", path)
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"], nil
}

// A listedPackage is what `go list` says of one.
type listedPackage struct {
	ImportPath, Dir                             string
	Standard                                    bool
	Module                                      *listedModule
	GoFiles, IgnoredGoFiles, SFiles, EmbedFiles []string
}

type listedModule struct {
	Path, Version, GoMod string
	Replace              *listedModule
}

// SourceHash returns a hash of all that a folder of Go source is built from: the files of its packages on this machine,
// and the versions of all others. It does not depend on the machine, the folder's place or the kind of line ends in code.
func SourceHash(ctx context.Context, source string) (string, error) {
	cmd, _, err := goCommand(ctx, source, "linux/amd64", "list", "-buildvcs=false", "-deps", "-json=ImportPath,Dir,Standard,Module,GoFiles,IgnoredGoFiles,SFiles,EmbedFiles", ".")
	if err != nil {
		return "", err
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	listing, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list failed in %s (%w):\n%s", source, err, bytes.TrimSpace(chatter.ReplaceAll(complaints.Bytes(), nil)))
	}
	sum := sha256.New()
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return "", fmt.Errorf("read what go list says of %s: %w", source, err)
		}
		if err := p.writeTo(sum); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func (p *listedPackage) writeTo(sum io.Writer) error {
	if p.Standard {
		return nil
	}
	module := p.Module
	if module != nil && module.Replace != nil {
		module = module.Replace
	}
	if module != nil && module.Version != "" {
		fmt.Fprintf(sum, "package %q of %q %q\n", p.ImportPath, module.Path, module.Version)
		return nil
	}
	paths := map[string]string{}
	names := slices.Concat(p.GoFiles, p.IgnoredGoFiles, p.SFiles, p.EmbedFiles)
	for _, name := range names {
		paths[name] = filepath.Join(p.Dir, name)
	}
	if module != nil && module.GoMod != "" {
		names, paths["go.mod"] = append(names, "go.mod"), module.GoMod
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		data, err := os.ReadFile(paths[name])
		if err != nil {
			return err
		}
		if !slices.Contains(p.EmbedFiles, name) {
			data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		}
		fmt.Fprintf(sum, "file %q %q %x\n", p.ImportPath, filepath.ToSlash(name), sha256.Sum256(data))
	}
	return nil
}
