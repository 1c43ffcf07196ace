package match

import "time"

// Counts follows the pairs of features through the filters.
type Counts struct {
	// Candidates passed the primary filter.
	Candidates int64
	// Accepted were settled by interior tiles.
	Accepted int64
	// Tested went to the exact test, and Passed it. Tiles rejected the rest.
	Tested, Passed     int64
	Primary, Secondary time.Duration
	// Untested says that there was no secondary filter, and Ranked that the search was for the nearest.
	Untested, Ranked bool
}

// Add adds the numbers and times of o.
func (c *Counts) Add(o Counts) {
	c.Candidates += o.Candidates
	c.Accepted += o.Accepted
	c.Tested += o.Tested
	c.Passed += o.Passed
	c.Primary += o.Primary
	c.Secondary += o.Secondary
}

// recalled counts a test whose outcome was already known.
func (c *Counts) recalled(holds bool) {
	c.Tested++
	if holds {
		c.Passed++
	}
}
