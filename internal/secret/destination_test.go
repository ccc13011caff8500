package secret

import "testing"

func TestARuleAllowsItsAddressAndWhatIsBelowIt(t *testing.T) {
	rules := []string{"WEB_*=https://api.example/v1/", "MQTT=broker:1883"}
	for address, want := range map[string]bool{
		"https://api.example/v1":                 true,
		"https://api.example/v1/a/${id}?t=1.5":   true,
		"https://api.example/v1?x=..":            true,
		"https://api.example/v10":                false,
		"https://api.example/":                   false,
		"http://api.example/v1":                  false,
		"https://api.example/v1/../admin":        false,
		"https://api.example/v1/%2E%2E/admin":    false,
		"https://api.example/v1/${a}${b}/admin":  false,
		"https://api.example/v1/x@other.example": false,
		"https://api.example.other.example/v1":   false,
		"broker:1883":                            false,
	} {
		if got := Allows(rules, "WEB_TOKEN", address); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
	if !Allows(rules, "MQTT", "broker:1883") || Allows(rules, "MQTT", "broker:18830") || Allows([]string{"MQTT=tcp"}, "MQTT", "tcp://other") {
		t.Error("a broker's address must match as a whole")
	}
	for _, rule := range []string{"MQTT", "MQTT=", "=broker", "MQTT=tls://", "MQTT=https://*", "[=broker"} {
		if CheckDestination(rule) == nil {
			t.Errorf("%q passes for a rule", rule)
		}
	}
}
