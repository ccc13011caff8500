package trend

import (
	"testing"
	"time"
)

func TestTimesAsUsersWriteThem(t *testing.T) {
	now := time.Date(2026, 3, 28, 21, 30, 0, 0, time.UTC)
	for want, spellings := range map[string][]string{
		"2026-03-28T21:30:00Z": {"now", "0s"},
		"2026-03-28T00:00:00Z": {"today", "2026-03-28", " 2026-03-28 "},
		"2026-03-27T00:00:00Z": {"Yesterday"},
		"2026-03-27T21:30:00Z": {"24h", "1d", "-24h", "now-1d", "24h ago"},
		"2026-03-28T08:00:00Z": {
			"2026-03-28 08:00", "2026-03-28 08:00 UTC", "2026-03-28T09:00+01:00", "2026-03-28T09:00:00+0100",
			"2026-03-28 09:00:00.000+01", "2026-03-28 02:30:00 -0530",
		},
		"": {"24", "-24", "09:00", "03/04/2026", "2026-03-28 09:00 CET", "--1h", "ago"},
	} {
		for _, text := range spellings {
			date, err := ParseTime("since", text, now)
			if got := dateOf(date).Format(time.RFC3339); (err != nil) != (want == "") || err == nil && got != want {
				t.Errorf("%q gives %s and the error %v, not %q", text, got, err, want)
			}
		}
	}
}
