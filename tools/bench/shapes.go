package bench

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

func shapeSuite() suite {
	return problemSuite("shapes", "Generated data of other shapes",
		generated("wide", generatorConfig{values: gaussian, rows: 6000, features: 1000, classes: 2, separation: 6}, 4, 0.001).
			withReference(-803.285, 0.9867),
		generated("narrow", generatorConfig{values: gaussian, rows: 15_000, features: 5, classes: 2, separation: 3}, 8, 0.3).
			withReference(-31525.593, 0.8584),
		generated("binary", generatorConfig{values: binary, rows: 12_000, features: 300, classes: 2, separation: 5}, 4, 0.01).
			withReference(-6972.679, 0.9123),
		generated("text", generatorConfig{values: text, rows: 8000, features: 50_000, classes: 2, separation: 0.12}, 4, 1).
			withReference(-2693.121, 0.8970),
		generated("hundred", generatorConfig{values: gaussian, rows: 10_000, features: 40, classes: 100, separation: 5}, 4, 0.01).
			withReference(-267113.157, 0.6472),
	)
}

func generated(name string, r generatorConfig, c, gamma float64) problem {
	return problem{name: name, data: dataset{generatorConfig: &r}, form: svc, c: c, gamma: gamma}
}

// withReference records LIBSVM's results.
func (p problem) withReference(objective, score float64) problem {
	p.objective, p.score = &objective, &score
	return p
}

// generatorConfig makes a set in which each class is a mixture of a few overlapping clusters. Its test file has a quarter as
// many rows.
type generatorConfig struct {
	values                  valueKind
	rows, features, classes int
	// separation is the length of a cluster's center in units of the noise or, in text, the share of a row's words
	// that come from its cluster's topic.
	separation float64
}

type valueKind int

const (
	gaussian valueKind = iota
	binary             // whether a gaussian value exceeds 1
	text               // logarithms of the counts of words that follow Zipf's law, in rows of unit length
)

const clustersPerClass = 4

func (r generatorConfig) sourceFiles() []sourceFile {
	return []sourceFile{
		{"generated training rows", func(_ string, emit emitter) error { return r.generate(r.rows, 1, emit) }},
		{"generated test rows", func(_ string, emit emitter) error { return r.generate(r.rows/4, 2, emit) }},
	}
}

func (r generatorConfig) generate(rows int, seed uint64, emit emitter) error {
	random := rand.New(rand.NewPCG(seed, 0))
	for range rows {
		cluster := random.IntN(clustersPerClass * r.classes)
		var line []byte
		add := func(feature int, value float64) {
			line = append(strconv.AppendInt(line, int64(feature+1), 10), ':')
			line = append(strconv.AppendFloat(line, value, 'g', 5, 64), ' ')
		}
		if r.values == text {
			r.document(random, cluster, add)
		} else {
			r.point(random, cluster, add)
		}
		if err := emit(strconv.Itoa(cluster%r.classes), string(line[:max(0, len(line)-1)])); err != nil {
			return err
		}
	}
	return nil
}

func (r generatorConfig) point(random *rand.Rand, cluster int, add func(feature int, value float64)) {
	center := rand.New(rand.NewPCG(0, uint64(cluster)))
	for j := range r.features {
		value := r.separation/math.Sqrt(float64(r.features))*center.NormFloat64() + random.NormFloat64()
		if r.values == gaussian {
			add(j, value)
		} else if value > 1 {
			add(j, 1)
		}
	}
}

func (r generatorConfig) document(random *rand.Rand, cluster int, add func(feature int, value float64)) {
	rank := func() int { return int(math.Pow(float64(r.features), random.Float64())) - 1 }
	counts := map[int]float64{}
	for range 20 + random.IntN(200) {
		word := rank()
		if random.Float64() < r.separation { // a topic has the words in another order
			word = (word + 1) * (101 + 202*cluster) % r.features
		}
		counts[word]++
	}
	words, squares := slices.Sorted(maps.Keys(counts)), 0.0
	for _, word := range words {
		counts[word] = 1 + math.Log(counts[word])
		squares += counts[word] * counts[word]
	}
	for _, word := range words {
		add(word, counts[word]/math.Sqrt(squares))
	}
}
