package consensus

import "slices"

const maxVoters = 5

type action string

const (
	add      action = "add"
	promote  action = "promote"
	demote   action = "demote"
	remove   action = "remove"
	handOver action = "hand over to"
)

// A change is one step towards the servers that a cluster should have.
type change struct {
	action action
	name   string
}

type node struct {
	name                  string
	belongs               bool // to the cluster
	server, voter, leader bool
	alive, longDead       bool
}

// A cluster is what the leader knows of the nodes, in the order of their names.
type cluster []node

func (c cluster) where(is func(node) bool) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(n node) bool { return !is(n) })
}

// next returns the change to make now, if any. Every change leaves most voters alive.
func (c cluster) next(caughtUp func(name string) bool) (_ change, needed bool) {
	wanted := c.electorate(caughtUp)
	heirs := wanted.where(func(n node) bool { return n.voter && n.alive })
	voters := c.where(func(n node) bool { return n.voter })
	live := len(voters.where(func(n node) bool { return n.alive }))
	surplus := func(n node) bool { return n.voter && !slices.Contains(wanted, n) && len(wanted) > 0 }

	// Dead voters go before new ones come, so that the majority never rests on a newcomer alone.
	for _, step := range []struct {
		action action
		suits  func(node) bool
	}{
		{add, func(n node) bool { return n.belongs && !n.server }},
		{remove, func(n node) bool { return !n.belongs && !n.voter }},
		{demote, func(n node) bool { return surplus(n) && !n.alive && 2*live > len(voters)-1 }},
		{promote, func(n node) bool { return !n.voter && slices.Contains(wanted, n) && 2*(live+1) > len(voters)+1 }},
		// A voter that has just been removed may still pass for alive, so the majority must not come to rest on it.
		{demote, func(n node) bool { return surplus(n) && !n.belongs && !n.leader && 2*(live-1) > len(voters)-1 }},
		{demote, func(n node) bool { return surplus(n) && !n.leader && 2*(live-1) > len(voters)-1 }},
	} {
		if i := slices.IndexFunc(c, step.suits); i >= 0 {
			return change{step.action, c[i].name}, true
		}
	}
	if len(heirs) > 0 && slices.ContainsFunc(c, func(n node) bool { return n.leader && !n.belongs }) {
		return change{handOver, heirs[0].name}, true
	}
	return change{}, false
}

// electorate returns the nodes that should vote.
func (c cluster) electorate(caughtUp func(name string) bool) cluster {
	c = c.where(func(n node) bool { return n.belongs && n.server })
	fit := slices.Concat(
		c.where(func(n node) bool { return n.leader }),
		c.where(func(n node) bool { return n.voter && n.alive && !n.leader }),
		c.where(func(n node) bool { return n.voter && !n.alive && !n.longDead }),
	)
	spare := c.where(func(n node) bool { return !n.voter && n.alive })
	seats := odd(min(len(fit)+len(spare), maxVoters))
	lost := c.where(func(n node) bool { return n.voter && n.longDead })
	for _, n := range spare {
		if (len(fit) < seats || len(lost) > 0 && len(fit) < 3) && caughtUp(n.name) {
			fit = append(fit, n)
		}
	}
	if len(fit) < 3 && len(fit)+len(lost) >= 3 { // a sole voter would hold the only sure copy of the log
		return append(fit, lost...)[:3]
	}
	return fit[:odd(min(len(fit), maxVoters))]
}

// odd rounds down to an odd number, or zero.
func odd(n int) int { return max(n-(n+1)%2, 0) }
