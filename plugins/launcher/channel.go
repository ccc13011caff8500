package launcher

import (
	"cmp"
	"errors"

	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/channel"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/protocol"
)

// maxChannels bounds the files that one process's lanes hold open. Further lanes use their streams.
const maxChannels = 64

// offerChannel returns nil if the lane has to do without one.
func (p *Process) offerChannel() (*channel.Channel, *pb.Channel) {
	if p.channels.Add(1) <= maxChannels {
		c, offer, err := channel.Offer()
		if err == nil {
			return c, offer
		}
		p.log.Debug("a lane's exchanges go over gRPC", "error", err)
	}
	p.channels.Add(-1)
	return nil, nil
}

var _ lane.QuickRunner = (*remoteLane)(nil)

func (r *remoteLane) Ready() bool { return r.channel != nil && r.channel.Watched() }

func (r *remoteLane) TryExchange(req *lane.Request, resp *lane.Response) (done bool, err error) {
	if r.channel == nil {
		return false, nil
	}
	r.encode(req)
	r.sent = r.channel.TrySend(r.packRequest)
	if !r.sent || !r.channel.Arrived() {
		return false, nil
	}
	return true, r.Exchange(req, resp)
}

func (r *remoteLane) packRequest(b []byte) ([]byte, error) { return protocol.PackRequest(b, &r.out) }

func (r *remoteLane) callChannel() (err error) {
	if !r.sent {
		err = r.channel.Send(r.packRequest)
	}
	r.sent = false
	var data []byte
	if err == nil {
		data, err = r.channel.Receive()
	}
	if err == nil {
		err = protocol.UnpackResponse(&r.in, data)
	}
	if err == nil {
		return nil
	}
	r.channel.Interrupt() // the plugin then ends the stream, unless it has already
	if errors.Is(err, channel.ErrClosed) {
		return cmp.Or(r.stream.RecvMsg(&r.in), err)
	}
	return err
}

func (r *remoteLane) closeChannel() {
	if r.channel != nil {
		r.channel.Close()
		r.channel = nil
		r.process.channels.Add(-1)
	}
}
