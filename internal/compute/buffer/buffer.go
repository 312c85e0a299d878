// Package buffer reuses the large slices of hot loops, where touching fresh memory is a real cost.
package buffer

import (
	"reflect"
	"sync"
)

// Number is an element that holds no pointer.
type Number interface {
	~float32 | ~float64 | ~byte | ~int | ~int32 | ~uint32 | ~uint64
}

// Resize gives *s the length n, with any contents, and returns it.
func Resize[E Number](s *[]E, n int) []E {
	if cap(*s) < n {
		// A slice that has to grow will do so again, and untouched capacity is not resident.
		*s = make([]E, n, min(2*n, n+4*cap(*s)))
	}
	*s = (*s)[:n]
	return *s
}

// Zeros gives *s the length n, all zero, and returns it.
func Zeros[E Number](s *[]E, n int) []E {
	if cap(*s) >= n {
		clear((*s)[:n])
	}
	return Resize(s, n)
}

// poolsByType holds a sync.Pool for each type, since a generic type can't have a variable of its own.
var poolsByType sync.Map

func getPool[V any]() *sync.Pool {
	pool, ok := poolsByType.Load(reflect.TypeFor[V]())
	if !ok {
		pool, _ = poolsByType.LoadOrStore(reflect.TypeFor[V](), &sync.Pool{New: func() any { return new(V) }})
	}
	return pool.(*sync.Pool)
}

// Get returns a V that was Put, with whatever it held, or a new one.
func Get[V any]() *V { return getPool[V]().Get().(*V) }

// Put adds v to the pool of its type. The garbage collector frees unused entries.
func Put[V any](v *V) { getPool[V]().Put(v) }
