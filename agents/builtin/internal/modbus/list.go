package modbus

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
)

const example = `"level = holding 10 int16 scale=0.1"`

// parseRegisters reads a list with an entry on each line or between semicolons:
//
//	NAME = TABLE ADDRESS [TYPE] [scale=N] [offset=N] [word-order=ORDER] [safe=N]
//
// Along with errors it returns a register for every name that it has found.
func parseRegisters(text, wordOrder string) ([]register, error) {
	var list []register
	var errs []error
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == ';' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		name, rest, _ := strings.Cut(entry, "=")
		r := register{name: strings.TrimSpace(name), format: formats[0], lowFirst: wordOrder == "low-first", scale: 1}
		var err error
		switch words := strings.Fields(rest); {
		case len(strings.Fields(name)) != 1 || len(words) < 2:
			err = errors.New("write a name, an equals sign, a table and an address, as in " + example)
		case slices.ContainsFunc(list, func(other register) bool { return other.name == r.name }):
			err = errors.New("the name is used twice")
		default:
			err = r.parse(words)
			list = append(list, r)
		}
		if err != nil {
			errs = append(errs, agents.BadParam("registers", "in %q: %v", entry, err))
		}
	}
	if len(list)+len(errs) == 0 {
		return nil, agents.BadParam("registers", "it lists no register; write one a line, as in %s", example)
	}
	return list, errors.Join(errs...)
}

func (r *register) parse(words []string) error {
	if r.table = table(words[0]); !slices.Contains([]table{coil, discrete, holding, input}, r.table) {
		return fmt.Errorf("the table %q is not one of coil, discrete, holding, input", r.table)
	}
	if r.table.bits() {
		r.format = bitFormat
	}
	base := 10 // even with a leading zero, which manuals use for padding
	digits, hex := strings.CutPrefix(words[1], "0x")
	if hex {
		base = 16
	}
	address, err := strconv.ParseUint(digits, base, 16)
	if err != nil {
		return fmt.Errorf("the address %q is not a number from 0 to 65535", words[1])
	}
	r.address = int(address)
	for _, word := range words[2:] {
		if err := r.parseOption(word); err != nil {
			return err
		}
	}
	if r.end() > math.MaxUint16+1 {
		return errors.New("its second word lies beyond the last address")
	}
	return nil
}

func (r *register) parseOption(word string) (err error) {
	key, value, _ := strings.Cut(word, "=")
	switch i := slices.IndexFunc(formats, func(f format) bool { return f.name == word }); {
	case key == "safe":
		r.safe = new(float64)
		*r.safe, err = parseSafe(value)
	case r.table.bits():
		err = fmt.Errorf("a single bit cannot have %q", word)
	case i >= 0:
		r.format = formats[i]
	case key == "scale":
		if r.scale, err = parseNumber(value); err == nil && math.IsInf(1/r.scale, 0) {
			err = errors.New("the scale must not be zero")
		}
	case key == "offset":
		r.offset, err = parseNumber(value)
	case key == "word-order" && (value == "high-first" || value == "low-first"):
		r.lowFirst = value == "low-first"
	default:
		err = fmt.Errorf("%q is neither a type (int16, uint16, int32, uint32, float32) nor an option "+
			"(scale=N, offset=N, safe=N, word-order=high-first, word-order=low-first)", word)
	}
	return err
}

func parseSafe(text string) (float64, error) {
	if text == "true" || text == "false" {
		return float64(bitWord(text == "true")), nil
	}
	return parseNumber(text)
}

func parseNumber(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !finite(f) {
		return 0, fmt.Errorf("%q is not a finite number", text)
	}
	return f, nil
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
