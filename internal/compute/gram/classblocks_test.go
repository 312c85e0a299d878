package gram

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-ml/mercer/internal/compute/parallel"
	"github.com/mercer-ml/mercer/kernel"
)

func TestSharedClassBlocksChangeNoValue(t *testing.T) {
	const sampleCount, classCount, featureCount = 160, 4, 700
	random, pool := rand.New(rand.NewPCG(1, 2)), parallel.New(0)
	source := NewTiledSource(kernel.RBF{Gamma: 0.01}, shapes[1].draw(random, sampleCount, featureCount), pool)
	members, expected := make([][]int32, classCount), make([]float32, sampleCount*sampleCount)
	for sample := range int32(sampleCount) {
		class := random.IntN(classCount)
		members[class] = append(members[class], sample)
	}
	checkNoError(t, source.Single().Block(t.Context(), expected, sampleCount, Range(sampleCount), Range(sampleCount)))

	shared, bytes := ShareClassBlocks(source, members, 1<<20)
	if _, refusedBytes := ShareClassBlocks(source, members, bytes-1); bytes == 0 || refusedBytes != 0 {
		t.Fatalf("the blocks take %d bytes, and %d under a lower limit", bytes, refusedBytes)
	}
	// The columns are two classes or one, whole or in part, and the pairs run concurrently.
	pool.For(classCount*classCount, func(pair int) {
		random := rand.New(rand.NewPCG(3, uint64(pair)))
		samples := slices.Concat(members[pair/classCount], members[pair%classCount])
		random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
		for _, cols := range [][]int32{samples, samples[5:], samples[:9]} {
			rows, _ := pick(random, 1+random.IntN(300), sampleCount)
			block := make([]float32, len(rows)*len(cols))
			if err := shared.Single().Block(t.Context(), block, len(cols), rows, cols); err != nil {
				t.Error(err)
			}
			for i, value := range block {
				if row, col := rows[i/len(cols)], cols[i%len(cols)]; value != expected[row*sampleCount+col] {
					t.Errorf("K[%d,%d] = %v, expected %v", row, col, value, expected[row*sampleCount+col])
					return
				}
			}
		}
	})
	if shared.(classBlockSource).single.entries[0].row.Load() == nil {
		t.Error("no row was stored for sample 0")
	}
}
