package api

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
)

// A Beacon tells this user's client commands where a process serves the API. It is a file of two
// lines: the URL, and the model if the process runs just one.
type Beacon struct{ URL, Model string }

func beaconDir() (string, error) {
	dir, err := key.UserDir()
	return filepath.Join(dir, "running"), err
}

// Light makes the beacon visible until the returned function is called.
func (b Beacon) Light() (extinguish func(), err error) {
	dir, err := beaconDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, strconv.Itoa(os.Getpid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s\n%s\n", b.URL, b.Model), 0o600); err != nil {
		return nil, err
	}
	return func() { os.Remove(path) }, nil
}

// Beacons lists the processes that are serving, and clears away the beacons of those that died.
func Beacons() ([]Beacon, error) {
	dir, err := beaconDir()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var beacons []Beacon
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		data, err := os.ReadFile(path)
		lines := strings.Split(string(data), "\n")
		if err != nil || len(lines) < 3 {
			continue
		}
		if b := (Beacon{URL: lines[0], Model: lines[1]}); alive(file.Name()) && b.listening() {
			beacons = append(beacons, b)
		} else {
			os.Remove(path)
		}
	}
	return beacons, err
}

// alive keeps the token from going to whoever has taken over a dead process's port.
func alive(pid string) bool {
	n, err := strconv.Atoi(pid)
	if err != nil {
		return false
	}
	process, err := os.FindProcess(n)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func (b Beacon) listening() bool {
	u, err := url.Parse(b.URL)
	if err != nil {
		return false
	}
	conn, err := net.DialTimeout("tcp", u.Host, time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
