package state

import (
	"reflect"
	"testing"
	"testing/synctest"
	"time"
)

// asBuild restores all the fields of a struct, changes them, and saves them.
func asBuild[T any](t *testing.T, data []byte, want, next T) []byte {
	t.Helper()
	var got T
	var fields []Field
	for f := range reflect.TypeFor[T]().Fields() {
		fields = append(fields, Field{f.Name, f.Index})
	}
	kept, err := RestoreAll(reflect.ValueOf(&got).Elem(), fields, data, "foreign")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v, want %+v", got, err, want)
	}
	if data, err = Append(nil, reflect.ValueOf(&next).Elem(), fields); err != nil {
		t.Fatal(err)
	}
	return kept.Append(data)
}

func TestADroppedFieldWaitsForItsReturn(t *testing.T) {
	type whole struct{ a, b, foreign int }
	type less struct{ a int }
	data := asBuild(t, nil, whole{}, whole{1, 2, 3})
	data = asBuild(t, data, less{1}, less{4})
	if again := asBuild(t, data, less{4}, less{4}); len(again) != len(data) {
		t.Errorf("the state has grown from %d to %d bytes", len(data), len(again))
	}
	data = asBuild(t, data, struct{}{}, struct{}{})
	data = asBuild(t, data, whole{4, 2, 0}, whole{5, 6, 0})
	asBuild(t, data, whole{5, 6, 0}, whole{})
}

// A plant has a struct in each place from which a dropped field comes back.
type plant[T any] struct {
	main   struct{ inner T }
	spare  *T
	byUnit map[int]T
}

func plantOf[T any](main, spare T, byUnit map[int]T) plant[T] {
	return plant[T]{struct{ inner T }{main}, &spare, byUnit}
}

func TestAFieldThatAStructHasDroppedWaitsToo(t *testing.T) {
	type whole struct{ hours, starts, trips int }
	type less struct{ hours, starts int }
	type least struct{ hours int }
	data := asBuild(t, nil, plant[whole]{}, plantOf(whole{1, 2, 3}, whole{4, 5, 6}, map[int]whole{-200: {7, 8, 9}, 1: {1, 1, 1}}))
	data = asBuild(t, data, plantOf(less{1, 2}, less{4, 5}, map[int]less{-200: {7, 8}, 1: {1, 1}}),
		plantOf(less{11, 12}, less{14, 15}, map[int]less{-200: {17, 18}, 2: {2, 2}}))
	data = asBuild(t, data, plantOf(least{11}, least{14}, map[int]least{-200: {17}, 2: {2}}),
		plantOf(least{21}, least{24}, map[int]least{-200: {27}, 2: {2}}))
	back := plantOf(whole{21, 12, 3}, whole{24, 15, 6}, map[int]whole{-200: {27, 18, 9}, 2: {2, 2, 0}})
	if data = asBuild(t, data, back, back); len(data) != len(asBuild(t, nil, plant[whole]{}, back)) {
		t.Error("something is still kept")
	}
}

func TestADroppedFieldIsForgottenAfterAWeek(t *testing.T) {
	type pump struct{ hours, starts int }
	type lessPump struct{ hours int }
	type whole struct {
		early, late int
		pump        pump
	}
	type less struct {
		late int
		pump lessPump
	}
	type least struct{ pump lessPump }
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		data := asBuild(t, nil, whole{}, whole{1, 2, pump{3, 4}})
		time.Sleep(30 * day)
		data = asBuild(t, data, less{2, lessPump{3}}, less{2, lessPump{3}})
		time.Sleep(6 * day)
		data = asBuild(t, data, least{lessPump{3}}, least{lessPump{3}})
		asBuild(t, data, whole{1, 2, pump{3, 4}}, whole{})
		time.Sleep(2 * day)
		asBuild(t, data, whole{0, 2, pump{3, 0}}, whole{})
		time.Sleep(6 * day)
		if data = asBuild(t, data, least{lessPump{3}}, least{}); len(data) != len(asBuild(t, nil, least{}, least{})) {
			t.Error("something is still kept")
		}
	})
}
