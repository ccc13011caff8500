package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

const windowSize = 60

func csvWindow(b *bench) error {
	few := sized(b, 1_000_000, 30_000)
	rate, peak, err := measureCSV(b, few, sized(b, 3, 1))
	if err != nil {
		return err
	}
	manyRate, manyPeak, err := measureCSV(b, 10*few, 1)
	if err != nil {
		return err
	}
	fewRows, manyRows := grouped(few)+" rows: ", grouped(10*few)+" rows: "
	b.report(
		row{measure: fewRows + "rows a second", figure: grouped(rate), target: "≥ 1,000,000", met: met(rate >= 1e6)},
		row{measure: manyRows + "rows a second", figure: grouped(manyRate), target: "≥ 1,000,000", met: met(manyRate >= 1e6)},
		row{measure: fewRows + "peak memory", figure: mebibytes(peak)},
		row{measure: manyRows + "peak memory", figure: mebibytes(manyPeak), target: "the same: ≤ 1.1 × that at " + grouped(few), met: met(manyPeak <= 1.1*peak)},
	)
	return nil
}

func measureCSV(b *bench, rows, repeats int) (rate, peak float64, err error) {
	name := fmt.Sprintf("rows-%d", rows)
	if err := writeReadings(b.path(name+".csv"), rows); err != nil {
		return 0, 0, err
	}
	if err := b.write(name+".xml", model("csv",
		agent("log", "csv.read", 0, parameter("path", name+".csv"), parameter("time", "timestamp")),
		agent("smooth", "window", 0, input("log", "value", "x"), parameter("size", strconv.Itoa(windowSize))),
		agent("out", "csv.write", 0, input("smooth", "mean", "mean"), parameter("path", "out.csv")))); err != nil {
		return 0, 0, err
	}
	var rates, peaks []float64
	for range repeats {
		c, err := b.simulate(name + ".xml")
		if err != nil {
			return 0, 0, err
		}
		out, err := os.Open(b.path("out.csv"))
		if err != nil {
			return 0, 0, err
		}
		// Removing it keeps the cost of replacing a large file out of the next run.
		if err := errors.Join(checkMeans(out, rows), out.Close(), os.Remove(out.Name())); err != nil {
			return 0, 0, err
		}
		rates, peaks = append(rates, float64(rows)/c.wall.Seconds()), append(peaks, c.peak)
	}
	return median(rates), median(peaks), nil
}

func readingTime(i int) time.Time { return time.Unix(1386018900+60*int64(i), 0).UTC() }

// reading scatters values between 60 and 100, in units of 1e-8 so that their sums are exact.
func reading(i int) int64 { return 60e8 + int64(uint64(i)*0x9e3779b97f4a7c15>>16%40e8) }

func writeReadings(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<16)
	line := []byte("timestamp,value\n")
	for i := range rows {
		line = append(readingTime(i).AppendFormat(line, time.DateTime), ',')
		line = append(strconv.AppendFloat(line, float64(reading(i))/1e8, 'f', 8, 64), '\n')
		_, _ = w.Write(line) // Flush reports it
		line = line[:0]
	}
	// Without Sync, the disk would be busy with this file during the run.
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}

func checkMeans(out io.Reader, rows int) error {
	lines := bufio.NewScanner(out)
	lines.Scan() // the header
	var i int
	for sum := int64(0); lines.Scan(); i++ {
		if sum += reading(i); i >= windowSize {
			sum -= reading(i - windowSize)
		}
		wantTime, want := readingTime(i).Format(time.RFC3339), float64(sum)/1e8/float64(min(i+1, windowSize))
		gotTime, cell, _ := strings.Cut(lines.Text(), ",")
		if got, err := strconv.ParseFloat(cell, 64); err != nil || gotTime != wantTime || !near(got, want) {
			return fmt.Errorf("output row %d is %q, want %s,%v", i+1, lines.Text(), wantTime, want)
		}
	}
	if lines.Err() == nil && i != rows {
		return fmt.Errorf("the output has %d rows, want %d", i, rows)
	}
	return lines.Err()
}
