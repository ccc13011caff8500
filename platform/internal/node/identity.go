package node

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/managers/feature"
	"github.com/tsdlplatform/tsdl-platform/storage"
)

// An identity is what makes a node the same one after a restart, wherever it then is.
type identity struct {
	Version  int
	Name, ID string
	Witness  bool `json:",omitempty"`
	// Level is the highest at which the node has worked, and Release the version with which it got there.
	Level   feature.Level `json:",omitempty"`
	Release string        `json:",omitempty"`
}

const (
	identityFile = "identity.json"
	// identityVersion 1 has only the name and the ID.
	identityVersion = 2
)

// NameIn returns the name of the node that a data folder belongs to, if any.
func NameIn(dataDir string) (string, error) {
	known, err := readIdentity(disk.OS, dataDir)
	return known.Name, err
}

func readIdentity(d disk.Disk, dataDir string) (known identity, err error) {
	path := filepath.Join(dataDir, identityFile)
	data, err := d.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	if err == nil && (json.Unmarshal(data, &known) != nil || known.Version < 1 || known.Version > identityVersion) {
		err = fmt.Errorf("%s is damaged, or from a later version", path)
	}
	return known, err
}

func (i identity) write(d disk.Disk, dataDir string) error {
	i.Version = identityVersion
	data, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return disk.WriteFile(d, filepath.Join(dataDir, identityFile), data)
}

// readIdentity also refuses a data folder that is not for this node, in this role and with this build.
func (c *Cluster) readIdentity(d disk.Disk, dataDir, name string) (identity, error) {
	known, err := readIdentity(d, dataDir)
	switch {
	case err != nil, known.Name == "":
	case known.Name != name:
		err = managers.Wrong.Errorf("%s belongs to node %s, not to %s", dataDir, known.Name, name)
	case c.Witness && !known.Witness:
		err = managers.Wrong.Errorf("%s holds the agents' state and history of node %s, which a witness would not keep; "+
			"drain, stop and remove that node, and give the witness an empty --data-dir", dataDir, name)
	case known.Witness && !c.Witness:
		err = managers.Wrong.Errorf("%s belongs to the witness %s; give --witness, or an empty --data-dir to a node that is to run agents", dataDir, name)
	default:
		err = known.checkBuild(dataDir, c.Build)
	}
	return known, err
}

func (i identity) checkBuild(dataDir string, build feature.Build) error {
	if i.Level <= build.Newest {
		return nil
	}
	return managers.Wrong.Errorf("node %s is too old: it runs %v, but the cluster of %s has risen to level %d with version %s, and cannot go back; upgrade node %[1]s",
		i.Name, build, dataDir, i.Level, i.Release)
}

// identify returns the identity of the data folder's node, and makes one at the first start.
func (c *Cluster) identify(d disk.Disk, dataDir, name string) (identity, error) {
	known, err := c.readIdentity(d, dataDir, name)
	if err != nil || known.Name != "" {
		return known, err
	}
	fresh := identity{Name: name, ID: rand.Text(), Witness: c.Witness}
	return fresh, fresh.write(d, dataDir)
}

// Recover makes the survivors the only voters of a stopped node's cluster.
func Recover(dataDir string, survivors []string) error {
	name, err := NameIn(dataDir)
	if err != nil {
		return err
	}
	if name == "" {
		return managers.Wrong.Errorf("%s is not the data folder of a node", dataDir)
	}
	if !slices.Contains(survivors, name) {
		return managers.Wrong.Errorf("%s belongs to node %s, which is not among the survivors", dataDir, name)
	}
	dir, err := storage.OpenDir(disk.OS, dataDir)
	if err != nil {
		return err
	}
	return errors.Join(managers.Recover(dataDir, survivors), dir.Close())
}
