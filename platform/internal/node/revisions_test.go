package node

import (
	"bytes"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func FuzzDecodeRevisionText(f *testing.F) {
	f.Add((&revisionText{Source: &managers.Source{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte("<model/>")}}, Limit: 1}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := decodeRevisionText(data)
		if err != nil {
			return
		}
		if again, err := decodeRevisionText(text.encode()); err != nil || !bytes.Equal(again.encode(), text.encode()) {
			t.Errorf("%+v came back as %+v, %v", text, again, err)
		}
	})
}

func FuzzDecodeLegacy(f *testing.F) {
	f.Add(legacyCodec.Append([]byte{legacyVersion}, &managers.Legacy{Revision: 3, Archive: managers.Archive{Revisions: []managers.Revision{{Model: "m", Number: 1}}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		legacy, err := decodeLegacy(data)
		if err != nil {
			return
		}
		if again, err := decodeLegacy(legacyCodec.Append([]byte{legacyVersion}, legacy)); err != nil || again.Revision != legacy.Revision {
			t.Errorf("%+v came back as %+v, %v", legacy, again, err)
		}
	})
}
