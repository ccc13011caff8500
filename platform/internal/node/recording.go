package node

import (
	"context"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/wakeup"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/mesh"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
)

const (
	pruneInterval = 10 * time.Minute
	// framesTime is how long a node may take to send the next part of its recording.
	framesTime = 10 * time.Second
	// framesPart is the most that one message holds. A frame may be larger.
	framesPart = 1 << 20
)

// A recordingQuery asks a node for its tracks of a model, from a time on the cluster's clock.
type recordingQuery struct {
	Model string
	Since int64
}

// A recordingPart holds frames. More says that the last of them goes on in the next part.
type recordingPart struct {
	Frames []byte
	More   bool
}

var recordingService = mesh.Service[recordingQuery, recordingPart]("recording")

func (n *Node) recordingHere(ctx context.Context, q recordingQuery, send func(recordingPart) error) error {
	return n.container.Recording(ctx, q.Model, q.Since, func(frames []byte) error {
		for part := range slices.Chunk(frames, framesPart) {
			frames = frames[len(part):]
			if err := send(recordingPart{Frames: part, More: len(frames) > 0}); err != nil {
				return err
			}
		}
		return nil
	})
}

// Recording sends a file that holds what all nodes keep of a model's recording. It begins with the last images before
// the given time ago or, for zero, with the oldest. Its end names the nodes that could not be reached.
func (n *Node) Recording(ctx context.Context, model string, ago time.Duration, send func([]byte) error) error {
	q := recordingQuery{Model: model}
	if ago > 0 {
		q.Since = n.time.Clock.Now() - int64(ago)
	}
	var unreached []string
	var sendErr error
	begun := false
	for _, node := range n.managers.NodeNames() {
		err := n.recordingOn(ctx, node, q, func(frames []byte) error {
			if !begun {
				begun, frames = true, append(recording.Preamble(), frames...)
			}
			sendErr = send(frames)
			return sendErr
		})
		if sendErr != nil {
			return sendErr
		} else if err != nil {
			unreached = append(unreached, node)
		}
	}
	if !begun {
		return n.noRecording(model, unreached)
	}
	return send(recording.End(unreached))
}

// recordingOn passes on only whole frames, so that a node which is lost midway leaves the file sound.
func (n *Node) recordingOn(ctx context.Context, node string, q recordingQuery, send func([]byte) error) error {
	if node == n.config.Name {
		return n.container.Recording(ctx, q.Model, q.Since, send)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(framesTime, cancel)
	defer silence.Stop()
	var frames []byte
	return recordingService.Follow(ctx, n.cluster.mesh, node, q, func(part recordingPart) (err error) {
		silence.Stop()
		defer silence.Reset(framesTime)
		if frames = append(frames, part.Frames...); !part.More {
			err, frames = send(frames), frames[:0]
		}
		return err
	})
}

func (n *Node) noRecording(model string, unreached []string) error {
	switch d, err := n.managers.Deployment(model); {
	case err != nil:
		return err
	case d.Model.Record == 0 || d.Model.Virtual:
		return managers.Wrong.Errorf(`model %q is not recorded; give it record="24h", and run it in real time`, model)
	case unreached != nil:
		return managers.Unavailable.Errorf("no node in reach has a recording of model %q; out of reach are %q", model, unreached)
	}
	return managers.Wrong.Errorf("model %q has no recording here; that needs --data-dir, and no --record", model)
}

// pruneRecordings removes those that have expired, until ctx ends.
func (n *Node) pruneRecordings(ctx context.Context) {
	for wakeup.Sleep(ctx, pruneInterval); ctx.Err() == nil; wakeup.Sleep(ctx, pruneInterval) {
		if err := n.container.PruneRecordings(); err != nil {
			n.config.Log.Warn("remove old recordings", "error", err)
		}
	}
}
