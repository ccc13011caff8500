package main_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain runs four tests at once by default, whatever the number of cores: they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
