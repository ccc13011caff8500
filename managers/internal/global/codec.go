package global

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
)

// formatVersion is the first byte of a stored command or state. The rest is a gob, so fields may
// be added to them and to the model, but not renamed.
const formatVersion = 1

// Encode returns the stored form of a command or a state.
func Encode[T Command | State](value *T) ([]byte, error) {
	data := bytes.NewBuffer([]byte{formatVersion})
	err := gob.NewEncoder(data).Encode(value)
	return data.Bytes(), err
}

// Decode reads what [Encode] returned.
func Decode[T Command | State](data []byte) (*T, error) {
	if len(data) == 0 {
		return nil, errors.New("the cluster's state is empty")
	}
	if data[0] != formatVersion {
		return nil, fmt.Errorf("the cluster's state is in format %d, and this program reads format %d", data[0], formatVersion)
	}
	value := new(T)
	return value, gob.NewDecoder(bytes.NewReader(data[1:])).Decode(value)
}
