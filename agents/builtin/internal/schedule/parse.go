package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/zone"
)

// maxText bounds a schedule's length in bytes.
const maxText = 64 << 10

const example = "Mon-Fri 22:00-06:00; Sat-Sun"

// days has a bit for each day, from Monday on.
type days uint8

const everyDay days = 1<<7 - 1

var (
	dayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	dayWords = map[string]days{"daily": everyDay, "everyday": everyDay, "weekday": 0b11111, "weekend": 0b11 << 5}

	// tokens finds times, words and single signs. A time's groups are its hour, minute, second and half of the day.
	tokens = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\d+)(?:[:.](\d+))?(?::(\d+))?(?: *([ap])\.?m\b\.?| *h\b)?|\pL+\.?|\S`)
	})
	// plainSigns undoes what word processors make of spaces and hyphens.
	plainSigns = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "–", "-", "—", "-", "−", "-", "‐", "-", "‑", "-", "..", "-", "every day", "daily")
)

// parseWeek reads entries that are divided by semicolons or lines.
func parseWeek(text string) (week, error) {
	if len(text) > maxText {
		return week{}, fmt.Errorf("it is longer than %d KiB", maxText>>10)
	}
	var p parser
	for lines := range strings.SplitSeq(text, ";") {
		p.wholeDays = false
		for entry := range strings.Lines(lines) {
			if err := p.entry(entry); err != nil {
				return week{}, fmt.Errorf("in %.80q: %w", strings.TrimSpace(entry), err)
			}
		}
	}
	if len(p.stretches) == 0 {
		return week{}, errors.New("it is empty; write days and times, as in " + example)
	}
	return newWeek(p.stretches), nil
}

type parser struct {
	// rest holds the entry's tokens that are still to be read, each with its groups.
	rest      [][]string
	stretches []stretch
	// wholeDays says that the latest days had no times, and that no semicolon has come since.
	wholeDays bool
}

// entry reads days and their ranges of time, in either order. After a comma, more of both may follow.
func (p *parser) entry(text string) error {
	p.rest = tokens().FindAllStringSubmatch(plainSigns.Replace(strings.ToLower(text)), -1)
	p.skipSeparators()
	timesFirst := p.atTime()
	for len(p.rest) > 0 {
		var ranges []stretch
		var err error
		if timesFirst {
			ranges, err = p.ranges()
		}
		on, daysErr := p.days()
		if err == nil && daysErr == nil && !timesFirst {
			ranges, err = p.ranges()
		}
		if err = cmp.Or(err, daysErr); err != nil {
			return err
		}
		if p.wholeDays && on == 0 {
			return errors.New("these times may be meant for the days on the line above; put them on that line, or end it with a semicolon")
		}
		p.wholeDays = ranges == nil
		p.add(cmp.Or(on, everyDay), ranges)
	}
	return nil
}

func (p *parser) add(on days, ranges []stretch) {
	if ranges == nil {
		ranges = []stretch{{0, zone.Day}}
	}
	for day := range dayNames {
		for i := 0; i < len(ranges) && on&(1<<day) != 0; i++ {
			midnight := time.Duration(day) * zone.Day
			p.stretches = append(p.stretches, stretch{midnight + ranges[i].from, midnight + ranges[i].to})
		}
	}
}

func (p *parser) atTime() bool { return len(p.rest) > 0 && p.rest[0][1] != "" }

// take passes the next token if it is one of those given.
func (p *parser) take(choices ...string) bool {
	found := len(p.rest) > 0 && slices.Contains(choices, p.rest[0][0])
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

func (p *parser) takeDash() bool { return p.take("-", "to", "until", "through") }

func (p *parser) skipSeparators() {
	for more := true; more; {
		more = p.take(",", "and", "&", "+", ":", "from", "on")
	}
}

// days reads days and ranges of days, up to a time. A range may go over the end of the week.
func (p *parser) days() (on days, err error) {
	for len(p.rest) > 0 && !p.atTime() {
		if several := dayWords[strings.TrimSuffix(p.rest[0][0], "s")]; several != 0 {
			on, p.rest = on|several, p.rest[1:]
			p.skipSeparators()
			continue
		}
		first, err := p.day()
		last := first
		if err == nil && p.takeDash() {
			last, err = p.day()
		}
		if err != nil {
			return 0, err
		}
		for on |= 1 << first; first != last; on |= 1 << first {
			first = (first + 1) % len(dayNames)
		}
		p.skipSeparators()
	}
	return on, nil
}

// day reads a day's English name, or two or more of its first letters.
func (p *parser) day() (int, error) {
	if len(p.rest) == 0 {
		return 0, errors.New("the range of days has no end")
	}
	word := strings.TrimSuffix(p.rest[0][0], ".")
	for day, name := range dayNames {
		if len(word) >= 2 && strings.HasPrefix(name+"s", word) || name == "wednesday" && word == "weds" {
			p.rest = p.rest[1:]
			return day, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a day; write Mon, Tue, Wed, Thu, Fri, Sat or Sun, as in %s", p.rest[0][0], example)
}

// ranges reads ranges of time. One that does not end after it begins ends on the next day.
func (p *parser) ranges() (list []stretch, err error) {
	for p.atTime() {
		begin := p.rest[0]
		if p.rest = p.rest[1:]; !p.takeDash() || !p.atTime() {
			return nil, fmt.Errorf("%.40q needs an end, as in 08:00-17:00", begin[0])
		}
		end := p.rest[0]
		p.rest = p.rest[1:]
		from, fromErr := timeOfDay(begin)
		to, toErr := timeOfDay(end)
		switch {
		case fromErr != nil || toErr != nil:
			return nil, cmp.Or(fromErr, toErr)
		case (begin[4] == "") != (end[4] == ""):
			return nil, fmt.Errorf("write am or pm after both of %q and %q, or after neither", begin[0], end[0])
		case begin[2]+end[2]+begin[4] == "" && to <= from && from <= 12*time.Hour:
			return nil, fmt.Errorf("%s-%s could end in the afternoon or on the next day; write it like 09:00-17:00", begin[0], end[0])
		case to <= from:
			to += zone.Day
		}
		if to == from {
			return nil, errors.New("24:00-00:00 is no time at all; the whole day is 00:00-24:00")
		}
		list = append(list, stretch{from, to})
		p.skipSeparators()
	}
	return list, nil
}

// timeOfDay reads the groups of a time, such as 6, 6.30, 0630, 06:30:15 or 6:30 pm.
func timeOfDay(token []string) (time.Duration, error) {
	hours, minutes, seconds, half := token[1], token[2], token[3], token[4]
	if len(hours) == 4 && minutes == "" {
		hours, minutes = hours[:2], hours[2:]
	}
	var at time.Duration
	valid := len(hours) <= 2
	for i, digits := range []string{hours, cmp.Or(minutes, "00"), cmp.Or(seconds, "00")} {
		n, _ := strconv.Atoi(digits) // one that is too large has too many digits
		valid = valid && (i == 0 || len(digits) == 2 && n < 60)
		at = 60*at + time.Duration(n)*time.Second
	}
	if half != "" {
		valid = valid && at >= time.Hour && at < 13*time.Hour
		if at %= 12 * time.Hour; half == "p" {
			at += 12 * time.Hour
		}
	}
	if !valid || at > zone.Day {
		return 0, fmt.Errorf("%.40q is not a time of day, from 00:00 to 24:00", token[0])
	}
	return at, nil
}
