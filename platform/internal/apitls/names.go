package apitls

import (
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var hostName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\*\.)?([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?\.)*([a-z0-9_][a-z0-9_-]{0,61})?[a-z0-9_]$`)
})

// ValidName reports whether a certificate can be issued for a host's name or an address.
func ValidName(name string) bool {
	names, addresses := classify([]string{name})
	return len(names)+len(addresses) > 0
}

// classify sorts candidates into names and addresses, without repeats and without those that are neither.
func classify(candidates []string) (names []string, addresses []net.IP) {
	for _, candidate := range candidates {
		name := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(candidate), "."))
		if address, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
			if ip := net.IP(address.AsSlice()); !ip.IsUnspecified() && !slices.ContainsFunc(addresses, ip.Equal) {
				addresses = append(addresses, ip)
			}
		} else if len(name) <= 253 && hostName().MatchString(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, addresses
}

// machineNames returns the names and addresses that this machine knows itself by. It asks no name server,
// and does without whatever it cannot read.
func machineNames() []string {
	names := []string{"localhost", "127.0.0.1", "::1"}
	if host, err := os.Hostname(); err == nil {
		hosts, _ := os.ReadFile("/etc/hosts")
		resolver, _ := os.ReadFile("/etc/resolv.conf")
		names = append(names, qualified(host, string(hosts), string(resolver))...)
	}
	assigned, _ := net.InterfaceAddrs()
	for _, a := range assigned {
		address, _, _ := strings.Cut(a.String(), "/")
		names = append(names, address)
	}
	return names
}

// qualified returns a host's name in each of its domains, given the texts of /etc/hosts and /etc/resolv.conf.
func qualified(host, hosts, resolver string) []string {
	short, _, _ := strings.Cut(strings.ToLower(host), ".")
	names := []string{host, short, short + ".local"}
	for line := range strings.Lines(strings.ToLower(hosts + "\n" + resolver)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "search" || fields[0] == "domain":
			for _, domain := range fields[1:] {
				names = append(names, short+"."+domain)
			}
		case slices.Contains(fields[1:], short) && strings.HasPrefix(fields[1], short+"."):
			names = append(names, fields[1])
		}
	}
	return names
}
