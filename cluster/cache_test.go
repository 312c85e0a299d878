package cluster

import (
	"context"
	"errors"
	"testing"

	"github.com/mercer-ml/mercer/internal/exec/codec"
)

func TestDiskCacheEvictsUnusedData(t *testing.T) {
	fetches := map[byte]int{}
	f := &diskCache{source: func(_ context.Context, h codec.Hash) ([]byte, error) {
		fetches[h[0]]++
		return h[:h[0]], nil
	}}
	defer f.close()
	for _, round := range [][]byte{{1, 2, 1}, {1}, {1}, {1, 2}} {
		for _, size := range round {
			if content := must(f.get(t.Context(), codec.Hash{size})); len(content) != int(size) || content[0] != size {
				t.Errorf("got %v for %d", content, size)
			}
		}
		f.rotate()
	}
	if fetches[1] != 1 || fetches[2] != 2 {
		t.Errorf("the fetches were %v", fetches)
	}
}

func TestMemoryCacheEvictsIdleEntries(t *testing.T) {
	var o memoryCache
	var history []byte
	use := func(v *lease, name byte, err error) *lease {
		_, _ = v.load(codec.Hash{name}, func() (any, error) {
			history = append(history, name)
			return nil, err
		})
		return v
	}
	running := use(o.newLease(), 'a', nil)
	for _, name := range []byte("bbacb") {
		use(o.newLease(), name, nil).release()
	}
	use(use(running, 'x', errors.New("load failed")), 'x', nil)
	if string(history) != "abcbxx" {
		t.Errorf("loaded %s", history)
	}
}
