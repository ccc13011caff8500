package opcua

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
	"github.com/tsdlplatform/tsdl-platform/internal/uaclient"
)

func describe(k uaclient.Kind) string {
	name := strings.TrimPrefix(k.Element.String(), "TypeID")
	if k.Array {
		return "array of " + name
	}
	return name
}

// fromVariant returns a server's value as one of the given type, if nothing is lost by that.
func fromVariant(v *ua.Variant, t agents.Type) (agents.Value, error) {
	own := natural(v.Value())
	switch number := own.Type.Feeds(agents.Float); {
	case own.Type == t:
		return own, nil
	case number && t == agents.Float:
		return agents.Value{Type: t, Float: actuator.Number(own)}, nil
	case number && t == agents.Bool && !math.IsNaN(own.Float):
		return agents.Value{Type: t, Bool: actuator.Number(own) != 0}, nil
	case number && t == agents.Int:
		if n, fits := actuator.Integer(own, 64, true); own.Float == math.Trunc(own.Float) && fits {
			return agents.Value{Type: t, Int: int64(n)}, nil
		}
		return agents.Value{}, errors.New("its value is no int; write :float after the name")
	case number && t == agents.String:
		return agents.Value{Type: t, Text: own.String()}, nil
	}
	kind := describe(uaclient.Kind{Element: v.Type(), Array: v.Has(ua.VariantArrayValues)})
	if own.Type == agents.Unknown {
		return agents.Value{}, fmt.Errorf("no attribute can hold its type, %s", kind)
	}
	return agents.Value{}, fmt.Errorf("its type is %s; write :%s after the name", kind, own.Type)
}

// natural returns what gopcua has decoded as the value that suits it best, or one of type Unknown.
func natural(decoded any) agents.Value {
	switch v := decoded.(type) {
	case float64:
		return agents.Value{Type: agents.Float, Float: v}
	case float32:
		return agents.Value{Type: agents.Float, Float: numeric.Widen(v)}
	case bool:
		return agents.Value{Type: agents.Bool, Bool: v}
	case string:
		return agents.Value{Type: agents.String, Text: v}
	case *ua.LocalizedText:
		return agents.Value{Type: agents.String, Text: v.Text}
	case time.Time:
		return agents.Value{Type: agents.String, Text: v.UTC().Format(time.RFC3339Nano)}
	}
	switch v := reflect.ValueOf(decoded); {
	case v.CanInt():
		return agents.Value{Type: agents.Int, Int: v.Int()}
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return agents.Value{Type: agents.Int, Int: int64(v.Uint())}
	case v.CanUint():
		return agents.Value{Type: agents.Float, Float: float64(v.Uint())}
	case v.Kind() == reflect.Slice:
		list := make([]float64, v.Len())
		for i := range list {
			element := natural(v.Index(i).Interface())
			if !element.Type.Feeds(agents.Float) {
				return agents.Value{}
			}
			list[i] = actuator.Number(element)
		}
		return agents.Value{Type: agents.Floats, Floats: list}
	}
	return agents.Value{}
}

// numberTypes holds the Go type that gopcua wants for each of OPC UA's numbers.
var numberTypes = map[ua.TypeID]reflect.Type{
	ua.TypeIDBoolean: reflect.TypeFor[bool](), ua.TypeIDFloat: reflect.TypeFor[float32](), ua.TypeIDDouble: reflect.TypeFor[float64](),
	ua.TypeIDSByte: reflect.TypeFor[int8](), ua.TypeIDInt16: reflect.TypeFor[int16](), ua.TypeIDInt32: reflect.TypeFor[int32](), ua.TypeIDInt64: reflect.TypeFor[int64](),
	ua.TypeIDByte: reflect.TypeFor[uint8](), ua.TypeIDUint16: reflect.TypeFor[uint16](), ua.TypeIDUint32: reflect.TypeFor[uint32](), ua.TypeIDUint64: reflect.TypeFor[uint64](),
}

// defaultKinds are for the variables that take any type.
var defaultKinds = map[agents.Type]uaclient.Kind{
	agents.Float: {Element: ua.TypeIDDouble}, agents.Int: {Element: ua.TypeIDInt64}, agents.Bool: {Element: ua.TypeIDBoolean},
	agents.String: {Element: ua.TypeIDString}, agents.Floats: {Element: ua.TypeIDDouble, Array: true},
}

// toVariant returns the nearest value of a variable's kind, and whether v, which must not be NaN, is within its range.
func toVariant(v agents.Value, kind uaclient.Kind) (_ *ua.Variant, fits bool, err error) {
	var encoded any
	switch number := numberTypes[kind.Element]; {
	case number != nil && !kind.Array && v.Type.Feeds(agents.Float):
		into := reflect.New(number).Elem()
		fits = setNumber(into, v)
		encoded = into.Interface()
	case number != nil && kind.Array && v.Type == agents.Floats:
		into := reflect.MakeSlice(reflect.SliceOf(number), len(v.Floats), len(v.Floats))
		fits = true
		for i, f := range v.Floats {
			fits = setNumber(into.Index(i), agents.Value{Type: agents.Float, Float: f}) && fits
		}
		encoded = into.Interface()
		if kind.Element == ua.TypeIDByte { // or it would be a ByteString
			encoded = ua.ByteArray(into.Bytes())
		}
	case kind.Element == ua.TypeIDString && !kind.Array && v.Type == agents.String:
		encoded, fits = v.Text, true
	case kind.Element == ua.TypeIDLocalizedText && !kind.Array && v.Type == agents.String:
		encoded, fits = ua.NewLocalizedText(v.Text), true
	default:
		return nil, false, fmt.Errorf("its type, %s, cannot hold a value of type %s", describe(kind), v.Type)
	}
	variant, err := ua.NewVariant(encoded)
	return variant, fits, err
}

func setNumber(into reflect.Value, v agents.Value) (fits bool) {
	switch {
	case into.Kind() == reflect.Bool:
		into.SetBool(actuator.Number(v) != 0)
		return true
	case into.CanFloat():
		f, fits := actuator.Float(actuator.Number(v), into.Type().Bits())
		into.SetFloat(f)
		return fits
	}
	n, fits := actuator.Integer(v, into.Type().Bits(), into.CanInt())
	if into.CanInt() {
		into.SetInt(int64(n))
	} else {
		into.SetUint(n)
	}
	return fits
}
