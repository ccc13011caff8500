package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// debianFolder holds the package's own files.
const debianFolder = "deploy/debian"

// deb returns a Debian package, in the format of deb(5).
func (r *release) deb(t target, program []byte, manual tree) ([]byte, error) {
	var readErr error
	own := func(name string, mode fs.FileMode) entry {
		data, err := os.ReadFile(filepath.Join(r.root, debianFolder, filepath.Base(name)))
		readErr = errors.Join(readErr, err)
		return entry{name, mode, data}
	}
	installed := append(tree{
		{"usr/bin/platform", executable, program},
		{"usr/lib/" + product + "/plugins", folder, nil},
		own("usr/lib/systemd/system/"+product+".service", regular),
		own("etc/"+product+"/node.env", regular),
	}, manual.under("usr/share/doc/"+product)...)

	var sums, conffiles []byte
	kib := 0
	for _, e := range installed.listing() {
		kib += max(1, (len(e.data)+1023)/1024)
		switch {
		case e.mode.IsDir():
		case strings.HasPrefix(e.name, "etc/"):
			conffiles = fmt.Appendf(conffiles, "/%s\n", e.name)
		default:
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(e.data), e.name)
		}
	}
	control := fmt.Appendf(nil, "Package: %s\nVersion: %s\nArchitecture: %s\nInstalled-Size: %d\n%s",
		product, debianVersion(r.version), t.debian, kib, own("control", regular).data)
	controlTar, controlErr := tree{
		{"control", regular, control}, {"conffiles", regular, conffiles}, {"md5sums", regular, sums},
		own("postinst", executable), own("prerm", executable), own("postrm", executable),
	}.tarGz("./", r.date)
	dataTar, dataErr := installed.tarGz("./", r.date)

	ar := []byte("!<arch>\n")
	for _, e := range (tree{{"debian-binary", regular, []byte("2.0\n")}, {"control.tar.gz", regular, controlTar}, {"data.tar.gz", regular, dataTar}}) {
		ar = fmt.Appendf(ar, "%-16s%-12d%-6d%-6d%-8o%-10d`\n", e.name, r.date.Unix(), 0, 0, uint32(e.mode), len(e.data))
		if ar = append(ar, e.data...); len(ar)%2 == 1 {
			ar = append(ar, '\n')
		}
	}
	return ar, errors.Join(readErr, controlErr, dataErr)
}
