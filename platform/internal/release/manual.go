package main

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/mod/modfile"

	tsdlplatform "github.com/tsdlplatform/tsdl-platform"
)

// sdkFolder holds the examples' copy of the SDK, as in a new plugin.
const sdkFolder = ".tsdl-sdk"

// manual returns what goes with the program on every system.
func (r *release) manual() (tree, error) {
	all, err := examplesModule()
	for _, top := range []string{"README.md", "docs", "examples"} {
		files, topErr := collect(os.DirFS(r.root), top, unreleased)
		all, err = append(all, files...), errors.Join(err, topErr)
	}
	return all, err
}

// unreleased picks hidden files, tests, keys and what the examples write.
func unreleased(base string) bool {
	return base == "out" || strings.HasPrefix(base, ".") || strings.HasSuffix(base, "_test.go") || strings.HasSuffix(base, ".key")
}

// examplesModule makes the examples a Go module, so that their plugins build without a checkout.
func examplesModule() (tree, error) {
	sdk, sdkErr := collect(tsdlplatform.SDK, ".", unreleased)
	sum, sumErr := tsdlplatform.SDK.ReadFile("go.sum")
	text, textErr := tsdlplatform.SDK.ReadFile("go.mod")
	mod, modErr := modfile.Parse("go.mod", text, nil)
	if err := errors.Join(sdkErr, sumErr, textErr, modErr); err != nil {
		return nil, err
	}
	err := errors.Join(
		mod.AddModuleStmt(modulePath+"/examples"),
		mod.AddRequire(modulePath, "v0.0.0"),
		mod.AddReplace(modulePath, "", "./"+sdkFolder, ""),
	)
	own := tree{{"go.mod", regular, modfile.Format(mod.Syntax)}, {"go.sum", regular, sum}}
	return append(own, sdk.under(sdkFolder)...).under("examples"), err
}
