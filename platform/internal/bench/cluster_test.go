package main

import "testing"

func TestStampsTellRightFromWrong(t *testing.T) {
	stamps, err := parseStamps("2 2 20 8\n1 1 10 7\n3 3 3") // the last line is still being written
	if err != nil || len(stamps) != 2 || stamps[0].pid != 7 || stamps[1].wall.UnixNano() != 20 {
		t.Errorf("got %v, %v", stamps, err)
	}
	for name, text := range map[string]string{
		"no step":       "",
		"lost sample":   "1 1 10 7\n2 3 20 7\n",
		"lost state":    "1 1 10 7\n1 2 20 8\n",
		"repeated step": "1 1 10 7\n1 1 20 8\n",
	} {
		b := &bench{dir: t.TempDir()}
		if err := b.write("stamps", text); err != nil {
			t.Fatal(err)
		}
		if _, err := b.finalStamps("stamps"); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
