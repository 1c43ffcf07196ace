package edges

import "container/heap"

// Queue gives back its items least first.
type Queue[T any] struct{ items ordered[T] }

// NewQueue returns an empty queue of an order.
func NewQueue[T any](compare func(a, b T) int) *Queue[T] {
	return &Queue[T]{ordered[T]{compare: compare}}
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return q.items.Len() }

// Push adds an item.
func (q *Queue[T]) Push(item T) { heap.Push(&q.items, item) }

// Pop takes the least item out.
func (q *Queue[T]) Pop() T { return heap.Pop(&q.items).(T) }

type ordered[T any] struct {
	all     []T
	compare func(a, b T) int
}

func (o *ordered[T]) Len() int           { return len(o.all) }
func (o *ordered[T]) Less(i, j int) bool { return o.compare(o.all[i], o.all[j]) < 0 }
func (o *ordered[T]) Swap(i, j int)      { o.all[i], o.all[j] = o.all[j], o.all[i] }
func (o *ordered[T]) Push(item any)      { o.all = append(o.all, item.(T)) }

func (o *ordered[T]) Pop() any {
	last := o.all[len(o.all)-1]
	o.all = o.all[:len(o.all)-1]
	return last
}
