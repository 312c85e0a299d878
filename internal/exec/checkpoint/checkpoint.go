// Package checkpoint stores the state of long work in a file, from which the same work can resume.
//
// The file holds a tree. Each node is a unit of work, with its result if it has finished, and otherwise with its
// solver's latest state and its children. Every job and every solver is given its own [Node].
package checkpoint

import (
	"context"
	"time"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

// record is the stored form of a node.
type record struct {
	Result, State []byte
	Children      map[codec.Hash]*record
}

// Node is the part of a checkpoint that belongs to one unit of work. A nil Node stores nothing.
type Node struct {
	file   *file
	record *record
	// restoredState is the state from an earlier run, until TakeState returns it.
	restoredState []byte
	skipsResult   bool
}

func newNode(f *file, r *record) *Node { return &Node{file: f, record: r, restoredState: r.State} }

// Child returns the node of a part of the work. The key must distinguish it from the other parts.
func (n *Node) Child(key ...any) *Node {
	if n == nil {
		return nil
	}
	hash, err := codec.Key(key...)
	if err != nil {
		n.file.fail(err)
		return nil
	}
	n.file.mu.Lock()
	defer n.file.mu.Unlock()
	if n.record.Children == nil {
		n.record.Children = map[codec.Hash]*record{}
	}
	if n.record.Children[hash] == nil {
		n.record.Children[hash] = new(record)
	}
	return newNode(n.file, n.record.Children[hash])
}

// Once returns the stored result, or else calls work and stores its result.
func (n *Node) Once[T any](ctx context.Context, work func() (T, error)) (result T, restored bool, err error) {
	if n != nil && n.record.Result != nil {
		result, err = codec.Decode[T](n.record.Result)
		return result, true, err
	}
	if result, err = work(); n != nil && err == nil && ctx.Err() == nil && !n.skipsResult {
		n.update(result, func(content []byte) { *n.record = record{Result: content} })
	}
	return result, false, err
}

// SkipResult stops [Node.Once] from storing the result, because another run may get a better one.
func (n *Node) SkipResult() {
	if n != nil {
		n.skipsResult = true
	}
}

// HasState reports whether [Node.TakeState] would find a state.
func (n *Node) HasState() bool { return n != nil && n.restoredState != nil }

// TakeState returns the state that an earlier run saved. Later calls find none.
func (n *Node) TakeState[T any]() (state T, found bool) {
	if !n.HasState() {
		return state, false
	}
	state, err := codec.Decode[T](n.restoredState)
	n.restoredState = nil
	return state, err == nil
}

// SaveState stores a solver's state.
func (n *Node) SaveState(state any) {
	if n != nil {
		n.update(state, func(content []byte) { n.record.State = content })
	}
}

// Saver returns the callback that a solver calls after every iteration. It calls [Node.SaveState] at a limited rate, and
// not once ctx is cancelled, when the state may be incomplete. It does not retain the state.
// It is nil if n is.
func (n *Node) Saver[T any](ctx context.Context) func(state T) {
	if n == nil {
		return nil
	}
	last := time.Now()
	return func(state T) {
		if time.Since(last) >= n.file.writeInterval()/2 && ctx.Err() == nil {
			n.SaveState(state)
			last = time.Now()
		}
	}
}

func (n *Node) update(value any, set func(content []byte)) {
	content, err := codec.Encode(value)
	if err != nil {
		n.file.fail(err)
		return
	}
	n.file.mu.Lock()
	defer n.file.mu.Unlock()
	set(content)
	n.file.changed = true
}
