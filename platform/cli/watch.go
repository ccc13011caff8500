package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
)

func (a *app) watch() *cobra.Command {
	var f clientFlags
	return f.client(&cobra.Command{
		Use:   "watch MODEL[/AGENT]",
		Short: "Print the samples of an agent, or of a whole model, as they come",
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, target, err := f.connect(args[0], false)
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(a.out)
			return unlessInterrupted(ctx, client.Watch(ctx, target, func(s api.Sample) error {
				if s.Gap {
					a.log.Warn("the watch has fallen behind and left out samples", "agent", s.Agent)
				}
				switch {
				case f.json && target.Agent != "":
					return encoder.Encode(s.Attributes)
				case f.json:
					return encoder.Encode(s)
				}
				_, err := fmt.Fprintln(a.out, sampleLine(s))
				return err
			}))
		}),
	})
}

func sampleLine(s api.Sample) string {
	var latest time.Time
	var values string
	for _, name := range slices.Sorted(maps.Keys(s.Attributes)) {
		v := s.Attributes[name]
		if values += fmt.Sprintf(" %s=%s", name, v.Value); v.Quality != "good" {
			values += " (" + v.Quality + ")"
		}
		if v.Time.After(latest) {
			latest = v.Time
		}
	}
	return latest.Format("2006-01-02T15:04:05.000000Z") + " " + s.Agent + values
}
