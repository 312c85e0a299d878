package cluster

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mercer-ml/mercer/internal/exec/codec"
	"github.com/mercer-ml/mercer/internal/fileio/spill"
)

// cacheTTL is the minimum time for which a worker caches unused data.
const cacheTTL = 30 * time.Minute

// diskCache caches objects from the store in two generations. Each requested object is copied to the young one.
type diskCache struct {
	source  codec.Source
	pending singleflight.Group

	mu         sync.Mutex
	young, old *generation
}

// generation is an append-only temporary file, with the byte range of each object.
type generation struct {
	file  *spill.Temp
	spans map[codec.Hash][2]int64
	size  int64
}

func (c *diskCache) get(ctx context.Context, h codec.Hash) ([]byte, error) {
	content, err, _ := c.pending.Do(string(h[:]), func() (any, error) {
		content, young := c.lookUp(h)
		if content == nil {
			var err error
			if content, err = c.source(ctx, h); err != nil {
				return nil, err
			}
		}
		if !young {
			c.insert(h, content)
		}
		return content, nil
	})
	bytes, _ := content.([]byte)
	return bytes, err
}

// lookUp returns nil on a cache miss or a read error.
func (c *diskCache) lookUp(h codec.Hash) (content []byte, young bool) {
	c.mu.Lock()
	g, young := c.young, true
	if !g.contains(h) {
		g, young = c.old, false
	}
	if !g.contains(h) {
		c.mu.Unlock()
		return nil, false
	}
	span := g.spans[h]
	c.mu.Unlock()
	content = make([]byte, span[1]-span[0])
	if _, err := g.file.ReadAt(content, span[0]); err != nil {
		return nil, false
	}
	return content, young
}

func (g *generation) contains(h codec.Hash) bool { return g != nil && g.spans[h][1] > 0 }

// insert does nothing if the disk is full, which costs only another fetch.
func (c *diskCache) insert(h codec.Hash, content []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil {
		file, err := spill.NewTemp()
		if err != nil {
			return
		}
		c.young = &generation{file: file, spans: map[codec.Hash][2]int64{}}
	}
	g := c.young
	if _, err := g.file.WriteAt(content, g.size); err == nil {
		g.spans[h] = [2]int64{g.size, g.size + int64(len(content))}
		g.size += int64(len(content))
	}
}

// rotate evicts the objects that have not been requested since the previous call.
func (c *diskCache) rotate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.old != nil {
		c.old.file.Close()
	}
	c.young, c.old = nil, c.young
}

func (c *diskCache) close() {
	c.rotate()
	c.rotate()
}

// memoryCache caches decoded data. A miss evicts the entries that no activity uses.
type memoryCache struct {
	mu      sync.Mutex
	entries map[codec.Hash]*cacheEntry
}

type cacheEntry struct {
	value          func() (any, error)
	referenceCount int
}

// lease holds references to the entries that one activity uses.
type lease struct {
	*memoryCache
	used []*cacheEntry
}

func (c *memoryCache) newLease() *lease { return &lease{memoryCache: c} }

func (l *lease) load(key codec.Hash, open func() (any, error)) (any, error) {
	l.mu.Lock()
	e := l.entries[key]
	if e == nil {
		if l.evictIdleLocked(); l.entries == nil {
			l.entries = map[codec.Hash]*cacheEntry{}
		}
		e = &cacheEntry{value: sync.OnceValues(open)}
		l.entries[key] = e
	}
	e.referenceCount, l.used = e.referenceCount+1, append(l.used, e)
	l.mu.Unlock()

	value, err := e.value()
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.entries, key)
	}
	return value, err
}

func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.used {
		e.referenceCount--
	}
}

func (c *memoryCache) evictIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictIdleLocked()
}

func (c *memoryCache) evictIdleLocked() {
	maps.DeleteFunc(c.entries, func(_ codec.Hash, e *cacheEntry) bool { return e.referenceCount == 0 })
}
