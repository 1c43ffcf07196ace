package series

import (
	"context"

	"cartouche/expr"
	"cartouche/sdo"
)

func (c *call) needArray() error {
	if c.of[0].Class != expr.ClassArray {
		return c.node.Errorf("%s needs an array, not %s", c.node.Name, c.of[0])
	}
	return nil
}

func settleUnnest(c *call) error {
	if err := c.needArray(); err != nil {
		return err
	}
	return c.gives(c.of[0].Item(), func(_ context.Context, out *Output, args []*sdo.Column, row int) (err error) {
		for items := args[0].BytesAt(row); len(items) > 0 && err == nil; {
			items = expr.ReadItem(&out.Columns[0], items)
			err = out.EndRow()
		}
		return err
	})
}

// unnesting settles a function whose rows are the items that another gives of the same arguments.
func unnesting(function string) func(*call) error {
	return func(c *call) error {
		array := *c.node
		array.Name = function
		if err := c.take(&array); err != nil {
			return err
		}
		return settleUnnest(c)
	}
}

func settleSubscripts(c *call) error {
	if err := c.needArray(); err != nil {
		return err
	}
	one, _ := expr.Value(1)
	if err := c.take(one, expr.Call("array_length", c.Args...), one); err != nil {
		return err
	}
	return c.gives(int4Type, countIntegers)
}
