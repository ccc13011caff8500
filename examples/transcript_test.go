package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tsdlplatform/tsdl-platform/internal/harness/platformtest"
)

// TestTranscripts does what a reader of each page would. In an empty folder it saves the blocks that
// name a file, applies those that are diffs, and runs each console block, whose output must match.
//
// In shown output, "…" stands for any text and, on a line of its own, for any lines. If that line is
// the last, the command may still be running; a last line "^C" interrupts it. A command must exit with
// 0, unless "echo $?" comes next.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	for _, p := range pages(t) {
		if !slices.ContainsFunc(p.blocks, func(b block) bool { return b.language == "console" }) {
			continue
		}
		t.Run(p.path, func(t *testing.T) {
			t.Parallel()
			r := &reader{T: t, sh: platformtest.New(t), addresses: map[string]string{}}
			r.sh.Env = append(r.sh.Env, "XDG_CACHE_HOME="+t.TempDir()) // for the plugins that it builds
			for _, b := range p.blocks {
				switch {
				case b.language == "console":
					r.follow(b.text)
				case b.language == "diff":
					r.patch(b.file, b.text)
				case b.file != "":
					r.sh.Write(b.file, b.text)
				}
			}
		})
	}
}

// A reader follows one page.
type reader struct {
	*testing.T
	sh *platformtest.Shell
	// addresses holds a free address for each one that the page names.
	addresses map[string]string
	jobs      []*platformtest.Process
}

func (r *reader) patch(file, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	text := r.sh.Read(file)
	if n := strings.Count(text, before.String()); n != 1 {
		r.Fatalf("this diff fits %q in %d places:\n%s", file, n, diff)
	}
	r.sh.Write(file, strings.Replace(text, before.String(), after.String(), 1))
}

func (r *reader) follow(transcript string) {
	steps := regexp.MustCompile(`(?m)^\$ `).Split(transcript, -1)[1:]
	for i := 0; i < len(steps); i++ {
		line, output, _ := strings.Cut(steps[i], "\n")
		code := "0"
		if i+1 < len(steps) && strings.HasPrefix(steps[i+1], "echo $?\n") {
			i++
			code = strings.Fields(steps[i])[2]
		}
		r.Log("$", line)
		args := r.arguments(line)
		switch n := len(args); {
		case args[0] == "kill":
			r.kill(args[1:])
		case args[0] == "sleep":
			seconds, _ := strconv.Atoi(args[1])
			time.Sleep(time.Duration(seconds) * time.Second)
		case args[0] != "platform":
			r.Fatalf("only platform, sleep and kill can be run; put %q into a block of sh", line)
		case n > 4 && args[n-4] == ">" && args[n-2] == "2>&1" && args[n-1] == "&":
			r.jobs = append(r.jobs, r.sh.Start(args[1:n-4]...))
		default:
			r.run(args[1:], output, code)
		}
	}
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

func (r *reader) arguments(line string) []string {
	args := words(line)
	for i, arg := range args {
		if strings.HasPrefix(arg, "examples/") {
			arg = filepath.Join(platformtest.Root(r), arg)
		}
		args[i] = loopback.ReplaceAllStringFunc(arg, func(address string) string {
			if r.addresses[address] == "" {
				r.addresses[address] = platformtest.FreeAddress(r)
			}
			return r.addresses[address]
		})
	}
	return args
}

// kill takes jobs such as %1, perhaps after -9.
func (r *reader) kill(args []string) {
	for _, arg := range args {
		switch job, err := strconv.Atoi(strings.TrimPrefix(arg, "%")); {
		case arg == "-9":
		case err != nil || job < 1 || job > len(r.jobs):
			r.Fatalf("there is no job %s", arg)
		case args[0] == "-9":
			r.jobs[job-1].Kill()
		default:
			r.jobs[job-1].Stop()
		}
	}
}

// run repeats a command that only reads until it gives the shown answer, since a test is quicker than a person.
func (r *reader) run(args []string, shown, code string) {
	shown, interrupt := strings.CutSuffix(shown, "^C\n")
	if interrupt {
		shown += "…\n"
	}
	stays, matches := strings.HasSuffix("\n"+shown, "\n…\n"), matcher(shown)
	repeatable := slices.Contains([]string{"status", "get", "query", "watch"}, args[0])
	process, output := r.start(args)
	for deadline := time.Now().Add(platformtest.Patience); ; time.Sleep(50 * time.Millisecond) {
		exited, got := process.Exited(), output()
		switch {
		case !exited && stays && matches(got):
			if interrupt {
				process.Stop()
			}
			r.Cleanup(func() { r.Logf("in the end, %s had printed\n%s", process, output()) })
			return
		case exited && matches(got) && strconv.Itoa(process.Wait().Code) == code:
			return
		case exited && (!repeatable || time.Now().After(deadline)), time.Since(deadline) > platformtest.Patience/4:
			process.Kill()
			r.Fatalf("it printed\n%sand exited with %d, but the page shows\n%sand %s", got, process.Wait().Code, shown, code)
		case exited:
			process, output = r.start(args)
		}
	}
}

// start gives a command one file for both outputs, so that they mix as in a terminal.
func (r *reader) start(args []string) (process *platformtest.Process, output func() string) {
	file, err := os.Create(filepath.Join(r.TempDir(), "output"))
	if err != nil {
		r.Fatal(err)
	}
	defer file.Close()
	cmd := r.sh.Command(args...)
	cmd.Stdout, cmd.Stderr = file, file
	return r.sh.Launch(cmd), func() string {
		text, _ := os.ReadFile(file.Name()) // what cannot be read does not match
		return string(text)
	}
}

var (
	// varying matches what differs from run to run: the present time, how long a run took, live values
	// with all their digits, ports, the dashboard's link, which only a terminal gets, and which voter leads.
	varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+\.\d+Z|steps in [\d.]+m?s|=\d+\.\d{9,}|127\.0\.0\.1:\d+|open the dashboard.*|\b(leader|voter)\b`)
	logLine = regexp.MustCompile(`^\d{4}-\d\d-\d\dT[\d:.]+\S+ ((?:DEBUG|INFO|WARN|ERROR) .*)\n`)
)

// steady takes the log out of a command's output, and evens out the rest.
func steady(output string) (rest string, log []string) {
	var lines strings.Builder
	for line := range strings.Lines(output) {
		if entry := logLine.FindStringSubmatch(line); entry != nil {
			log = append(log, varying.ReplaceAllString(entry[1], "~"))
		} else {
			lines.WriteString(strings.Join(strings.Fields(varying.ReplaceAllString(line, "~")), " ") + "\n")
		}
	}
	return lines.String(), log
}

// matcher returns a test of output. The log may have more lines than are shown, and in any place.
func matcher(shown string) func(output string) bool {
	text, wantLog := steady(shown)
	pattern := regexp.MustCompile(`(?m)^…\n`).ReplaceAllString(regexp.QuoteMeta(text), `(?:.*\n)*`)
	want := regexp.MustCompile(`\A` + strings.ReplaceAll(pattern, "…", ".*") + `\z`)
	return func(output string) bool {
		got, log := steady(output)
		return want.MatchString(got) && !slices.ContainsFunc(wantLog, func(entry string) bool { return !slices.Contains(log, entry) })
	}
}

func TestMatcher(t *testing.T) {
	matches := matcher("2026-01-05T10:00:00.000+01:00 INFO  up url=127.0.0.1:1\na  on …\n…\nx=1.5\n")
	for output, want := range map[string]bool{
		"a on b\n2026-01-05T11:11:11.111+01:00 INFO  up url=127.0.0.1:22\nx=1.5\n":       true,
		"2026-01-05T11:11:11.111+01:00 INFO  up url=127.0.0.1:22\na on b\nmore\nx=1.5\n": true,
		"a on b\nx=1.5\n": false,
		"2026-01-05T11:11:11.111+01:00 INFO  up url=127.0.0.1:22\na on b\nx=1.6\n":        false,
		"2026-01-05T11:11:11.111+01:00 INFO  up url=127.0.0.1:22\na on b\nx=1.5\nerror\n": false,
	} {
		if matches(output) != want {
			t.Errorf("%q matches: %v", output, !want)
		}
	}
}
