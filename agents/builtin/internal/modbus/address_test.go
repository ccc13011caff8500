package modbus

import "testing"

func TestAnAddressHasOnePort(t *testing.T) {
	for address, want := range map[string]string{"plc": "plc:502", "[::1]": "[::1]:502", "plc:502:502": "", "fe80::1": ""} {
		d := device{Address: address}
		if err := d.parseAddress(); d.hostPort != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", address, d.hostPort, err)
		}
	}
}
