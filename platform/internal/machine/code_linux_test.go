package machine

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedCodeIsReleased(t *testing.T) {
	const smaps = `00400000-01000000 r-xp 00000000 fe:01 7   /opt/my plant/platform
Rss:                9000 kB
Anonymous:             0 kB
VmFlags: rd ex mr
01000000-01100000 r--p 00c00000 fe:01 7   /opt/my plant/platform
Anonymous:           128 kB
01100000-01200000 rw-p 00d00000 fe:01 7   /opt/my plant/platform
Anonymous:             0 kB
7f000000-7f100000 r--s 00000000 fe:01 9   /data/raft/raft.db
Anonymous:             0 kB
`
	if got := cleanRanges(smaps, "/opt/my plant/platform"); !slices.Equal(got, []addressRange{{0x400000, 0x1000000}}) {
		t.Errorf("got %x", got)
	}
}
