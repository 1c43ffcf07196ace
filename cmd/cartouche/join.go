package main

import (
	"cartouche/layer"
	"cartouche/query"
	"github.com/urfave/cli/v2"
)

func init() { register(querying, joinCommand) }

func joinCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "join", Usage: "pair the features of two layers that have a relation", ArgsUsage: "LEFT RIGHT",
		Description: examples("join cities countries --predicate within --fields left.name,right.name", "join roads railways --mask OVERLAPBDYDISJOINT --count"),
		Flags:       queryFlags(relationFlags()...),
		Action:      c.join,
	}
}

func (c *console) join(cx *cli.Context) error {
	names, err := arguments(cx, 2, 2)
	if err != nil {
		return err
	}
	q := query.Join{PrimaryOnly: cx.Bool("primary-only"), Within: cx.String("within")}
	if q.Relation, err = relationOf(cx); err != nil {
		return err
	}
	return c.answer(cx, names, func(layers []*layer.Layer, o query.Options) query.Query {
		q.Left, q.Right, q.Options = layers[0], layers[1], o
		return q
	})
}
