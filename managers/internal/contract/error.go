package contract

import (
	"errors"
	"fmt"
)

// A Fault says whose problem an error is.
type Fault uint8

// The faults.
const (
	// Failed means that a sound request could not be carried out.
	Failed Fault = iota
	// Wrong means that the request or its model is wrong, and Unknown that it names something
	// that does not exist. Neither has changed anything.
	Wrong
	Unknown
	// Unavailable means that no answer could be had. The request may still take effect.
	Unavailable
	// Outdated means that the request was based on a version that has been replaced.
	Outdated
	// Halted means that a node with agents of the model has stopped following its cluster. It passes
	// only between managers: the requester is told of it as Failed.
	Halted
	// Forbidden means that the request's token does not allow it. It has changed nothing.
	Forbidden
)

// An Error keeps its fault on the way between nodes.
type Error struct {
	Fault   Fault
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error with this fault.
func (f Fault) Errorf(format string, args ...any) error {
	return &Error{Fault: f, Message: fmt.Sprintf(format, args...)}
}

// FaultOf returns the fault of the first [Error] in err's chain, or else Failed.
func FaultOf(err error) Fault {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Fault
	}
	return Failed
}
