package modbus

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/actuator"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/numeric"
)

const example = `"level = holding 10 int16 scale=0.1"`

// parseRegisters reads a list with an entry on each line or between semicolons:
//
//	NAME = TABLE ADDRESS [TYPE] [OPTION=VALUE ...]
//
// Along with errors it returns a register for every name that it has found.
func parseRegisters(text, wordOrder string) ([]*register, error) {
	var list []*register
	var errs []error
	named := map[string]*register{}
	for line, entry := range entries(text) {
		name, rest, _ := strings.Cut(entry, "=")
		r := &register{name: strings.TrimSpace(name), format: formats["uint16"], lowWordFirst: wordOrder == "low-first", bit: noBit, scale: 1}
		var err error
		switch words := strings.Fields(rest); {
		case len(strings.Fields(name)) != 1 || len(words) < 2:
			err = errors.New("write a name, an equals sign, a table and an address, as in " + example)
		case named[r.name] != nil:
			err = errors.New("the name is used twice")
		default:
			err = r.parse(words)
			list, named[r.name] = append(list, r), r
		}
		if err != nil {
			errs = append(errs, agents.Problem{Param: "registers", Line: line, Message: fmt.Sprintf("in %q: %v", entry, err)})
		}
	}
	if len(list)+len(errs) == 0 {
		return nil, agents.BadParam("registers", "it lists no register; write one a line, as in %s", example)
	}
	for _, r := range list {
		if r.factorName != "" {
			errs = append(errs, r.linkFactor(named[r.factorName]))
		}
	}
	return list, errors.Join(errs...)
}

// entries yields the entries of a list, each with the number of its line.
func entries(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(text, "\n") {
			for entry := range strings.SplitSeq(line, ";") {
				if entry = strings.TrimSpace(entry); entry != "" && !yield(i+1, entry) {
					return
				}
			}
		}
	}
}

func (r *register) linkFactor(factor *register) error {
	r.factor = factor
	switch start, end := r.span(); {
	case factor == nil:
		return agents.BadParam("registers", "the factor of %s is %q, but no register has that name", r.name, r.factorName)
	case factor.attributeType() != agents.Int:
		return agents.BadParam("registers", "%s is the factor of %s, so it must be an integer without scale, offset or factor", factor.name, r.name)
	case factor.table != r.table || end-start > maxReadWords:
		return agents.BadParam("registers", "%s and its factor %s are read in one request, so they must be in one table and within %d addresses", r.name, factor.name, maxReadWords)
	}
	return nil
}

func (r *register) parse(words []string) error {
	if r.table = table(words[0]); !slices.Contains([]table{coil, discrete, holding, input}, r.table) {
		return fmt.Errorf("the table %q is not one of coil, discrete, holding, input", r.table)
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
	// The type comes first, wherever it stands, because the options depend on it.
	var options []string
	for _, word := range words[2:] {
		if f, known := formats[word]; known && !r.table.bits() {
			r.format = f
		} else {
			options = append(options, word)
		}
	}
	for _, option := range options {
		if err := r.parseOption(option); err != nil {
			return err
		}
	}
	switch {
	case r.words == 0:
		return errors.New("text needs its length in registers, as in words=8")
	case r.scaled() && (r.encoding == text || r.bit != noBit):
		return errors.New("only a number can have a scale, an offset or a factor")
	case r.end() > math.MaxUint16+1:
		return errors.New("its last word lies beyond the last address")
	}
	return nil
}

func (r *register) parseOption(option string) (err error) {
	key, value, _ := strings.Cut(option, "=")
	switch order := value == "high-first" || value == "low-first"; {
	case key == "safe" && r.encoding == text:
		r.safe = agents.Value{Type: agents.String, Text: value}
	case key == "safe":
		r.safe, err = actuator.ParseSafe(value)
	case r.table.bits():
		err = fmt.Errorf("a single bit cannot have %q", option)
	case key == "scale":
		if r.scale, err = parseNumber(value); err == nil && math.IsInf(1/r.scale, 0) {
			err = errors.New("the scale must not be zero")
		}
	case key == "offset":
		r.offset, err = parseNumber(value)
	case key == "factor" && value != "":
		r.factorName = value
	case key == "bit" && (r.encoding == floating || r.encoding == text):
		err = errors.New("only an integer has bits")
	case key == "bit":
		r.bit, err = parseCount(key, value, 0, 16*r.words-1)
	case key == "words" && r.encoding != text:
		err = errors.New("only text has a length in words")
	case key == "words":
		r.words, err = parseCount(key, value, 1, maxWriteWords)
	case key == "word-order" && order:
		r.lowWordFirst = value == "low-first"
	case key == "byte-order" && order:
		r.lowByteFirst = value == "low-first"
	default:
		err = fmt.Errorf("%q is neither a type (int16, uint16, int32, uint32, int64, uint64, float32, float64, text) nor an option "+
			"(scale=N, offset=N, factor=NAME, bit=N, words=N, safe=N, and word-order or byte-order with =high-first or =low-first)", option)
	}
	return err
}

func parseCount(key, text string, lowest, highest int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < lowest || n > highest {
		return lowest, fmt.Errorf("%s must be a number from %d to %d", key, lowest, highest)
	}
	return n, nil
}

func parseNumber(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !numeric.Finite(f) {
		return 0, fmt.Errorf("%q is not a finite number", text)
	}
	return f, nil
}
