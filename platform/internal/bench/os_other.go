//go:build !linux

package main

import (
	"errors"
	"os/exec"
	"time"
)

var errNotLinux = errors.New("the benchmark runs only on Linux, whose /proc it measures processes with")

func hardware() (string, error)                      { return "", errNotLinux }
func memory(int) (resident, peak float64, err error) { return 0, 0, errNotLinux }
func privateMemory(int) (float64, error)             { return 0, errNotLinux }
func cpuTime(int) (time.Duration, error)             { return 0, errNotLinux }
func familyUsage(int) (usage, error)                 { return usage{}, errNotLinux }
func tie(*exec.Cmd)                                  {}
func nap(d time.Duration)                            { time.Sleep(d) }
func allowedCores() ([]int, error)                   { return nil, errNotLinux }
