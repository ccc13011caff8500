// Platform runs TSDL models.
package main

import "github.com/tsdlplatform/tsdl-platform/platform/cli"

func main() { cli.Main() }
