package main

import (
	"cmp"
	"fmt"

	"cartouche/edit"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

// checkCoverage is check --coverage.
func (c *console) checkCoverage(cx *cli.Context, names []string) error {
	coverage := edit.Coverage{Gap: cx.String("gap")}
	var tally edit.CoverageTally
	found := func() bool { return tally.Gaps+tally.Overlaps+tally.Duplicates > 0 }
	if cx.Bool("json") && !goesElsewhere(cx) {
		err := c.checkAsJSON(cx, names, func(l sdo.Source) (_ any, err error) {
			var misfits []edit.Misfit
			misfits, tally, err = coverage.Check(cx.Context, l)
			return struct {
				edit.CoverageTally
				Problems []edit.Misfit `json:"problems"`
			}{tally, misfits}, err
		})
		return problemsIf(found(), err)
	}
	err := c.answerWithFindings(cx, names, func(l sdo.Source, o *query.Options) (places *index.Packed, err error) {
		o.Fields = cmp.Or(o.Fields, edit.MisfitFields)
		places, tally, err = coverage.Misfits(cx.Context, l)
		return places, err
	})
	if err == nil {
		err = c.tell(cx, tally, fmt.Sprintf("%d checked; gaps: %d, overlaps: %d, duplicates: %d",
			tally.Features, tally.Gaps, tally.Overlaps, tally.Duplicates))
	}
	return problemsIf(found(), err)
}

// repairCoverage is check --coverage --repair.
func (c *console) repairCoverage(cx *cli.Context, names []string) error {
	coverage := edit.Coverage{Gap: cx.String("gap")}
	var counts edit.CoverageRepair
	err := c.repair(cx, names, func(tx *layer.Tx) (err error) {
		counts, err = coverage.Repair(cx.Context, tx, names[0])
		return err
	}, func(l sdo.Source, o query.Options) (*query.Plan, error) {
		return coverage.Repaired(l, o, &counts).Plan()
	})
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("%d repaired", counts.Repaired)
	if counts.Emptied > 0 {
		summary += fmt.Sprintf("; %d of them lay wholly under others, and now have an empty geometry", counts.Emptied)
	}
	return afterCommit(c.tell(cx, counts, summary))
}
