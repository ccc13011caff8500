package session

import (
	"bytes"
	"slices"
	"strings"
)

// A route is a tree of filters, with a level at each branch, that leads from a topic to its inboxes.
type route struct {
	inboxes []*Inbox
	next    map[string]*route
}

func (r *route) add(in *Inbox) {
	for level := range strings.SplitSeq(in.Filter, "/") {
		if r.next == nil {
			r.next = map[string]*route{}
		}
		if r.next[level] == nil {
			r.next[level] = new(route)
		}
		r = r.next[level]
	}
	r.inboxes = append(r.inboxes, in)
}

func (r *route) remove(in *Inbox) { r.prune(in, strings.Split(in.Filter, "/")) }

func (r *route) prune(in *Inbox, levels []string) (empty bool) {
	if len(levels) == 0 {
		r.inboxes = slices.DeleteFunc(r.inboxes, func(other *Inbox) bool { return other == in })
	} else if r.next[levels[0]].prune(in, levels[1:]) {
		delete(r.next, levels[0])
	}
	return len(r.inboxes) == 0 && len(r.next) == 0
}

// match adds the inboxes whose filters match the topic.
func (r *route) match(found []*Inbox, topic []byte) []*Inbox {
	return r.descend(found, topic, !bytes.HasPrefix(topic, []byte("$")))
}

func (r *route) descend(found []*Inbox, topic []byte, wildcards bool) []*Inbox {
	level, rest, more := bytes.Cut(topic, []byte("/"))
	var branches [2]*route
	if string(level) != "+" && string(level) != "#" {
		branches[0] = r.next[string(level)]
	}
	if wildcards {
		found, branches[1] = r.appendRest(found), r.next["+"]
	}
	for _, branch := range branches {
		switch {
		case branch == nil:
		case more:
			found = branch.descend(found, rest, true)
		default:
			found = branch.appendRest(append(found, branch.inboxes...))
		}
	}
	return found
}

// appendRest adds the inboxes whose filters go on from here with #.
func (r *route) appendRest(found []*Inbox) []*Inbox {
	if rest := r.next["#"]; rest != nil {
		found = append(found, rest.inboxes...)
	}
	return found
}
