package main_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/tsdlplatform/tsdl-platform/internal/harness"
	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

func TestTheTroublesOfAPluginsAgentAreEvents(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	sh.Write("m.xml", `<model name="m" checkpoint="50ms">
	  <plugin path="`+html.EscapeString(platformtest.Build(t, "platform/testdata/troubled"))+`"/>
	  <agent name="x" class="troubled" period="10ms"/>
	</model>`)
	sh.Start("run", "m.xml")
	awaitSteps(sh, "m/x", 1)
	for _, step := range []struct{ trouble, want string }{
		{"outage", `outage +m/x +no answer`},
		{"none", `outage-end +m/x +after `},
		{"blip", `outage +m/x +it was over before.*\n.*outage-end`},
		{"failure", `failure +m/x +it broke`},
		{"none", `recovery +m/x`},
		{"crash", `failure +m/x +.*plugin`},
	} {
		sh.OK("set", "m/x", "trouble="+step.trouble)
		want := regexp.MustCompile(`-> ` + step.trouble + `\n(.*\n)*.* ` + step.want)
		harness.Await(t, step.want, func() error {
			if got := sh.OK("events").Stdout; !want.MatchString(got) {
				return fmt.Errorf("the events are:\n%s", got)
			}
			return nil
		})
	}
}

func TestTroublesAreNoticedBetweenRareCheckpoints(t *testing.T) {
	t.Parallel()
	sh := platformtest.New(t)
	sh.Write("m.xml", `<model name="m" checkpoint="1h">
	  <plugin path="`+html.EscapeString(platformtest.Build(t, "platform/testdata/troubled"))+`"/>
	  <agent name="x" class="troubled" period="10ms"><parameter name="trouble">outage</parameter></agent>
	</model>`)
	sh.Start("run", "m.xml", "--data-dir", "data")
	platformtest.Eventually(t, "the outage is in the data folder", func() bool {
		return strings.Contains(sh.Run("events", "--data-dir", "data").Stdout, "no answer")
	})
}
