package global

// Welcomes reports whether a node may run tasks of an agent. It must be able to run the agent
// itself, though that may be pinned to another.
func (s *State) Welcomes(node, model, agent string) bool {
	d, n := s.Models[model], s.Nodes[node]
	if d == nil {
		return false
	}
	i, err := find(d, agent)
	return err == nil && d.Model.Agents[i].Tasks != nil && obstacle(n, d, &d.Model.Agents[i]) == "" && closed(n) == ""
}
