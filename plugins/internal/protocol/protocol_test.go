package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/host"
	"github.com/tsdlplatform/tsdl-platform/internal/lane"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/plugins/internal/pb"
)

// A filler gives every field of a value a different content, so that a field that is lost or
// swapped shows. Booleans have too few values for that, so only one of them is set at a time.
type filler struct{ count, bools, trueBool int }

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(-int64(f.count), 5).In(time.FixedZone("", -7200))
	case *lane.Snapshot: // travels in its own encoding
		*p = lane.Snapshot{Class: "class", State: []byte{1}, Last: int64(f.count)}
	case *int64:
		*p = math.MinInt64 + int64(f.count)
	default:
		f.fillKind(v)
	}
}

func (f *filler) fillKind(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() { // an unexported field stays in its process
				f.fill(field)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case kind == reflect.Interface: // a service of the node, which stays there
	case kind == reflect.Bool:
		v.SetBool(f.bools == f.trueBool)
		f.bools++
	case kind == reflect.String:
		v.SetString(fmt.Sprint("not UTF-8 \xff", f.count))
	case v.CanInt():
		v.SetInt(-int64(f.count))
	case v.CanUint():
		v.SetUint(math.MaxUint64 - uint64(f.count))
	default:
		v.SetFloat(float64(f.count) / 3)
	}
}

func checkCarried[T any](t *testing.T, trip func(T) (T, error)) {
	t.Helper()
	for trueBool, bools := 0, 1; trueBool < bools; trueBool++ {
		var sent T
		f := filler{trueBool: trueBool}
		f.fill(reflect.ValueOf(&sent).Elem())
		bools = f.bools
		if got, err := trip(sent); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("a field is not carried (%v); add it to plugin.proto and to this package:\nsent %+v\n got %+v", err, sent, got)
		}
	}
}

// overWire also adds a field from a later release, which the receiver must pass over.
func overWire[M proto.Message](t *testing.T, m M) M {
	t.Helper()
	data, err := proto.Marshal(m)
	data = protowire.AppendString(protowire.AppendTag(data, 999, protowire.BytesType), "news")
	received := m.ProtoReflect().New().Interface().(M)
	if err = errors.Join(err, proto.Unmarshal(data, received)); err != nil {
		t.Fatal(err)
	}
	return received
}

func TestEveryFieldIsCarried(t *testing.T) {
	type question struct {
		Class  string
		Params []agents.Param
		Shape  *agents.Shape
	}
	type answer struct {
		Shape    *agents.Shape
		Problems []agents.Problem
	}
	type start struct {
		Run   host.Run
		Specs []host.Spec
	}
	checkCarried(t, func(v []*spec.Class) ([]*spec.Class, error) {
		for _, class := range v {
			class.Custom, class.Build = false, "" // the node sets them
		}
		return DecodeClasses(overWire(t, EncodeClasses(v))), nil
	})
	checkCarried(t, func(v question) (got question, _ error) {
		got.Class, got.Params, got.Shape = DecodeQuestion(overWire(t, EncodeQuestion(v.Class, v.Params, v.Shape)))
		return got, nil
	})
	checkCarried(t, func(v answer) (got answer, _ error) {
		got.Shape, got.Problems = DecodeAnswer(overWire(t, EncodeAnswer(v.Shape, v.Problems)))
		return got, nil
	})
	checkCarried(t, func(v start) (got start, err error) {
		got.Run, got.Specs, err = DecodeStart(overWire(t, EncodeStart(v.Run, v.Specs)))
		return got, err
	})
	checkCarried(t, func(v []lane.Farewell) ([]lane.Farewell, error) {
		return DecodeFarewells(overWire(t, &pb.StopResponse{Farewells: EncodeFarewells(v)}).Farewells), nil
	})
	checkCarried(t, func(v *lane.Plan) (*lane.Plan, error) { return DecodePlan(overWire(t, EncodePlan(v))) })
	checkCarried(t, func(v lane.Call) (lane.Call, error) { return DecodeCall(overWire(t, EncodeCall(v))), nil })

	// These are reused from one exchange to the next.
	var (
		request  pb.Request
		response pb.Response
		decoder  Decoder
	)
	checkCarried(t, func(v lane.Request) (got lane.Request, err error) {
		for i := range v.Commands {
			v.Commands[i].Amendment = nil // only the platform's own lanes take amendments
		}
		EncodeRequest(&request, &v)
		err = decoder.DecodeRequest(&got, overWire(t, &request))
		return got, err
	})
	checkCarried(t, func(v lane.Response) (got lane.Response, err error) {
		EncodeResponse(&response, &v)
		err = decoder.DecodeResponse(&got, overWire(t, &response))
		got.Amended = v.Amended
		return got, err
	})
}

func TestEveryFieldIsPackedAndNoneLingers(t *testing.T) {
	var (
		sentRequest, request   pb.Request
		sentResponse, response pb.Response
		decoder                Decoder
	)
	requestTrip := func(v lane.Request) (got lane.Request, err error) {
		for i := range v.Commands {
			v.Commands[i].Amendment = nil
		}
		EncodeRequest(&sentRequest, &v)
		data, err := PackRequest(nil, &sentRequest)
		err = errors.Join(err, UnpackRequest(&request, data), decoder.DecodeRequest(&got, &request))
		clear(data)
		return got, err
	}
	responseTrip := func(v lane.Response) (got lane.Response, err error) {
		EncodeResponse(&sentResponse, &v)
		data, err := PackResponse(nil, &sentResponse)
		err = errors.Join(err, UnpackResponse(&response, data), decoder.DecodeResponse(&got, &response))
		clear(data)
		got.Amended = v.Amended
		return got, err
	}
	checkCarried(t, requestTrip)
	checkCarried(t, responseTrip)
	if got, err := requestTrip(lane.Request{}); err != nil || !reflect.DeepEqual(got, lane.Request{Flows: []lane.Flow{}}) {
		t.Errorf("an empty request became %+v, %v", got, err)
	}
	if got, err := responseTrip(lane.Response{}); err != nil || !reflect.DeepEqual(got, lane.Response{Flows: []lane.Flow{}}) {
		t.Errorf("an empty response became %+v, %v", got, err)
	}
}

// FuzzUnpackResponse checks that whatever is accepted can be packed again, to the same effect.
func FuzzUnpackResponse(f *testing.F) {
	var m pb.Response
	EncodeResponse(&m, &lane.Response{Due: 7, Flows: []lane.Flow{{Chunks: []lane.Chunk{{Count: 1, Data: []byte("data")}}}}})
	whole, err := PackResponse(nil, &m)
	if err != nil {
		f.Fatal(err)
	}
	for n := range whole {
		f.Add(whole[:n+1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second pb.Response
		if UnpackResponse(&first, data) != nil || new(Decoder).DecodeResponse(new(lane.Response), &first) != nil {
			return
		}
		again, err := PackResponse(nil, &first)
		if err = errors.Join(err, UnpackResponse(&second, again)); err != nil || !proto.Equal(&first, &second) {
			t.Errorf("%v became %v, %v", &first, &second, err)
		}
	})
}

func TestASharedShapeIsSentOnce(t *testing.T) {
	shared := &agents.Shape{Memo: "shared"}
	m := EncodeStart(host.Run{}, []host.Spec{{Shape: shared}, {Shape: new(agents.Shape)}, {Shape: shared}})
	if _, specs, err := DecodeStart(m); err != nil || len(m.Shapes) != 2 || specs[0].Shape != specs[2].Shape {
		t.Errorf("sent %d shapes, and got %v, %v", len(m.Shapes), specs, err)
	}
}

func TestRaggedFlowsAreRefused(t *testing.T) {
	for i, spoil := range []func(*pb.Flows){
		func(m *pb.Flows) { m.Lost = nil },
		func(m *pb.Flows) { m.Seq = nil },
		func(m *pb.Flows) { m.Chunks[0]++ },
	} {
		m := encodeFlows(nil, []lane.Flow{{Chunks: make([]lane.Chunk, 1)}})
		spoil(m)
		if _, err := new(Decoder).decodeFlows(m); err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
}

func TestLogRecordsKeepTheirContent(t *testing.T) {
	var sent, direct, relayed bytes.Buffer
	say := func(h slog.Handler) {
		slog.New(h).With("agent", "a").WithGroup("g").Warn("two\nlines", "z", 9007199254740993, "nan", math.NaN(),
			"error", errors.New("no"), "wait", time.Second, "ok", true)
	}
	say(NewLogHandler(&sent, slog.LevelInfo))
	say(slog.NewTextHandler(&direct, nil))
	record, ok := DecodeRecord(strings.TrimPrefix(sent.String(), RecordMark))
	err := slog.NewTextHandler(&relayed, nil).Handle(t.Context(), record)
	_, want, _ := strings.Cut(direct.String(), " ")
	if _, got, _ := strings.Cut(relayed.String(), " "); !ok || err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func FuzzDecodeRecord(f *testing.F) {
	for _, seed := range []string{`{"level":"INFO","msg":"m","a":[1,{"b":null}]}`, `{"time":1}`, `[]`, `7`, `{"level"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if record, ok := DecodeRecord(text); ok && record.Time.IsZero() {
			t.Error("the record has no time")
		}
	})
}
