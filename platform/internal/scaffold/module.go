package scaffold

import (
	"fmt"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	tsdlplatform "github.com/tsdlplatform/tsdl-platform"
)

// linked lists the modules that a plugin links besides the SDK. A test compares it with the truth.
var linked = []string{
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

// moduleFile returns the go.mod of a new plugin, with the platform's own versions.
func moduleFile(name string) ([]byte, error) {
	data, err := tsdlplatform.SDK.ReadFile("go.mod")
	if err != nil {
		return nil, err
	}
	sdk, err := modfile.ParseLax("go.mod", data, nil)
	if err != nil {
		return nil, err
	}
	path := "example.com/" + name
	if module.CheckPath(path) != nil {
		path = "example.com/plugin"
	}
	b := fmt.Appendf(nil, "module %s\n\ngo %s\n\nrequire %s v0.0.0\n\nrequire (\n", path, sdk.Go.Version, sdk.Module.Mod.Path)
	for _, r := range sdk.Require {
		if slices.Contains(linked, r.Mod.Path) {
			b = fmt.Appendf(b, "\t%s %s // indirect\n", r.Mod.Path, r.Mod.Version)
		}
	}
	return fmt.Appendf(b, ")\n\n// The SDK of the platform that wrote this plugin. Keep the folder with the source.\nreplace %s => ./%s\n",
		sdk.Module.Mod.Path, sdkFolder), nil
}
