//go:build unix

package tryout_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/tryout"
)

const endless = `<agent name="wave" class="sine" period="1ms"/>`

type trier struct {
	url, token string
}

// post tries a model's agents, and returns the answer's body.
func (n trier) post(ctx context.Context, agents, setup string) (string, error) {
	files, err := json.Marshal(map[string][]byte{"m.xml": []byte("<model>" + agents + "</model>")})
	if err != nil {
		return "", err
	}
	body := fmt.Sprintf(`{%s "model": {"path": "m.xml", "files": %s}}`, setup, files)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url+"/v1/tries", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+n.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

func TestTry(t *testing.T) {
	t.Setenv("PLANT_SECRET", "1234.5")
	shell := platformtest.New(t)
	node := shell.StartNode("a", "--bootstrap", "--files", shell.Dir, "--allow-env", "PLANT_SECRET")
	shell.Write("other.xml", `<model name="other"><agent name="on" class="setpoint"><parameter name="value">true</parameter></agent></model>`)
	node.Client.OK("apply", "other.xml")
	const lookup = `<agent name="map" class="lookup" period="1s"><parameter name="path">curve.csv</parameter></agent>`
	shell.Write("work/curve.csv", "0,10\n2,30\n")
	shell.Write("work/m.xml", "<model>"+lookup+"</model>")
	node.Client.OK("apply", "work/m.xml")
	shell.Write("rows.csv", "time,x\n0,1\n5,3\n")
	harness.Must(t, syscall.Mkfifo(shell.Path("pipe"), 0o600))
	pipe, err := os.OpenFile(shell.Path("pipe"), os.O_RDWR, 0)
	harness.Must(t, err)
	defer pipe.Close()
	_, err = pipe.WriteString("time,x\n0,1\n")
	harness.Must(t, err)
	url, token, _ := strings.Cut(strings.TrimSpace(node.Client.OK("dashboard").Stdout), "/#token=")
	n := trier{url, token}
	reader := func(path string) string {
		return `<agent name="in" class="csv.read"><parameter name="path">` + path + `</parameter><parameter name="time">time</parameter></agent>`
	}

	for name, c := range map[string]struct{ agents, setup, want string }{
		"a stub is given values": {
			`<agent name="plc" class="modbus.read" period="1s"><parameter name="address">127.0.0.1:1</parameter><parameter name="registers">x = input 0</parameter></agent>
			<agent name="sum" class="total"><input name="plc"/></agent>
			<agent name="log" class="csv.write"><input name="sum"/><parameter name="path">out.csv</parameter></agent>`,
			`"for": "3s", "give": [{"agent": "plc", "value": "1"}, {"agent": "plc", "at": "2s", "value": "5"}], "signals": [{"agent": "sum", "attribute": "value"}],`,
			`[{"t":0,"value":0},{"t":1,"value":1},{"t":2,"value":2},{"t":3,"value":7}]`,
		},
		"a file is read to its end":      {reader("rows.csv"), "", `{"elapsed_s":5,`},
		"a table that was sent is there": {lookup, `"for": "1s",`, `{"t":1,"value":20}`},
		"files are confined":             {reader("../rows.csv"), "", "outside the folder"},
		"a pipe is left alone":           {reader("pipe"), "", "it is a pipe or a device"},
		"a secret is not at hand": {
			`<agent name="c" class="constant" period="1s"><parameter name="value" env="PLANT_SECRET"/></agent>`, "", `"stubbed":true`,
		},
		"another model has its types": {
			`<agent name="off" class="expr"><input name="other/on"/><parameter name="value">not on</parameter></agent>`,
			`"give": [{"agent": "other/on", "value": "true"}],`, `"type":"bool","points":[{"t":0,"value":false}]`,
		},
		"a key is taken from what is given": {
			`<agent name="in" class="mqtt.subscribe"><parameter name="broker">127.0.0.1:1</parameter><parameter name="topic">t/${id}</parameter></agent>
			<agent name="hot" class="expr" key="id"><input name="in" attribute="id"/><input name="in" attribute="value" as="x"/><parameter name="value">x > 8</parameter></agent>`,
			`"give": [{"agent": "in", "attribute": "id", "value": "f1"}, {"agent": "in", "value": "9"}],`, `"key":"f1","type":"bool","points":[{"t":0,"value":true}]`,
		},
		"a failure keeps the curves": {
			`<agent name="clock" class="expr" period="1s"><parameter name="value">t</parameter></agent>
			<agent name="early" class="assert"><input name="clock"/><parameter name="that">clock &lt; 2</parameter></agent>`, "", `}]}],"stopped":"`,
		},
		"what does not fit is noted": {endless, `"for": "1s", "give": [{"agent": "gone", "value": "1"}],`, `"notes":["gone: `},
		"mistakes have their places": {`<agent name="a" class="nope"/>`, "", `"diagnostics":[{"file":"m.xml","line":1`},
		"no plugin is started":       {`<plugin path="/bin/false"/>` + endless, `"for": "1s",`, `{"elapsed_s":1,`},
		"memory is bounded":          {endless + `<agent name="a{i}" class="window" count="1000"><input name="wave"/><parameter name="size">10000000</parameter></agent>`, `"for": "1d",`, "more than 256 MiB"},
	} {
		answer, err := n.post(t.Context(), c.agents, c.setup)
		if err != nil || !strings.Contains(answer, c.want) || strings.Contains(answer, "1234.5") {
			t.Errorf("%s: want %s, but got %.600s, %v", name, c.want, answer, err)
		}
	}
	if _, err := os.Stat(shell.Path("out.csv")); err == nil {
		t.Error("a try has written a file")
	}

	shell.Write("private.txt", "time,x\n0,1\n")
	engineer := trier{url, strings.TrimSpace(node.Client.OK("token", "create", "desk", "--role", "engineer").Stdout)}
	if answer, err := engineer.post(t.Context(), reader("private.txt"), ""); !strings.Contains(answer, "only an admin can add the file") {
		t.Errorf("an engineer's try of a file that is no data file has answered %.200s, %v", answer, err)
	}

	// A try that is cancelled makes way for the next, which has its points bounded.
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if answer, err := n.post(ctx, endless, `"for": "1000d",`); err == nil {
		t.Fatalf("an endless try has answered %.200s", answer)
	}
	answer, err := n.post(t.Context(), endless, `"for": "1m",`)
	harness.Must(t, err)
	var result tryout.TryResult
	harness.Must(t, json.Unmarshal([]byte(answer), &result))
	if len(result.Curves) != 1 || len(result.Curves[0].Points) > 4000 || result.Seconds != 60 {
		t.Errorf("the next try has answered %.200s", answer)
	}
}
