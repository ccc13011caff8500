package node

import (
	"strings"
	"testing"
)

func TestASavedRunOfALaterVersionIsRefused(t *testing.T) {
	if _, err := decodeRun([]byte(`{"Version":200}`)); err == nil || !strings.Contains(err.Error(), "version 200") {
		t.Errorf("it gives %v", err)
	}
}
