package tsdl

import (
	"os"
	"path/filepath"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// standardStream is the path of standard output or input.
const standardStream = "-"

// checkFiles refuses to write a file that something else writes or reads.
func (c *checker) checkFiles() {
	type use struct {
		files agents.Files
		name  string
	}
	identities := map[use]string{}
	identity := func(files agents.Files, name string) string {
		key := use{files, name}
		if identities[key] == "" {
			identities[key] = identify(files.Path(name), c.onDisk)
		}
		return identities[key]
	}
	own, readers, writers := map[string]bool{}, map[string]string{}, map[string]string{}
	for _, path := range c.files {
		own[identify(path, c.onDisk)] = true
	}
	for i := range c.agents {
		if shape := c.agents[i].Shape; shape.Reads != "" && shape.Reads != standardStream {
			readers[identity(shape.Files, shape.Reads)] = c.agents[i].Name
		}
	}
	for i := range c.agents {
		shape := c.agents[i].Shape
		if shape.Writes == "" || shape.Writes == os.DevNull || c.drafts[i].declared.failed {
			continue
		}
		file, name := standardStream, "standard output"
		if shape.Writes != standardStream {
			file, name = identity(shape.Files, shape.Writes), shape.Writes
		}
		if writer, written := writers[file]; written {
			c.report.add(c.valueSite(i, shape.Writes), "agent %q already writes to %s", writer, name)
		} else if reader, read := readers[file]; read {
			c.report.add(c.valueSite(i, shape.Writes), "writing %s would destroy what agent %q reads", name, reader)
		} else if own[file] {
			c.report.add(c.valueSite(i, shape.Writes), "writing %s would destroy a file of the model", name)
		} else {
			writers[file] = c.agents[i].Name
		}
	}
}

// valueSite returns the site of an agent's parameter with the given value, else the agent's.
func (c *checker) valueSite(agent int, value string) site {
	for j, param := range c.agents[agent].Params {
		if param.Value == value {
			return c.site(agent, c.drafts[agent].paramAt[j])
		}
	}
	return c.agentSite(agent)
}

// identify returns the same text for all paths to one file, which need not exist. It follows
// links only if the file is on this machine's disk.
func identify(path string, onDisk bool) string {
	path = absolute(path)
	if !onDisk {
		return path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// absolute leaves a path relative only if there is no working directory.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return filepath.Clean(path)
}
