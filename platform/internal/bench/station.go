package main

import (
	"fmt"
	"path/filepath"
)

func stationFolder(b *bench) (string, error) {
	root, err := goCommand(b.ctx, "list", "-m", "-f", "{{.Dir}}")
	return filepath.Join(root, "examples", "station"), err
}

// station times the example's test of a whole day, which checks the day's report itself.
func station(b *bench) error {
	folder, err := stationFolder(b)
	if err != nil {
		return err
	}
	var walls, cpus []float64
	for range sized(b, 3, 1) {
		p, err := b.platform(nil, "test", filepath.Join(folder, "day.xml"))
		if err != nil {
			return err
		}
		u, err := p.finish()
		if err != nil {
			return err
		}
		walls, cpus = append(walls, p.wall.Seconds()), append(cpus, u.cpu.Seconds())
	}
	wall := median(walls)
	b.report(row{
		measure: "A day of the example station in platform test, start included",
		figure:  fmt.Sprintf("%.2f s, with %.2f s of CPU", wall, median(cpus)),
		target:  "< 5 s", met: met(wall < 5),
	})
	return nil
}
