package mesh

import "testing"

// FuzzWithPort checks that a completed address needs no more completing.
func FuzzWithPort(f *testing.F) {
	for _, address := range []string{"plant-a", "[::1]", "fe80::1%eth0", ":7946"} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if complete, err := withPort(address, 1); err == nil {
			if again, err := withPort(complete, 2); err != nil || again != complete {
				t.Errorf("%q gives %q, and that gives %q, %v", address, complete, again, err)
			}
		}
	})
}
