package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// Chore passes on its input after a while. At chosen values it fails, hangs or ends its process.
type Chore struct {
	Takes   time.Duration `param:"takes" default:"0s"`
	FailAt  float64       `param:"fail-at" default:"-1"`
	HangAt  float64       `param:"hang-at" default:"-1"`
	CrashAt float64       `param:"crash-at" default:"-1"`
	// Once, unless empty, names a folder that it makes before it crashes. If that exists, it does not crash.
	Once string `param:"once" default:""`

	N   agents.In[float64]  `input:"n"`
	Out agents.Out[float64] `output:"value"`
}

func (c *Chore) Step(agents.Tick) error {
	time.Sleep(c.Takes)
	switch n := c.N.Get(); n {
	case c.FailAt:
		return fmt.Errorf("cannot do %v", n)
	case c.HangAt:
		time.Sleep(time.Hour)
	case c.CrashAt:
		if err := os.Mkdir(c.Once, 0o700); !errors.Is(err, os.ErrExist) {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			time.Sleep(time.Hour)
		}
	}
	c.Out.Set(c.N.Get())
	return nil
}
