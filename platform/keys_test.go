package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/api"
)

// serveOnce returns the URL of a server that gives a text to its first client, and then an empty array.
func serveOnce(t *testing.T, text string) string {
	t.Helper()
	var served atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if served.Swap(true) {
			fmt.Fprint(w, "[]")
		} else {
			fmt.Fprint(w, text)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func fridgesAt(url string) string {
	return `<agent name="fridges" class="http.poll">
	  <parameter name="url">` + url + `</parameter><parameter name="every">1h</parameter><parameter name="each">@this</parameter>
	  <parameter name="fields">id:string temp</parameter><parameter name="time">at</parameter>
	</agent>`
}

const eachFridge = `<input name="fridges" attribute="id"/><input name="fridges" attribute="temp"/>`

func keysOf(t *testing.T, sh *platformtest.Shell, args ...string) (table api.KeyTable) {
	t.Helper()
	if result := sh.Run(append([]string{"keys", "--json"}, args...)...); result.Stdout != "" {
		noError(t, json.Unmarshal([]byte(result.Stdout), &table))
	}
	return table
}

func firstWatched(sh *platformtest.Shell, args ...string) string {
	watch := sh.Start(append([]string{"watch"}, args...)...)
	defer watch.Kill()
	watch.AwaitCount("\n", 1, watch.Stdout)
	return watch.Stdout()
}

func TestPresentValuesAreOfOneKeyAndHaveTheirOwnTime(t *testing.T) {
	url := serveOnce(t, `[{"id": "f10", "temp": 12, "at": "2024-05-01T10:00:00Z"}, {"id": "f10", "temp": 13, "at": "2024-05-01T10:01:00Z"},
	  {"id": "f2", "temp": 4, "at": "2024-05-01T10:02:00Z"}]`)
	sh := shellWith(t, `<model name="m">`+fridgesAt(url)+`
	  <agent name="warm" class="threshold" key="id">`+eachFridge+`<parameter name="above">8</parameter></agent>
	</model>`)
	for range 2 { // the second run has only its checkpoint
		run := sh.Start("run", "m.xml", "--data-dir", "data")
		latest := sh.AwaitAttributes("m/warm", "id", func(v platformtest.Value) bool { return v.String() == `"f2"` })
		if _, mixed := latest["event"]; mixed || latest["active"].String() != "false" {
			t.Errorf("f2 is shown as %s", sh.OK("get", "m/warm").Stdout)
		}
		for _, c := range []struct{ got, want string }{
			{sh.OK("get", "m/fridges").Stdout, "temp 4 good 2024-05-01T10:02:00Z"},
			{sh.OK("get", "m/warm", "--key", "f10").Stdout, `active true good 2024-05-01T10:01:00Z event true good 2024-05-01T10:00:00Z id "f10"`},
			{sh.OK("keys", "m/warm").Stdout, "id active event fridges.temp f2 false - 4 f10 true true 13"},
			{sh.OK("keys", "m/warm", "--where", "active").Stderr, "1 of 2 keys"},
			{keysOf(t, sh, "m/warm").Rows[1].Values["fridges.temp"].Time.String(), "2024-05-01 10:01:00"},
			{firstWatched(sh, "m/fridges"), `2024-05-01T10:02:00.000000Z fridges id="f2" temp=4`},
			{firstWatched(sh, "m/warm"), `2024-05-01T10:02:00.000000Z warm active=false id="f2"`},
			{firstWatched(sh, "m/warm", "--key", "f10"), `2024-05-01T10:01:00.000000Z warm active=true event=true id="f10"`},
			{sh.Expect(2, "keys", "m/fridges").Stderr, `its reader "warm" does`},
			{sh.Expect(2, "keys", "m/warm", "--where", "temp > 3").Stderr, "the columns are id, active, event, fridges.temp"},
		} {
			if !strings.Contains(strings.Join(strings.Fields(c.got), " "), c.want) {
				t.Errorf("got\n%s\nwant %s", c.got, c.want)
			}
		}
		run.Stop()
	}
}

func TestKeysAreGatheredFromPluginShardsOnSeveralNodes(t *testing.T) {
	const fridges = 3000
	rows := make([]string, fridges)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": "f%d", "temp": %d, "at": "2024-05-01T10:00:00Z"}`, i, i)
	}
	s := newSite(t)
	s.Write("m.xml", `<model name="m">`+fridgesAt(serveOnce(t, "["+strings.Join(rows, ",")+"]"))+`
	  <agent name="total" class="sum" key="id" shards="3">`+eachFridge+`</agent>
	</model>`)
	sh := s.a.Client
	sh.OK("apply", s.Path("m.xml"))
	platformtest.Eventually(t, "all keys", func() bool { return keysOf(t, sh, "m/total", "--limit", "0").Total == fridges })
	for shard, node := range []string{"a", "b", "c"} {
		sh.OK("move", fmt.Sprint("m/total#", shard), node)
	}
	table := keysOf(t, sh, "m/total", "--where", "sum >= 1000", "--sort=-fridges.temp")
	if table.Total != fridges || len(table.Rows) != fridges-1000 || table.Unknown != nil {
		t.Fatalf("there are %d rows of %d, and %q", len(table.Rows), table.Total, table.Unknown)
	}
	for i, row := range table.Rows {
		if want, sum := fmt.Sprint(fridges-1-i), row.Values["sum"]; row.Key != "f"+want || string(sum.Value) != want || sum.Time.Year() != 2024 || sum.Arrived.IsZero() {
			t.Fatalf("row %d is %s, with the sum %+v", i, row.Key, sum)
		}
	}
}
