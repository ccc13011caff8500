package tryout

import (
	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/senttable"
	"github.com/tsdlplatform/tsdl-platform/tsdl"
)

// withFiles is a catalogue whose classes get the tables that were sent with a model, and else the node's files.
type withFiles struct {
	tsdl.Catalogue
	job *Job
}

func (c withFiles) Declare(class string, params []agents.Param, shape *agents.Shape) []agents.Problem {
	if table, sent := c.job.Tables[senttable.Of(class, params, shape, c.job.Source.Path)]; sent && !c.Class(class).Custom {
		senttable.Give(shape, table)
		defer senttable.Take(shape) // a class with faulty parameters never gets to it
	}
	if c.job.Files != nil {
		shape.Files = *c.job.Files
	}
	return c.Catalogue.Declare(class, params, shape)
}
