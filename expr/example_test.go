package expr_test

import (
	"fmt"
	"log"

	"cartouche/expr"
	"cartouche/sdo"
)

func Example() {
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "name", Type: sdo.Text}, {Name: "people", Type: sdo.Integer}}}
	towns := sdo.NewBatch(schema.Fields)
	for i, name := range []string{"Aarau", "Basel", "Bern"} {
		towns.Columns[0].AppendString(name)
		towns.Columns[1].AppendInt(int64(i) * 70_000)
	}
	scope := expr.SchemaScope(schema)
	where, err := expr.CompileCondition("name LIKE 'B%' AND people > 100000", scope)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(where.NewEvaluator().Select(towns, nil))
	_, err = expr.Compile("upper(nmae)", scope)
	fmt.Println(err)
	// Output:
	// [2] <nil>
	// no column named "nmae"; did you mean "name"? (at character 7 of "upper(nmae)")
}
