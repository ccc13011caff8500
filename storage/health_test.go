package storage

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestHealth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h Health
		want := func(text string) {
			t.Helper()
			if got := fmt.Sprint(h.Trouble()); got != text {
				t.Errorf("got %s, want %s", got, text)
			}
		}
		_ = h.Follow(func() error {
			want("<nil>")
			time.Sleep(3500 * time.Millisecond)
			want("the disk is slow: a write has been waiting for 3s")
			return errors.New("full")
		})
		time.Sleep(time.Hour)
		want("full")
		must(t, h.Follow(func() error { want("full"); return nil }))
		want("<nil>")
	})
}
