package machine

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A group holds the tightest limits of the Linux control groups that the process is in, which is
// how containers and systemd bound it. The zero group has none.
type group struct{ cpu, ram limit }

// A limit is an amount, with the folder that counts its use.
type limit struct {
	amount float64
	dir    string
}

func (l *limit) lower(amount float64, dir string) {
	if amount > 0 && (l.amount == 0 || amount < l.amount) {
		*l = limit{amount, dir}
	}
}

// noMemoryLimit is below the number by which the first version of control groups says "none".
const noMemoryLimit = 1 << 60

// findGroup reads both versions of control groups, in the file system at root.
func findGroup(root string) (g group) {
	text, _ := os.ReadFile(filepath.Join(root, "proc/self/cgroup")) // other systems have none
	mounts := filepath.Join(root, "sys/fs/cgroup")
	for line := range strings.Lines(string(text)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) != 3 {
			continue
		}
		controllers := strings.Split(parts[1], ",")
		// A container may see its own group at the mount's root, under the host's name for it.
		for name, last := path.Clean("/"+parts[2]), ""; name != last; name, last = path.Dir(name), name {
			switch dir := filepath.Join(mounts, parts[1], name); {
			case parts[1] == "":
				g.cpu.lower(quota(number(dir, "cpu.max", 0), number(dir, "cpu.max", 1)), dir)
				g.ram.lower(number(dir, "memory.max", 0), dir)
			case slices.Contains(controllers, "cpu"):
				g.cpu.lower(quota(number(dir, "cpu.cfs_quota_us", 0), number(dir, "cpu.cfs_period_us", 0)), dir)
			case slices.Contains(controllers, "memory") && number(dir, "memory.limit_in_bytes", 0) < noMemoryLimit:
				g.ram.lower(number(dir, "memory.limit_in_bytes", 0), dir)
			}
		}
	}
	return g
}

func quota(time, period float64) float64 {
	if period == 0 {
		return 0
	}
	return time / period
}

func (l limit) of(all float64) float64 {
	if l.amount == 0 {
		return all
	}
	return min(l.amount, all)
}

func (g group) cores(all float64) float64  { return g.cpu.of(all) }
func (g group) memory(all float64) float64 { return g.ram.of(all) }

// cpuTime returns the seconds that everything under the CPU limit has used.
func (g group) cpuTime() float64 {
	if g.cpu.amount == 0 {
		return 0
	}
	return max(statistic(g.cpu.dir, "cpu.stat", "usage_usec")/1e6, number(g.cpu.dir, "cpuacct.usage", 0)/1e9)
}

// freeMemory returns what is left under the memory limit, of what the machine has available.
// Files that are merely cached give way, so they count as free.
func (g group) freeMemory(available float64) float64 {
	dir := g.ram.dir
	if g.ram.amount == 0 {
		return available
	}
	used := max(number(dir, "memory.current", 0), number(dir, "memory.usage_in_bytes", 0))
	cached := max(statistic(dir, "memory.stat", "inactive_file"), statistic(dir, "memory.stat", "total_inactive_file"))
	return min(max(g.ram.amount-used+cached, 0), available)
}

func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file)) // a file that is missing sets no limit
	return strings.Fields(string(text))
}

// number returns the i-th word of a file, or zero if that is no number.
func number(dir, file string, i int) float64 { return parse(words(dir, file), i) }

// statistic returns the number after a name in a file, or zero.
func statistic(dir, file, name string) float64 {
	all := words(dir, file)
	if i := slices.Index(all, name); i >= 0 {
		return parse(all, i+1)
	}
	return 0
}

func parse(words []string, i int) float64 {
	if i >= len(words) {
		return 0
	}
	value, _ := strconv.ParseFloat(words[i], 64) // "max" means none
	return value
}
