package edges

// Sets is disjoint sets of numbers from 0 up: a union-find forest.
type Sets []int32

// Reset makes n sets of one number each.
func (s *Sets) Reset(n int) {
	*s = (*s)[:0]
	for range n {
		s.Add()
	}
}

// Add returns a new number, in a set of its own.
func (s *Sets) Add() int32 {
	*s = append(*s, int32(len(*s)))
	return int32(len(*s) - 1)
}

// Find returns the least number in the set of i.
func (s Sets) Find(i int32) int32 {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Join unites the sets of two numbers, and reports whether they were apart.
func (s Sets) Join(i, j int32) bool {
	i, j = s.Find(i), s.Find(j)
	s[max(i, j)] = min(i, j)
	return i != j
}
