package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/lines"
	"github.com/tsdlplatform/tsdl-platform/internal/charset"
)

// maxUnitCell is longer than any number with its unit.
const maxUnitCell = 48

var unitSigns = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL°%‰℃℉][\pL23²³°%/·*^]{0,9}( ?[A-Z]{1,2})?$`)
})

// cutUnit divides a cell such as "21.5 °C". The unit is nil unless the cell is a number and a unit.
func cutUnit(cell []byte) (number, unit []byte) {
	if len(cell) > maxUnitCell || !bytes.ContainsAny(cell[:min(len(cell), 4)], "0123456789") {
		return nil, nil
	}
	cell, _ = charset.UTF8(cell)
	start := bytes.IndexFunc(cell, func(r rune) bool {
		return unicode.IsLetter(r) && r != 'e' && r != 'E' || strings.ContainsRune("°%‰℃℉", r)
	})
	if start <= 0 {
		return nil, nil
	}
	number, unit = bytes.TrimSpace(cell[:start]), cell[start:]
	// One letter right after a number may as well be a factor or part of a name, as in 5k or 12A.
	attached := len(number) == start && len(unit) == 1 && unit[0] != '%'
	if attached && (bytes.ContainsAny(unit, "kKmMGT") || !bytes.ContainsAny(number, ".,")) {
		return nil, nil
	}
	if !unitSigns().Match(unit) || !isUnit(unit) || !isNumber(number) {
		return nil, nil
	}
	return number, unit
}

var unitWords = strings.Fields(`ts rn avg smp tot min max std unit units utc yyyy mm dd hh ss date time
	s ms us ns sec h hr d hz khz rpm m cm km um nm in ft mi mph kph kt l ml gal g mg kg t lb lbs n kn
	c f k deg degc degf degrees celsius rad pa hpa kpa mpa bar mbar psi atm v mv kv volts a ma amps ohm
	w kw mw wh kwh mwh va kva var j kj mol mmol umol ppm ppb db dbm lux lx rh pct percent count counts
	volt amp ampere watt watts meters second seconds pcs eur usd`)

func isUnit(cell []byte) bool {
	text, _ := lines.Text(cell)
	if text == "" || strings.ContainsAny(text[:1], "[(") || strings.HasPrefix(text, "°") {
		return true
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
	if len(words) == 0 {
		return !strings.ContainsAny(text, "0123456789") && !strings.ContainsFunc(text, unicode.IsLetter)
	}
	return !unicode.IsDigit(rune(text[0])) && !slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(unitWords, w) })
}
