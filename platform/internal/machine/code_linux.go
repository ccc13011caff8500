package machine

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ReleaseCode lets go of the pages of the program's own file, if the process has more than so many bytes of files in
// memory. They come back as they are used. Most are touched only once, and would otherwise stay until the machine runs short.
func ReleaseCode(limit int) {
	var size, resident, ofFiles int
	pages, _ := os.ReadFile("/proc/self/statm") // without it, the scan fails
	if _, err := fmt.Sscan(string(pages), &size, &resident, &ofFiles); err != nil || ofFiles*os.Getpagesize() <= limit {
		return
	}
	program, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return
	}
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is released
	for _, r := range cleanRanges(string(maps), program) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, r.start, r.end-r.start, syscall.MADV_DONTNEED) // it is only advice
	}
}

type addressRange struct{ start, end uintptr }

// cleanRanges finds the mappings of a file that cannot be written, and have no page that a loader or a debugger has changed.
func cleanRanges(smaps, path string) (ranges []addressRange) {
	var r addressRange
	for line := range strings.Lines(smaps) {
		var next addressRange
		var mode string
		if fields := strings.Fields(line); len(fields) > 2 && strings.HasSuffix(fields[0], ":") {
			if fields[0] == "Anonymous:" && fields[1] == "0" && r.end != 0 {
				ranges = append(ranges, r)
			}
		} else if _, err := fmt.Sscanf(line, "%x-%x %s", &next.start, &next.end, &mode); err == nil {
			r = addressRange{}
			if !strings.Contains(mode, "w") && strings.HasSuffix(line, " "+path+"\n") {
				r = next
			}
		}
	}
	return ranges
}
