package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/machine"
)

func registerCaps(flags *pflag.FlagSet, caps *machine.Caps) {
	flags.Func("cpu", "offer at most `N` operations a second, such as 2e9, or a share of one core, such as 50%", func(text string) (err error) {
		if share, percent := strings.CutSuffix(text, "%"); percent {
			caps.Cores, err = parseAmount(share)
			caps.CPU, caps.Cores = 0, caps.Cores/100
		} else {
			caps.CPU, err = parseAmount(text)
		}
		return err
	})
	amount := func(name, usage string, value *float64) {
		flags.Func(name, usage, func(text string) (err error) {
			*value, err = parseAmount(text)
			return err
		})
	}
	amount("memory", "offer at most `N` bytes, such as 5e8 or 512MiB", &caps.Memory)
	amount("net-in", "the link brings in `N` bytes a second (default: its own rate)", &caps.NetIn)
	amount("net-out", "the link takes out `N` bytes a second (default: its own rate)", &caps.NetOut)
}

// parseAmount reads a number above zero, which may have a unit such as G, MB or MiB.
func parseAmount(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		var whole uint64
		whole, err = humanize.ParseBytes(text)
		value = float64(whole)
	}
	if err != nil || !(value > 0) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%q is not an amount above zero, such as 2e9 or 512MiB", text)
	}
	return value, nil
}

// brief writes an amount in three digits, with a prefix such as k or M before its unit.
func brief(amount float64, unit string) string {
	prefix := ""
	for _, larger := range "kMGT" {
		if amount >= 999.5 {
			amount, prefix = amount/1000, string(larger)
		}
	}
	if amount < 1 {
		amount = math.Round(amount*100) / 100
	}
	return strings.TrimSpace(strconv.FormatFloat(amount, 'g', 3, 64) + " " + prefix + unit)
}
