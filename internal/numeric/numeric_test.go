package numeric

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"cartouche/sdo"
)

// Running totals cross the limit of small numbers in both directions.
func TestArithmeticIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		var x, y Number
		want := new(big.Rat)
		for range 6 {
			text, _ := sdo.AppendDecimal(nil, fmt.Appendf(nil, "%de-%d", int64(random.Uint64())>>random.IntN(64), random.IntN(3)*random.IntN(11)))
			operand, _ := new(big.Rat).SetString(string(text))
			y.Set(text)
			switch random.IntN(3) {
			case 0:
				x.Add(&y)
				want.Add(want, operand)
			case 1:
				x.Subtract(&y)
				want.Sub(want, operand)
			default:
				x.Multiply(&y)
				want.Mul(want, operand)
			}
			got, err := x.Append(nil)
			canonical, _ := sdo.AppendDecimal(nil, got)
			if value, ok := new(big.Rat).SetString(string(got)); err != nil || !ok || value.Cmp(want) != 0 || string(canonical) != string(got) {
				t.Fatalf("after %s: %s, %v; want %s", text, got, err, want.FloatString(60))
			}
		}
	}
}

func TestDividingFinely(t *testing.T) {
	for operands, want := range map[[2]string]string{
		{"1234567890123456789012", "100"}: "12345678901234567890.12",
		{"2", "3"}:                        "0.66666666666666666666666666666666666667",
		{"-1", "3000"}:                    "-0.00033333333333333333333333333333333333333",
		{"0", "7"}:                        "0",
		{"1", "Infinity"}:                 "0",
	} {
		x := new(Number).Set([]byte(operands[0]))
		x.DivideFinely(new(Number).Set([]byte(operands[1])))
		if got, err := x.Append(nil); err != nil || string(got) != want {
			t.Errorf("%s / %s = %s, %v; want %s", operands[0], operands[1], got, err, want)
		}
	}
}
