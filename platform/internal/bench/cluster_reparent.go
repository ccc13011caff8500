package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsdlplatform/tsdl-platform/managers"
)

func reparent(b *bench) error {
	var times []float64
	trials, onBackup := sized(b, 7, 1), 0
	for range trials {
		took, backed, err := killParent(b)
		if err != nil {
			return err
		}
		times, onBackup = append(times, took...), onBackup+backed
	}
	b.report(
		millisRow(fmt.Sprintf("SIGKILL of a parent until its child has another, median of %d in %d clusters", len(times), trials), median(times), 200),
		millisRow("the same, worst", slices.Max(times), 0),
		row{measure: "children that went to their backup", figure: fmt.Sprintf("%d of %d", onBackup, len(times))},
	)
	return nil
}

// killParent kills a node with children, below the root of a new cluster of seven. It returns the
// milliseconds until each child had a new parent, by the time in its status, and how many took their backup.
func killParent(b *bench) (took []float64, onBackup int, err error) {
	c, err := b.form(7)
	if err != nil {
		return nil, 0, err
	}
	defer c.disband()
	if err := errors.Join(c.leaderFirst(), b.sleep(time.Second)); err != nil {
		return nil, 0, err
	}
	var victim *node
	var children []managers.NodeStatus
	if err := b.await(c.nodes[0].process, func() error {
		status, err := c.survey()
		for _, victim = range c.nodes[1:] {
			children = slices.DeleteFunc(slices.Clone(status.Nodes), func(n managers.NodeStatus) bool { return n.Tree == nil || n.Tree.Parent != victim.name })
			if len(children) > 0 && !slices.ContainsFunc(children, func(n managers.NodeStatus) bool { return n.Tree.Backup == "" }) {
				return nil
			}
		}
		return errors.Join(err, errors.New("no node below the root has children with backups"))
	}); err != nil {
		return nil, 0, err
	}
	killed := time.Now()
	victim.kill()
	err = b.await(c.nodes[0].process, func() error {
		status, err := c.survey()
		took, onBackup = nil, 0
		for _, child := range children {
			i := slices.IndexFunc(status.Nodes, func(n managers.NodeStatus) bool {
				return n.Name == child.Name && n.Tree != nil && n.Tree.Parent != "" && n.Tree.Parent != victim.name
			})
			if i < 0 {
				return errors.Join(err, fmt.Errorf("node %s has no new parent", child.Name))
			}
			tree := status.Nodes[i].Tree
			if took = append(took, tree.Since.Sub(killed).Seconds()*1e3); tree.Parent == child.Tree.Backup {
				onBackup++
			}
		}
		return nil
	})
	return took, onBackup, err
}
