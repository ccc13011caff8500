package backup_test

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/catalogue"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/key"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/node"
)

// startNode founds a cluster whose date is off by some time.
func startNode(t *testing.T, off time.Duration) *node.Node {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	classes, err := catalogue.New(log)
	harness.Must(t, err)
	t.Cleanup(classes.Close)
	n, err := node.Join(
		node.Config{Name: "a", Classes: classes, DataDir: t.TempDir(), History: node.NoHistory, Observed: true, Log: log, Date: func() time.Time { return time.Now().Add(off) }},
		node.Cluster{Key: key.New(), Bind: harness.FreeAddress(t), Bootstrap: true, Patience: time.Second, Files: t.TempDir()},
	)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, n.Close()) })
	<-n.Ready()
	return n
}

func apply(t *testing.T, n *node.Node, text string) {
	t.Helper()
	_, err := n.Apply(t.Context(), &node.Submission{Path: "m.xml", Files: map[string][]byte{"m.xml": []byte(text)}})
	harness.Must(t, err)
}

// await returns the status of the model at an index, once a condition holds for it.
func await(t *testing.T, n *node.Node, model int, holds func(managers.ModelStatus) bool) (status managers.ModelStatus) {
	t.Helper()
	harness.Eventually(t, "a model's status", func() bool {
		status = n.Status(t.Context()).Models[model]
		return holds(status)
	})
	return status
}

func TestARestoreGoesOnAtAnyDate(t *testing.T) {
	const year = 365 * 24 * time.Hour
	old := startNode(t, 0)
	apply(t, old, `<model name="a" duration="1h"><agent name="tick" class="sine" period="10" max-lag="10000h"/></model>`)
	apply(t, old, `<model name="b" duration="50ms"><agent name="tick" class="sine" period="10"/></model>`)
	await(t, old, 1, func(m managers.ModelStatus) bool { return m.Ended })
	steps := await(t, old, 0, func(m managers.ModelStatus) bool { return m.Agents[0].Steps > 0 }).Agents[0].Steps
	var file bytes.Buffer
	harness.Must(t, old.Backup(t.Context(), "", func() io.Writer { return &file }))

	for name, off := range map[string]time.Duration{"a year before": -year, "a year later": year} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, off)
			summary, err := n.Restore(t.Context(), bytes.NewReader(file.Bytes()))
			harness.Must(t, err)
			if notes := strings.Join(summary.Notes, "\n"); !strings.Contains(notes, `model "b" had ended`) || !n.Status(t.Context()).Models[1].Ended {
				t.Errorf("the model that had ended runs again, with the notes %q", notes)
			}
			restored := n.Status(t.Context()).Models[0].Agents[0].Steps
			m := await(t, n, 0, func(m managers.ModelStatus) bool { return m.Ended || m.Agents[0].Steps > restored+10 })
			if tick := m.Agents[0]; m.Ended || restored < steps || tick.Steps > 100_000 || tick.Missed > 0 {
				t.Errorf("from %d steps, it has come to %+v", steps, m)
			}
			if wrong := n.Date().Sub(time.Now().Add(off)).Abs(); wrong > time.Hour {
				t.Errorf("the restore has moved the date by %v", wrong)
			}
			apply(t, n, `<model name="b"><agent name="tick" class="sine" period="10"/></model>`)
			await(t, n, 1, func(m managers.ModelStatus) bool { return m.Agents[0].State == "running" })
		})
	}
}
