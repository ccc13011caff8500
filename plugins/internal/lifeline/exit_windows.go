package lifeline

import "os"

func exit() { os.Exit(1) }
