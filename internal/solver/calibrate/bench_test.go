package calibrate

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func BenchmarkCouple(b *testing.B) {
	for _, classes := range []int{3, 26, 100} {
		r, p := rand.New(rand.NewPCG(1, 1)), make([]float64, classes)
		var later []float64
		for class := range p {
			p[class] = 3 * r.NormFloat64()
		}
		for earlier, strength := range p {
			for _, other := range p[earlier+1:] {
				later = append(later, Pairwise(other-strength+r.NormFloat64()))
			}
		}
		b.Run(fmt.Sprint(classes), func(b *testing.B) {
			for b.Loop() {
				Couple(p, later, Accurate)
			}
		})
	}
}

func BenchmarkSigmoid(b *testing.B) {
	r, observations := rand.New(rand.NewPCG(1, 1)), make([]Observation, 10_000)
	for i := range observations {
		truth := float64(i%2*2 - 1)
		observations[i] = Observation{truth + r.NormFloat64()/2, truth, 1}
	}
	for b.Loop() {
		Sigmoid(observations)
	}
}
