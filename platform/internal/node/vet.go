package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/secret"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// vet tells why this node could not run an agent, with its own version of the class, its own secrets and
// its own files. It starts nothing, because the agent's predecessor is still running.
func (n *Node) vet(c *managers.Candidate) (refusal error) {
	if c.Plugin == nil {
		return n.vetWith(n.config.Classes, c)
	}
	err := n.builds.Ask(n.ctx, *c.Plugin, func(classes tsdl.Catalogue) { refusal = n.vetWith(classes, c) })
	return cmp.Or(err, refusal)
}

func (n *Node) vetWith(classes tsdl.Catalogue, c *managers.Candidate) error {
	class := classes.Class(c.Class)
	if class == nil {
		return fmt.Errorf("it has no class %s", c.Class)
	}
	if err := host.CheckInputs(class, c.Shape); err != nil || c.SentTable {
		return err
	}
	params := slices.Clone(c.Params)
	for i, p := range params {
		if p.Env == "" {
			continue
		}
		var err error
		if params[i].Value, err = n.secret(p.Env); err != nil {
			return err
		}
	}
	shape := *c.Shape
	if n.cluster != nil && n.cluster.files != nil {
		shape.Files = *n.cluster.files
	}
	if err := vetShape(classes, class, params, &shape, c.Needed); err != nil {
		return errors.New(secret.Conceal(err.Error(), params))
	}
	return nil
}

func vetShape(classes tsdl.Catalogue, class *spec.Class, params []agents.Param, shape *agents.Shape, needed []string) error {
	if !host.Repeatable(shape) {
		return nil
	}
	own, problems := host.Redeclare(classes, class, params, shape)
	if len(problems) > 0 {
		return problems[0]
	}
	builtin := !class.Custom
	anyType := builtin && shape.Reads != "" // it keeps the model's types, whatever it would guess from this node's rows
	for _, a := range shape.Attributes {
		has := func(b agents.Attribute) bool { return b.Name == a.Name && (b.Type == a.Type || anyType) }
		if slices.Contains(needed, a.Name) && !slices.ContainsFunc(own.Attributes, has) {
			return fmt.Errorf("there it has no %s attribute %q, which is read", a.Type, a.Name)
		}
	}
	// Classes leave their checks of secrets to Start. Only a plugin's Declare is promised never to see them.
	if builtin && len(shape.Secrets) > 0 {
		plain := slices.Clone(params)
		for i := range plain {
			plain[i].Env = ""
		}
		if own, problems = host.Redeclare(classes, class, plain, shape); len(problems) > 0 {
			return problems[0]
		}
	}
	return vetFiles(own)
}

func vetFiles(shape *agents.Shape) error {
	if shape.Reads != "" && shape.Reads != "-" && shape.Files.Confined {
		if err := tryOpen(shape.Files, shape.Reads, os.O_RDONLY); err != nil {
			return err
		}
	}
	if shape.Writes != "" && shape.Writes != "-" {
		return checkWritable(shape.Files, shape.Writes)
	}
	return nil
}

func tryOpen(files agents.Files, name string, flag int) error {
	file, err := files.OpenFile(name, flag|syscall.O_NONBLOCK)
	if err != nil {
		return err
	}
	return file.Close()
}

// checkWritable finds out whether a file could be written or made, and leaves it as it is.
func checkWritable(files agents.Files, name string) error {
	path := files.Path(name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // closing a pipe or a device would tell its other end
	}
	if err := tryOpen(files, name, os.O_WRONLY); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		probe, err := os.CreateTemp(dir, ".probe-")
		if err == nil {
			return errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return fmt.Errorf("it cannot make %s in %s: %w", name, dir, errors.Unwrap(err))
		}
	}
}
