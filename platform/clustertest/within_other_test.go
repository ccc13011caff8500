//go:build !linux

package clustertest

import "errors"

func within(string, func() error) error { return errors.ErrUnsupported }
