package rows

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("1, 2; 3 4e2;")
	f.Add("1 2\n\n3 4")
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := Parse(text)
		if err != nil {
			return
		}
		plain := strings.NewReplacer("[", "", "]", ";").Replace(fmt.Sprint(rows))
		if again, err := Parse(plain); err != nil || !reflect.DeepEqual(again, rows) {
			t.Errorf("%v came back as %v, %v", rows, again, err)
		}
	})
}
