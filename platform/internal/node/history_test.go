package node

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/disk"
	"github.com/tsdlplatform/tsdl-platform/internal/disk/simdisk"
	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// A crowdedDisk has room for a checkpoint only while the history has at most one file.
type crowdedDisk struct{ disk.Disk }

func (d crowdedDisk) historyFiles() []string {
	names, _ := d.List(filepath.Join("/data", history.FolderName))
	return names
}

func (d crowdedDisk) OpenFile(path string, flag int) (disk.File, error) {
	if strings.Contains(path, "checkpoint") && len(d.historyFiles()) > 1 {
		return nil, syscall.ENOSPC
	}
	return d.Disk.OpenFile(path, flag)
}

func TestTheOldestHistoryGivesWayToACheckpoint(t *testing.T) {
	d := crowdedDisk{simdisk.New().Mount()}
	harness.Must(t, disk.MakeFolder(d, "/data"))
	for range 3 {
		s, err := history.OpenStore(d, "/data", history.LeastLimit)
		harness.Must(t, err)
		s.Append(history.Window{Session: s.NewSession()}, nil)
		harness.Must(t, errors.Join(s.Sync(), s.Tidy(t.Context())))
	}
	n, err := newNode(Config{DataDir: "/data", Disk: d, Log: slog.New(slog.DiscardHandler)}, nil)
	harness.Must(t, err)
	harness.Must(t, errors.Join(n.openEvents("", time.Now), n.storeRun("m", new(managers.Earlier)), n.persist(), n.closeStore()))
	if left := d.historyFiles(); len(left) != 1 || !strings.HasPrefix(left[0], "0000000003") {
		t.Errorf("the history has the files %v", left)
	}
}
