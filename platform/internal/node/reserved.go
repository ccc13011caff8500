package node

import (
	"fmt"
	"slices"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/internal/reserved"
	"github.com/tsdlplatform/tsdl-platform/internal/spec"
	"github.com/tsdlplatform/tsdl-platform/managers"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/content"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/events"
	"github.com/tsdlplatform/tsdl-platform/platform/internal/recording"
	"github.com/tsdlplatform/tsdl-platform/storage/history"
)

// dataNames matches all that the platform keeps in a data folder, with its drafts.
var dataNames = []string{
	"lock", "checkpoint", "checkpoint.copy", "checkpoint.closed", "checkpoint.previous", "checkpoint.*damaged-*", "pieces", content.FolderName,
	"outbox", events.FileName, history.FolderName, "raft", recording.FolderName, "state", "state.delta", identityFile, "peers.json", "addresses.json", "*.new",
}

// ReserveDataFolders keeps agents out of a data folder, unless its path is empty, and out of those
// of all other nodes and runs, which it knows by the files in them.
func ReserveDataFolders(own string) {
	if own != "" {
		reserved.Add(reserved.Place{What: "in the data folder (--data-dir)", Path: own, Own: dataNames})
	}
	for _, mark := range []string{identityFile, "checkpoint", "checkpoint.copy"} {
		reserved.Add(reserved.Place{What: "in the data folder of another node or run", Marks: []string{"lock", mark}, Own: dataNames})
	}
}

// reservedFiles finds out, before an agent starts, whether a file that it names will be refused.
func reservedFiles(params []agents.Param, shape *agents.Shape) (problems []agents.Problem) {
	for _, name := range []string{shape.Reads, shape.Writes} {
		if name == "" || name == "-" {
			continue
		}
		if err := reserved.Check(shape.Files.Dir, shape.Files.Path(name)); err != nil {
			problem := agents.Problem{Message: fmt.Sprintf("%s: %v", name, err)}
			if i := slices.IndexFunc(params, func(p agents.Param) bool { return p.Value == name }); i >= 0 {
				problem.Param = params[i].Name
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// refuseReservedFiles applies reservedFiles to a whole model.
func refuseReservedFiles(m *spec.Model) error {
	for _, a := range m.Agents {
		if problems := reservedFiles(a.Params, a.Shape); len(problems) > 0 {
			return managers.Wrong.Errorf("%s: agent %q, %v", a.Place, a.Name, problems[0])
		}
	}
	return nil
}
