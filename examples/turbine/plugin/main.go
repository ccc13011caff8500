// A plugin for a jet engine's test stand: the engine, and a speed sensor that can be made to fail.
package main

import "github.com/tsdlplatform/tsdl-platform/plugins"

func main() { plugins.Serve(engine, sensor) }
