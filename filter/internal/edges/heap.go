package edges

// Queue gives back its items least first. Unlike container/heap, it allocates nothing for an item.
type Queue[T any] struct {
	items   []T
	compare func(a, b T) int
}

// NewQueue returns an empty queue of an order.
func NewQueue[T any](compare func(a, b T) int) *Queue[T] { return &Queue[T]{compare: compare} }

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) }

// Reset empties the queue, and keeps its memory.
func (q *Queue[T]) Reset() { q.items = q.items[:0] }

// Push adds an item.
func (q *Queue[T]) Push(item T) {
	q.items = append(q.items, item)
	q.raise(len(q.items)-1, item)
}

// Pop takes the least item out.
func (q *Queue[T]) Pop() T {
	least, last, hole := q.items[0], len(q.items)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		if child+1 < last && q.compare(q.items[child+1], q.items[child]) < 0 {
			child++
		}
		q.items[hole], hole = q.items[child], child
	}
	q.raise(hole, q.items[last])
	q.items = q.items[:last]
	return least
}

// raise puts an item in a free place, or as far above it as it belongs.
func (q *Queue[T]) raise(hole int, item T) {
	for hole > 0 && q.compare(item, q.items[(hole-1)/2]) < 0 {
		q.items[hole], hole = q.items[(hole-1)/2], (hole-1)/2
	}
	q.items[hole] = item
}
