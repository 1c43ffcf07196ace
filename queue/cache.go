package queue

import (
	"cmp"
	"sync"
)

// cache is a cache that starts afresh when it is full.
type cache[K comparable, V any] struct {
	// limit is how many values fill it. The default is enough for the subscribers of some queues.
	limit  int
	mu     sync.Mutex
	values map[K]V
}

func (m *cache[K, V]) get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, found := m.values[key]
	return value, found
}

func (m *cache[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= cmp.Or(m.limit, 4*MaxConsumers) {
		m.values = map[K]V{}
	}
	m.values[key] = value
}
