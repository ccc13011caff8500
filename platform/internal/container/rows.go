package container

import (
	"context"
	"fmt"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/managers"
)

// maxScans bounds the CPU and the memory that a node spends on tables of keys. Further requests wait.
const maxScans = 2

// Rows passes on the values of each instance of a keyed agent or shard, as [lane.DecodeRows] does. The lane gives them in
// small slices, and goes on stepping in between. An error of the fault Wrong says that asking again is of no use.
func (c *Container) Rows(ctx context.Context, id, name string, each func(row []lane.Reading)) error {
	r := c.run(id)
	if r == nil {
		return ErrNotHere
	}
	select {
	case c.scans <- struct{}{}:
		defer func() { <-c.scans }()
	case <-ctx.Done():
		return ctx.Err()
	}
	now, query := r.current(), agents.Message{Performative: agents.QueryRef, Receivers: []string{name}, Ontology: lane.RowsOntology}
	for {
		reply, err := now.send(ctx, name, query)
		switch {
		case err != nil:
			return err
		case reply.Performative == agents.NotUnderstood:
			return managers.Wrong.Errorf("its plugin cannot list keys; build it again with this release's SDK")
		case reply.Performative != agents.Inform:
			return fmt.Errorf("%s", reply.Content)
		}
		query.Content, err = lane.DecodeRows([]byte(reply.Content), func(row []lane.Reading) {
			r.recorder.Date(row)
			each(row)
		})
		if err != nil || query.Content == "" {
			return err
		}
	}
}
