package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

var tableClass = agents.Define[keyTable]("table", `Looks up a row of a CSV file by a key, such as a machine's limits by its name.`+"\n\n```xml"+`
<agent name="limits" class="table">
  <input name="log" attribute="id"/>
  <parameter name="path">limits.csv</parameter>
  <parameter name="by">machine</parameter>
</agent>
`+"```"+`

The agent finds the row whose column `+"`by`"+` equals its input, and writes each other column as an attribute.
The file is read when the model is checked, in the same way as by `+"`csv.read`"+`. After you edit the file, apply the model again.

An input that is text must match exactly, so `+"`007`"+` is not `+"`7`"+`. An input that is a number matches the
same number however it is written. Two rows with the same key are an error.

If no row has the key, the attributes lose their values and turn stale, so a machine never gets another machine's row.
The sample is counted as skipped, and the log names the first 20 such keys. An empty cell takes away only the value of its own
attribute, and is not counted.

One agent serves all keys, and a reader with `+"`key`"+` remembers the row of each key. The agent steps at each sample, and ignores a period.`, agents.Keyless)

// maxNamedKeys bounds the unknown keys that the log names.
const maxNamedKeys = 20

type keyTable struct {
	Path     string `param:"path" required:"true" doc:"The CSV file, of at most 4 MiB."`
	By       string `param:"by" required:"true" doc:"The column that holds the keys."`
	Encoding string `param:"encoding" doc:"The encoding. UTF-8, UTF-16 and Windows-1252 are recognised without it."`
	csvSettings
	Inputs  []agents.Input  `input:"*" doc:"The key: text, a number or a bool."`
	Outputs []agents.Output `output:"*" doc:"One for each other column."`
	// Checksum tells a restart with the same rows from an update with others.
	Checksum uint32 `state:"checksum"`

	env agents.Env
	// key is the index of that input.
	key int
	// rows has the values of each key, of type Unknown for an empty cell.
	rows    map[string][]agents.Value
	unknown []string
}

func (k *keyTable) Declare(s *agents.Shape) error {
	if len(s.Secrets) > 0 {
		return agents.BadParam(s.Secrets[0], "it cannot come from the environment, because the file is read when the model is checked")
	}
	s.Reads, s.Period = k.Path, 0 // at a tick, a keyed reader could not tell whose row it gets
	rows, err := k.readRows(s)
	if err != nil {
		return err
	}
	memo, err := json.Marshal(tableMemo{Version: tableMemoVersion, Rows: rows})
	s.Memo = string(memo)
	return err
}

func (k *keyTable) Bind(s *agents.Shape) error {
	if err := k.findKey(s); err != nil || s.Inputs[k.key].Type == agents.Unknown {
		return err
	}
	_, err := k.index(s)
	return err
}

// findKey allows a second input, which an agent with a key of its own has.
func (k *keyTable) findKey(s *agents.Shape) error {
	k.key = slices.IndexFunc(s.Inputs, func(b agents.Binding) bool { return b.Label == "key" || len(s.Inputs) == 1 })
	switch {
	case len(s.Inputs) == 0:
		return errors.New("it needs an <input> for the key")
	case k.key < 0:
		return errors.New(`it has several inputs; choose the key with attribute="…", or mark it with as="key"`)
	case s.Inputs[k.key].Type == agents.Floats:
		return agents.BadInput(s.Inputs[k.key].Label, "a vector cannot be a key")
	}
	return nil
}

// index returns the memo's rows by their keys, as an input of the key's type gives them.
func (k *keyTable) index(s *agents.Shape) (map[string]tableRow, error) {
	var memo tableMemo
	if err := json.Unmarshal([]byte(s.Memo), &memo); err != nil || memo.Version != tableMemoVersion {
		return nil, errors.New("its rows were stored by another version of the platform; apply the model again")
	}
	rows := memo.Rows
	input, index := s.Inputs[k.key], make(map[string]tableRow, len(rows))
	for _, row := range rows {
		key := row.Plain
		if input.Type == agents.String {
			key = row.Text
		} else if isBool := key == "true" || key == "false"; key == "" || isBool != (input.Type == agents.Bool) {
			continue
		}
		if first, taken := index[key]; taken {
			return nil, agents.BadParam("path", "%s: lines %d and %d have the same key, %s", k.Path, first.Line, row.Line, key)
		}
		index[key] = row
	}
	if len(index) == 0 {
		return nil, agents.BadInput(input.Label, "it is of type %v, and no key in %s is; the first is %q", input.Type, k.Path, rows[0].Text)
	}
	return index, nil
}

// keyText spells a key, so that an int and a float of the same value are alike.
func keyText(v agents.Value) string {
	if v.Type == agents.Float && v.Float == math.Trunc(v.Float) && math.Abs(v.Float) < 1<<63 {
		return strconv.FormatInt(int64(v.Float), 10)
	}
	return v.String()
}

func (k *keyTable) Start(env agents.Env) error {
	if err := k.findKey(env.Shape()); err != nil {
		return err
	}
	index, err := k.index(env.Shape())
	if err != nil {
		return err
	}
	k.env, k.rows = env, make(map[string][]agents.Value, len(index))
	for key, row := range index {
		values := make([]agents.Value, len(k.Outputs))
		for i, cell := range row.Cells {
			if cell == nil {
				continue
			}
			if values[i], err = agents.ParseValue(k.Outputs[i].Type(), *cell); err != nil {
				return err
			}
		}
		k.rows[key] = values
	}
	if sum := crc32.ChecksumIEEE([]byte(env.Shape().Memo)); sum != k.Checksum {
		if k.Checksum != 0 {
			env.Wake() // the row of the present key may have changed
		}
		k.Checksum = sum
	}
	return nil
}

func (k *keyTable) Step(agents.Tick) error {
	in := &k.Inputs[k.key]
	key := in.Text()
	if in.Type() != agents.String {
		key = keyText(in.Value())
	}
	row, known := k.rows[key]
	if !known {
		k.noteUnknown(key)
	}
	for i := range k.Outputs {
		if out := &k.Outputs[i]; known && row[i].Type != agents.Unknown {
			out.SetValue(row[i])
		} else {
			out.Clear()
			out.Invalidate()
		}
	}
	return nil
}

func (k *keyTable) noteUnknown(key string) {
	k.env.Skip(1)
	if len(k.unknown) == maxNamedKeys {
		return
	}
	if key = fmt.Sprintf("%.100s", key); !slices.Contains(k.unknown, key) {
		k.unknown = append(k.unknown, key)
		k.env.Log().Warn("the table has no row for this key", "key", key, "path", k.Path)
	}
}
