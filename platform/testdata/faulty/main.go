// Faulty serves the tests' classes as a plugin.
package main

import (
	"github.com/tsdlplatform/tsdl-platform/platform/testdata/classes"
	"github.com/tsdlplatform/tsdl-platform/plugins"
)

func main() {
	classes.Stall("start-gate")
	plugins.Serve(classes.All...)
}
