package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// classFlags choose the classes that a command knows.
type classFlags struct{ plugins []string }

func (f *classFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.plugins, "plugins", nil, "load every plugin in `DIR`")
}

// catalogue returns the classes, which the caller must close.
func (a *app) catalogue(ctx context.Context, f classFlags) (*catalogue.Catalogue, error) {
	classes, err := catalogue.New(a.log, a.classes...)
	if err != nil {
		return nil, err
	}
	if err := classes.LoadFolders(ctx, f.plugins); err != nil {
		classes.Close()
		return nil, managers.Wrong.Errorf("%v", err)
	}
	return classes, nil
}

// modelFlags change how a model is read.
type modelFlags struct {
	set     []string
	virtual bool
	start   string
}

func (f *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.set, "set", nil, "override a constant, as `NAME=VALUE`")
	flags.BoolVar(&f.virtual, "virtual", false, "simulate: use virtual time, which runs as fast as possible")
	flags.StringVar(&f.start, "start", "", "begin a virtual run at `DATE`, as in 2026-03-28T21:00, unless its files give the date")
}

func (f modelFlags) options() (tsdl.Options, error) {
	set, err := pairs(f.set)
	return tsdl.Options{Set: set, Virtual: f.virtual, Start: f.start}, err
}

// check reads a model, and loads the plugins that it names.
func (f modelFlags) check(ctx context.Context, path string, classes *catalogue.Catalogue) (*spec.Model, error) {
	model, _, err := f.read(ctx, path, classes)
	return model, err
}

// read is check, and also returns the model's text if that can be read again, unlike a pipe's.
func (f modelFlags) read(ctx context.Context, path string, classes *catalogue.Catalogue) (*spec.Model, *node.Submission, error) {
	options, err := f.options()
	if err != nil {
		return nil, nil, err
	}
	src := tsdl.Parse(path, options)
	tables := src.Tables()
	model, err := classes.Check(ctx, src)
	if err != nil || model.Virtual {
		return model, nil, err
	}
	text := &node.Submission{Path: src.Files()[0], Files: map[string][]byte{}, Set: options.Set}
	for _, file := range src.Files() {
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() {
			text.Files[file], err = os.ReadFile(file)
		}
		if err != nil || text.Files[file] == nil {
			return model, nil, nil // the model runs without its text
		}
	}
	text.Tables, _ = readTables(text.Path, tables) // without them, the run reads its files again when it needs them
	return model, text, nil
}
