package main_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func setpoint(value string) string {
	return `<agent name="sp" class="constant"><parameter name="value">` + value + `</parameter></agent>`
}

// doubling is an agent whose formula in the file does not read its input.
func doubling(label string) string {
	return `<agent name="f" class="expr" period="20"><input name="sp" as="` + label + `"/><parameter name="value">0.5</parameter></agent>`
}

func startLoneNode(t *testing.T) *platformtest.Shell {
	t.Helper()
	t.Parallel()
	n := platformtest.New(t).StartNode("a", "--bootstrap")
	n.Client.AwaitNodes(1, 1)
	return n.Client
}

func wantSettings(t *testing.T, sh *platformtest.Shell, want string) {
	t.Helper()
	var got []string
	for _, s := range sh.Status().Models[0].Settings {
		got = append(got, fmt.Sprintf("%s.%s=%v/%v", s.Agent, s.Parameter, s.Set, s.File))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the settings are %q, want %q", got, want)
	}
}

func TestSettingsOutlastAKilledRun(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	command := []string{"run", writeModel(sh, "m", setpoint("20"), doubling("x")), "--data-dir", "data"}
	run := sh.Start(command...)
	sh.AwaitValue("m/sp", "value", equals("20"))
	sh.OK("set", "m/f", "value=x * 2.0")
	sh.OK("set", "m/sp", "value=65")
	run.Kill()

	run = sh.Start(command...)
	sh.AwaitValue("m/f", "value", equals("130"))
	wantMatch(t, run.Stderr(), `a setting stays in force.* agent=sp parameter=value value=65`)
	wantMatch(t, sh.OK("status").Stdout, `^m/sp +value +65 +20$`)
	sh.OK("hold", "m")
	run.Kill()

	writeModel(sh, "m", setpoint("30"), doubling("y"), `<agent name="new" class="sine" period="20"/>`)
	wantMatch(t, sh.Expect(2, command...).Stderr, "`platform unset m/f value --data-dir data`")
	wantMatch(t, sh.Expect(2, "unset", "m/f", "--data-dir", "absent").Stderr, "absent")
	wantMatch(t, sh.OK("unset", "m/f", "value", "--data-dir", "data").Stdout, `^m/f value: "x \* 2.0" -> 0.5$`)
	run = sh.Start(command...)
	sh.AwaitAgent("m/new", "to be held with its model", inState("holding"))
	sh.OK("resume", "m")
	sh.AwaitValue("m/sp", "value", equals("30"))
	wantMatch(t, run.Stderr(), `a setting has ended.* agent=sp`)
	wantSettings(t, sh, "")
}

func TestSettingsOutlastASave(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	run := sh.Start("run", writeModel(sh, "m", setpoint("20"), doubling("x")), "--watch", "--nodes", "1")
	sh.AwaitValue("m/sp", "value", equals("20"))
	sh.OK("set", "m/sp", "value=65")
	sh.OK("set", "m/f", "value=x * 2.0")
	writeModel(sh, "m", setpoint("20"), doubling("other"))
	run.Await("`platform unset m/f value`")
	sh.OK("unset", "m/f")
	writeModel(sh, "m", setpoint("20"), doubling("other"))
	run.Await("sp keeps its setting value=65 in place of 20")
	wantSettings(t, sh, "sp.value=65/20")
	run.Stop()
}

func TestApplyTellsOfParametersAndSettings(t *testing.T) {
	sh := startLoneNode(t)
	const wave = `<agent name="wave" class="sine" period="20"/>`
	constants := `<constant name="SP">20</constant>`
	sh.OK("apply", writeModel(sh, "m", constants, setpoint("{SP}"), wave))
	sh.OK("set", "m/sp", "value=65")
	sh.OK("set", "m/wave", "offset=3")
	wantMatch(t, sh.OK("apply", writeModel(sh, "m", constants, setpoint("{SP}"), wave, doubling("x"))).Stdout,
		`\A\+ f on a\nsp keeps its setting value=65 in place of 20\nwave keeps its setting offset=3 in place of \(default\)\nm: 1 added, 0 changed`)

	const changed = `\A~ sp \(restarted: its parameters have changed\)\n    value: 65 -> 30\nwave keeps .*\nsp loses its setting value=65\n`
	wantMatch(t, sh.OK("apply", "m.xml", "--set", "SP=30", "--dry-run").Stdout, changed)
	wantSettings(t, sh, "sp.value=65/20 wave.offset=3/(default)")
	wantMatch(t, sh.OK("apply", "m.xml", "--set", "SP=30").Stdout, changed)
	sh.AwaitValue("m/sp", "value", equals("30"))

	wantMatch(t, sh.Expect(2, "unset", "m/wave", "ofset").Stderr, `did you mean "offset"`)
	wantMatch(t, sh.OK("unset", "m/wave", "offset").Stdout, `^m/wave offset: 3 -> \(default\)$`)
	wantMatch(t, sh.OK("unset", "m/wave").Stdout, "no setting to end")

	// A file that takes over the setting's value ends it, and leaves the agent alone.
	sh.OK("set", "m/sp", "value=40")
	wantMatch(t, sh.OK("apply", "m.xml", "--set", "SP=40").Stdout, `\Asp loses its setting value=40\nm: 0 added, 0 changed`)
	wantSettings(t, sh, "")

	sh.OK("set", "m/sp", "value=65")
	wantMatch(t, sh.OK("stop", "m").Stderr, "sp loses its setting value=65")
	sh.OK("apply", "m.xml")
	sh.AwaitValue("m/sp", "value", equals("20"))
}

func TestNoChangeOrSettingShowsAPassword(t *testing.T) {
	sh := startLoneNode(t)
	broker := platformtest.FreeAddress(t)
	version := func(password string) string {
		return writeModel(sh, "m", `<agent name="in" class="mqtt.subscribe"><parameter name="broker">`+broker+`</parameter>
		  <parameter name="topic">t</parameter><parameter name="user">plant</parameter><parameter name="password">`+password+`</parameter></agent>`)
	}
	sh.OK("apply", version("hush-1"))
	var said strings.Builder
	for _, command := range [][]string{
		{"set", "m/in", "password=hush-2", "--json"}, {"status"}, {"status", "--json"}, {"apply", version("hush-3"), "--dry-run", "--json"},
		{"apply", "m.xml"}, {"set", "m/in", "password=hush-4"}, {"unset", "m/in"},
	} {
		result := sh.OK(command...)
		said.WriteString(result.Stdout + result.Stderr)
	}
	wantMatch(t, said.String(), `^    password: \(hidden\) -> \(hidden\)$`)
	if strings.Contains(said.String(), "hush") {
		t.Errorf("a password is in:\n%s", &said)
	}
}

func TestTheAPIHidesEverySecretThatIsWrittenInAModel(t *testing.T) {
	for name, value := range map[string]string{"token": "hush", "api_key": "hush", "url": "postgres://plant:hush@db/"} {
		t.Run(name, func(t *testing.T) {
			sh := shellWith(t, `<model name="m" period="1s"><agent name="count" class="expr"><parameter name="`+name+`">"`+value+`"</parameter></agent></model>`)
			_, user := serveAPI(t, sh)
			if body := user.expect(200, "GET /v1/models/m", "", ""); strings.Contains(body, "hush") || !strings.Contains(body, `"hidden":true`) {
				t.Errorf("got %s", body)
			}
			if text := user.source("m"); strings.Contains(text, "hush") || !strings.Contains(text, "(hidden:count.") {
				t.Errorf("got %s", text)
			}
		})
	}
}

func TestNoApplyUndoesASetThatItRacesWith(t *testing.T) {
	sh := startLoneNode(t)
	const agents = 8
	version := func(extra int) string {
		name := fmt.Sprint("v", extra, ".xml")
		sh.Write(name, fmt.Sprintf(`<model name="m"><agent name="extra" class="sine" period="%ds"/>%s</model>`, extra+1,
			`<agent name="sp-{i}" count="8" class="constant"><parameter name="value">20</parameter></agent>`))
		return name
	}
	sh.OK("apply", version(0))
	var racing sync.WaitGroup
	for i := range agents {
		for _, command := range [][]string{{"apply", version(i + 1)}, {"set", fmt.Sprint("m/sp-", i), "value=65"}} {
			racing.Go(func() {
				if out, err := sh.Command(command...).CombinedOutput(); err != nil {
					t.Errorf("%v: %v: %s", command, err, out)
				}
			})
		}
	}
	racing.Wait()
	if settings := sh.Status().Models[0].Settings; len(settings) != agents {
		t.Fatalf("of %d settings, these are left: %v", agents, settings)
	}
	for i := range agents {
		sh.AwaitValue(fmt.Sprint("m/sp-", i), "value", equals("65"))
	}
}

func TestSettingsOutlastAnEndAndAFailedStart(t *testing.T) {
	sh := startLoneNode(t)
	const log = `<agent name="log" class="csv.write"><input name="sp"/><parameter name="path">out/log.csv</parameter></agent>`
	sh.OK("apply", writeModel(sh, "m", setpoint("20"), doubling("x")))
	sh.OK("set", "m/sp", "value=65")
	sh.OK("set", "m/f", "value=x * 2.0")
	sh.Write("short.xml", strings.Replace(sh.Read("m.xml"), `name="m"`, `name="m" duration="1ms"`, 1))
	sh.OK("apply", "short.xml")
	ended := func(s platformtest.Status) bool { return s.Models[0].Ended }
	sh.AwaitStatus("the end", ended)

	sh.Write("out", "a file, where the log needs a folder")
	sh.Expect(1, "apply", writeModel(sh, "m", setpoint("20"), doubling("x"), log))
	wantMatch(t, sh.AwaitStatus("the failure", ended).Models[0].Error, "log")
	noError(t, os.Remove(sh.Path("out")))

	wantMatch(t, sh.Expect(2, "apply", writeModel(sh, "m", setpoint("20"), doubling("y"), log)).Stderr, "`platform unset m/f value`")
	sh.OK("unset", "m/f", "value")
	wantMatch(t, sh.OK("apply", "m.xml").Stdout, "sp keeps its setting value=65")
	sh.AwaitValue("m/sp", "value", equals("65"))
	sh.AwaitValue("m/f", "value", equals("0.5"))
}

func TestUnsetRefusesAQueryThatItDoesNotUnderstand(t *testing.T) {
	sh := shellWith(t, countingModel)
	_, user := serveAPI(t, sh)
	const parameters = "/v1/models/m/agents/gain/parameters"
	user.expect(200, "PATCH "+parameters, `{"value":"2"}`, "")
	user.expect(400, "DELETE "+parameters+"?parameter=other", "", "")
	wantMatch(t, user.expect(200, "DELETE "+parameters+"?name=value", "", ""), `"ended_settings":\[\{"agent":"gain","parameter":"value","set":\{"value":"2"\}`)
}
