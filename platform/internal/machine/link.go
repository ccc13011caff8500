package machine

import (
	"net"
	"path/filepath"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// These are in bytes a second. A link that does not tell its rate is taken for gigabit Ethernet.
const (
	megabit      = 1e6 / 8
	usualRate    = 1000 * megabit
	loopbackRate = 10_000 * megabit
)

// A link is the network interface by which a node reaches others. Loopback has no name here, since
// others' use of it takes nothing away.
type link struct {
	name string
	rate float64
}

func findLink(host string) link {
	ip := net.ParseIP(host)
	if host == "" || ip.IsLoopback() {
		return link{rate: loopbackRate}
	}
	interfaces, _ := net.Interfaces() // without them the rate is a guess
	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(ip) {
				if speed := number(filepath.Join("/sys/class/net", candidate.Name), "speed", 0); speed > 0 {
					return link{candidate.Name, speed * megabit}
				}
				return link{candidate.Name, usualRate}
			}
		}
	}
	return link{rate: usualRate}
}

// traffic returns the bytes that the link has carried for all programs.
func (l link) traffic() Traffic {
	if l.name == "" {
		return Traffic{}
	}
	all, _ := psnet.IOCounters(true) // then it counts as unused
	for _, counted := range all {
		if counted.Name == l.name {
			return Traffic{In: float64(counted.BytesRecv), Out: float64(counted.BytesSent)}
		}
	}
	return Traffic{}
}
