// Custom is a user's own build of the platform, with the tests' classes compiled in.
package main

import (
	"github.com/tsdlplatform/tsdl-platform/platform/cli"
	"github.com/tsdlplatform/tsdl-platform/platform/testdata/classes"
)

func main() { cli.Main(classes.All...) }
