package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

// A stamp appends a line to a file for each step: its number, the input, the wall time and the process.
type stamp struct {
	Path  string             `param:"path" doc:"The file to append to."`
	X     agents.In[float64] `input:"x"`
	Steps int64              `state:"steps"`

	file  *os.File
	pid   int
	lines []byte
}

func (s *stamp) Start(env agents.Env) (err error) {
	s.pid = os.Getpid()
	s.file, err = env.Shape().Files.OpenFile(s.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	return err
}

func (s *stamp) Step(agents.Tick) error {
	s.Steps++
	s.lines = fmt.Appendln(s.lines, s.Steps, s.X.Get(), time.Now().UnixNano(), s.pid)
	return nil
}

func (s *stamp) Flush() error {
	_, err := s.file.Write(s.lines)
	s.lines = s.lines[:0]
	return err
}

func (s *stamp) Close() error { return errors.Join(s.Flush(), s.file.Close()) }
