package main

import (
	"fmt"
	"strings"
	"time"

	"cartouche/stream/health"
)

// printHealth shows what else works through the store's change log and queues, if anything does.
func (c *console) printHealth(r health.Report) error {
	table := [][]string{{"kind", "name", "state", "waiting", "lag"}}
	var problems []string
	add := func(kind, name, state, waiting string, lag float64, problem string) {
		age := ""
		if lag > 0 {
			age = time.Duration(lag * 1e9).Round(time.Second).String()
		}
		table = append(table, []string{kind, name, state, waiting, age})
		if problem != "" {
			problems = append(problems, fmt.Sprintf("%s %s: %s", kind, name, problem))
		}
	}
	kinds, running := map[bool]string{false: "rule", true: "fence"}, map[bool][]string{}
	for _, rule := range r.Rules {
		if rule.Problem == "" {
			running[rule.Fence] = append(running[rule.Fence], rule.Name)
		} else {
			add(kinds[rule.Fence], rule.Name, "stopped", "", 0, rule.Problem)
		}
	}
	for _, fences := range [...]bool{false, true} {
		if names := running[fences]; len(names) > 3 {
			add(kinds[fences], fmt.Sprintf("%s and %d more", names[0], len(names)-1), "ok", "", 0, "")
		} else if names != nil {
			add(kinds[fences], strings.Join(names, ", "), "ok", "", 0, "")
		}
	}
	for i := 0; r.Log != nil && i < len(r.Log.Readers); i++ {
		reader := r.Log.Readers[i]
		if name, own := strings.CutPrefix(reader.Name, ownReaders); own { // rules and replicas have rows of their own
			add("reader", name, progressOf(reader.Behind, ""), counted(reader.Behind, "transaction"), reader.Lag, "")
		}
	}
	for _, p := range r.Propagations {
		add("propagation", p.Name, progressOf(p.Waiting, p.Problem), counted(p.Waiting, "message"), p.Lag, p.Problem)
	}
	if len(table) > 1 {
		if err := c.printTexts(table); err != nil {
			return err
		}
	}
	if log := r.Log; log != nil && (len(table) > 1 || log.Bytes >= 1e6 || log.Entries >= 10_000) {
		fmt.Fprintf(c.stdout, "the change log has %s, and the records of %s in %.1f MB\n",
			counted(log.Entries, "row"), counted(log.Transactions, "transaction"), float64(log.Bytes)/1e6)
	}
	for _, problem := range problems {
		c.notify(problem)
	}
	return nil
}

func progressOf(waiting int64, problem string) string {
	switch {
	case problem != "":
		return "failing"
	case waiting > 0:
		return "behind"
	}
	return "ok"
}
