package launcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/channel"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

var _ lane.Host = (*Process)(nil)

// Start implements [lane.Host].
func (p *Process) Start(ctx context.Context, run host.Run, specs []host.Spec) ([]lane.Failure, error) {
	if p.revision < protocol.KeysRevision && slices.ContainsFunc(specs, func(s host.Spec) bool { return s.Keyed != nil }) {
		return nil, p.outdated()
	}
	p.child.output.noteSecrets(specs...)
	request := protocol.EncodeStart(run, specs)
	request.Outboxes = p.outboxes.Admit(run, specs)
	m, err := p.service.Start(ctx, request)
	if err != nil {
		return nil, p.explain(ctx, err)
	}
	return protocol.DecodeFailures(m.Failures), nil
}

func (p *Process) outdated() error {
	return fmt.Errorf("plugin %s was built before keys and tasks existed; build it again with this release's SDK", p.name)
}

// Forces reports whether the plugin's lanes can force an attribute.
func (p *Process) Forces() bool { return p.revision >= protocol.ForcesRevision }

// Journals reports whether the plugin's lanes can be recorded and replayed.
func (p *Process) Journals() bool { return p.revision >= protocol.JournalsRevision }

// Stop implements [lane.Host].
func (p *Process) Stop(ctx context.Context, run string, names []string, continues bool) ([]lane.Farewell, error) {
	defer p.outboxes.Dismiss(run, names)
	m, err := p.service.Stop(ctx, &pb.StopRequest{Run: run, Names: names, Continues: continues})
	if err != nil {
		return nil, p.explain(ctx, err)
	}
	return protocol.DecodeFarewells(m.Farewells), nil
}

// Secured implements [lane.Host].
func (p *Process) Secured(ctx context.Context, run string, names []string) error {
	if _, err := p.service.Secured(ctx, &pb.SecuredRequest{Run: run, Names: names}); err != nil {
		return p.explain(ctx, err)
	}
	return nil
}

// Open implements [lane.Host]. The context bounds only the opening.
func (p *Process) Open(ctx context.Context, plan *lane.Plan, wake func()) (lane.Runner, error) {
	life, end := context.WithCancel(context.Background())
	r := &remoteLane{process: p, number: p.lastLane.Add(1), end: end}
	if !p.Forces() {
		r.outdated = plan.Imports
	}
	p.wakes.Store(r.number, wake)
	stop := context.AfterFunc(ctx, end)
	var err error
	if r.stream, err = p.service.Lane(life); err == nil {
		err = r.open(plan)
	}
	if !stop() || err != nil {
		r.forget()
		return nil, p.explain(ctx, err)
	}
	return r, nil
}

// A remoteLane stands in for a lane in a plugin process.
type remoteLane struct {
	process *Process
	number  uint64
	stream  pb.Plugin_LaneClient
	// channel is nil if the exchanges go over the stream.
	channel *channel.Channel
	// sent says that TryExchange has sent the request.
	sent    bool
	end     context.CancelFunc
	out     pb.Request
	in      pb.Response
	decoder protocol.Decoder
	// outdated holds the imports if the plugin needs their samples downgraded.
	outdated []lane.Import
}

// open sends the plan, and offers a channel if one is to be had.
func (r *remoteLane) open(plan *lane.Plan) error {
	opening := &pb.Opening{Lane: r.number, Plan: protocol.EncodePlan(plan)}
	r.channel, opening.Channel = r.process.offerChannel()
	if err := r.callStream(&pb.Request{Opening: opening}); err != nil {
		return err
	}
	if r.channel == nil || r.in.Joined == nil {
		r.closeChannel()
		return nil
	}
	if r.in.Joined.Virtual {
		r.channel.AllowSpinning()
	}
	context.AfterFunc(r.stream.Context(), r.channel.Interrupt)
	return nil
}

// downgraded returns a request that an earlier lane can read. It leaves the given one as it is.
func (r *remoteLane) downgraded(req lane.Request) *lane.Request {
	req.Flows = slices.Clone(req.Flows)
	for i := range req.Flows {
		flow := &req.Flows[i]
		attributes := r.outdated[flow.Index].Attributes
		flow.Chunks = slices.Clone(flow.Chunks)
		for j, chunk := range flow.Chunks {
			flow.Chunks[j] = lane.Downgrade(chunk, attributes)
		}
	}
	return &req
}

func (r *remoteLane) Exchange(req *lane.Request, resp *lane.Response) error {
	if !r.sent {
		r.encode(req)
	}
	var err error
	if r.channel != nil {
		err = r.callChannel()
	} else {
		err = r.callStream(&r.out)
	}
	if err == nil {
		err = r.decoder.DecodeResponse(resp, &r.in)
	}
	if err != nil {
		return r.process.explain(context.Background(), err)
	}
	return nil
}

func (r *remoteLane) encode(req *lane.Request) {
	if r.outdated != nil {
		req = r.downgraded(*req)
	}
	protocol.EncodeRequest(&r.out, req)
	if req.Lease != 0 {
		r.out.Sent = time.Now().UnixNano()
	}
}

func (r *remoteLane) callStream(m *pb.Request) error {
	// Sending on a broken stream gives EOF, and receiving then gives the reason.
	if err := r.stream.Send(m); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return r.stream.RecvMsg(&r.in)
}

func (r *remoteLane) Busy(ctx context.Context) (lane.Call, error) {
	m, err := r.process.service.Busy(ctx, &pb.BusyRequest{Lane: r.number})
	if err != nil {
		return lane.Call{}, r.process.explain(ctx, err)
	}
	return protocol.DecodeCall(m), nil
}

// Close waits until the plugin has released the lane, as its agents may join another at once.
func (r *remoteLane) Close() {
	defer r.forget()
	timer := time.AfterFunc(grace, func() { r.process.kill(errors.New("its process stopped answering, and was killed")) })
	defer timer.Stop()
	r.closeChannel()
	_ = r.stream.CloseSend()
	_ = r.stream.RecvMsg(&r.in)
}

func (r *remoteLane) forget() {
	r.closeChannel()
	r.end()
	r.process.wakes.Delete(r.number)
}
