package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
)

func (a *app) watch() *cobra.Command {
	var f clientFlags
	var keys []string
	command := f.client(&cobra.Command{
		Use:   "watch MODEL[/AGENT]",
		Short: "Print the samples of an agent, a use of a component, or a whole model, as they come",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			out := bufio.NewWriterSize(a.out, 64<<10)
			err = client.Watch(ctx, target, keys, func(line []byte, more bool) error {
				var err error
				if f.json && target.Agent == "" {
					_, err = out.Write(line)
				} else {
					err = a.printSample(out, line, target.Agent, f.json)
				}
				if err != nil || more {
					return err
				}
				return out.Flush()
			})
			return cmp.Or(unlessInterrupted(ctx, err), out.Flush())
		}),
	})
	command.Flags().StringArrayVar(&keys, "key", nil, "print only the samples of this `KEY`; may be repeated")
	return command
}

// printSample leaves the agent's name out of JSON only if it is the one that was asked for, and not one of a use.
func (a *app) printSample(w io.Writer, line []byte, asked string, asJSON bool) error {
	var s api.Sample
	if err := json.Unmarshal(line, &s); err != nil {
		return err
	}
	if s.Gap {
		a.log.Warn("the watch has fallen behind and left out samples", "agent", s.Agent)
	}
	if asJSON && s.Agent != asked {
		_, err := w.Write(line)
		return err
	}
	if asJSON {
		return json.NewEncoder(w).Encode(s.Attributes)
	}
	_, err := fmt.Fprintln(w, sampleLine(s))
	return err
}

const sampleTime = "2006-01-02T15:04:05.000000Z"

func sampleLine(s api.Sample) string {
	values, latest := valuesText(s.Attributes)
	return latest.Format(sampleTime) + " " + s.Agent + values
}

// valuesText puts a space before each NAME=VALUE, and returns the time of the latest.
func valuesText(attributes api.Attributes) (values string, latest time.Time) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		v := attributes[name]
		if values += fmt.Sprintf(" %s=%s", name, v.Value); v.Quality != "good" {
			values += " (" + v.Quality + ")"
		}
		if v.Time.After(latest) {
			latest = v.Time
		}
	}
	return values, latest
}
