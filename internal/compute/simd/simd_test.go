package simd

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// trial makes random arguments that touch a guard page.
type trial struct {
	*testing.T
	*rand.Rand
}

func draw[E any](t trial, n int, next func() E) []E {
	values := make([]E, n)
	for i := range values {
		values[i] = next()
	}
	return guarded(t.T, values, t.IntN(4) > 0)
}

func floats[T Float](t trial, n int) []T { return draw(t, n, func() T { return T(t.Float64()) }) }

func indices(t trial, n, limit int) []int32 {
	return draw(t, n, func() int32 { return t.Int32N(int32(limit)) })
}

func agree[T Float](t trial, what string, got, want []T, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*max(1, math.Abs(float64(want[i])))) {
			t.Fatalf("%s: value %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
}

func eachSet(t *testing.T, single func(trial, *Routines[float32]), double func(trial, *Routines[float64])) {
	for _, set := range Available() {
		t.Run(set.Name, func(t *testing.T) {
			single(trial{t, rand.New(rand.NewPCG(1, 2))}, &set.Single)
			double(trial{t, rand.New(rand.NewPCG(3, 4))}, &set.Double)
		})
	}
}

func TestTilesMatchTheirTwins(t *testing.T) { eachSet(t, testTiles[float32], testTiles[float64]) }

func testTiles[T Float](t trial, r *Routines[T]) {
	const samples = 9
	for count := range 20 {
		for kind := range combinations + 2 {
			for mode := range 8 {
				sparse, depth, width := kind >= combinations, 1+t.IntN(19), r.DenseWidth
				if kind == Product && mode == 0 {
					depth += t.IntN(3) * (FeaturesPerBlock - 10)
				}
				tile := Tile[T]{Rows: indices(t, count, samples), Depth: depth, Values: floats[T](t, samples*depth),
					RowTerm: floats[T](t, samples), Root: mode&1 > 0, Decay: mode&2 > 0, Scale: -0.7, Resume: t.IntN(2) == 0}
				routine, twin := r.Sparse, func(tile *Tile[T]) { sparseTile(tile, width) }
				if sparse {
					width, tile.Slots = r.SparseWidth, indices(t, samples*depth, depth)
					tile.Starts = draw(t, samples+1, func() int { return t.IntN(samples*depth + 1) })
					slices.Sort(tile.Starts)
				}
				if kind > combinations {
					tile.Marks, tile.Factor = draw(t, depth*width, func() byte { return byte(t.IntN(2)) }), 0.25
					routine, twin = r.Indicator, func(tile *Tile[T]) { indicatorTile(tile, width, r.Lanes) }
				} else if !sparse {
					tile.Lookups = t.IntN(3)
					tile.Slots = indices(t, samples*tile.Lookups, depth)
					routine, twin = r.Dense[kind], func(tile *Tile[T]) { denseTile(tile, width, kind) }
				}
				tile.Stride = width + t.IntN(5)
				tile.Panel, tile.ColumnTerm, tile.Sums = floats[T](t, depth*width), floats[T](t, width), floats[float64](t, width)
				if tile.Out = floats[T](t, max(0, (count-1)*tile.Stride+width)); mode&4 > 0 {
					tile.Coef = floats[T](t, count)
				}
				want := tile
				want.Out, want.Sums = slices.Clone(tile.Out), slices.Clone(tile.Sums)
				routine(&tile)
				twin(&want)
				agree(t, "stored", tile.Out, want.Out, 32*Roundoff[T]())
				agree(t, "summed", tile.Sums, want.Sums, 32*Roundoff[T]())
			}
		}
	}
}

func TestLookupTileMatchesTheExponential(t *testing.T) {
	eachSet(t, testLookup[float32], testLookup[float64])
}

func testLookup[T Float](t trial, r *Routines[T]) {
	const samples, features, rate = 9, 60, 0.11
	width := r.SparseWidth
	for count := 0; count < 20 && r.Lookup != nil; count++ {
		tile := Tile[T]{Rows: indices(t, count, samples), Starts: []int{0}, Table: NewExponentialTable(rate), Stride: width + t.IntN(5),
			RowTerm: floats[T](t, samples), ColumnTerm: floats[T](t, width), Marks: draw(t, features*width, func() byte { return byte(min(1, t.IntN(6))) })}
		for _, length := range [samples]int{0, 1, 14, 15, 16, 17, 32, 40, 255} {
			tile.Starts = append(tile.Starts, tile.Starts[len(tile.Starts)-1]+length)
		}
		tile.Slots, tile.Out = indices(t, tile.Starts[samples], features), floats[T](t, max(0, (count-1)*tile.Stride+width))
		coef, expectedSums := floats[T](t, count), make([]float64, width)
		r.Lookup(&tile)
		for i, row := range tile.Rows {
			for c := range width {
				matches := 0.0
				for _, slot := range tile.Slots[tile.Starts[row]:tile.Starts[row+1]] {
					matches += float64(tile.Marks[int(slot)*width+r.MarkOffset(c)])
				}
				expected := float64(tile.RowTerm[row]) * float64(tile.ColumnTerm[c]) * math.Exp(rate*matches)
				agree(t, "stored", []T{tile.Out[i*tile.Stride+c]}, []T{T(expected)}, 8*Roundoff[T]())
				coef[i] = T(math.Copysign(float64(coef[i]), float64(tile.RowTerm[row]))) // so that the sums don't cancel
				expectedSums[c] += float64(coef[i]) * expected
			}
		}
		tile.Coef, tile.Sums = coef, make([]float64, width)
		r.Lookup(&tile)
		agree(t, "summed", tile.Sums, expectedSums, 16*Roundoff[T]())
	}
}

func TestALoneRowHasTheTilesValues(t *testing.T) { eachSet(t, testRow[float32], testRow[float64]) }

func testRow[T Float](t trial, r *Routines[T]) {
	const samples = 9
	for panels := range 20 {
		for kind := range combinations {
			for mode := range 8 {
				depth, lookups, width := 1+t.IntN(19), mode>>2*(1+t.IntN(3)), r.DenseWidth
				if mode == 0 {
					depth += t.IntN(3) * (FeaturesPerBlock - 10)
				}
				size := (depth + lookups) * width
				row := Tile[T]{Rows: indices(t, 1, samples), Depth: depth, Values: floats[T](t, samples*depth), RowTerm: floats[T](t, samples),
					Lookups: lookups, Slots: indices(t, samples*lookups, depth+lookups), Root: mode&1 > 0, Decay: mode&2 > 0, Scale: -0.7,
					Panels: panels, PanelSize: size, Panel: floats[T](t, panels*size), ColumnTerm: floats[T](t, panels*width),
					Out: floats[T](t, panels*width), Stride: width}
				r.DenseRow[kind](&row)
				for p := range panels {
					tile := row
					tile.Rows, tile.Out = slices.Repeat(row.Rows, 6), make([]T, 6*width)
					tile.Panel, tile.ColumnTerm = row.Panel[p*size:], row.ColumnTerm[p*width:]
					r.Dense[kind](&tile)
					agree(t, "row", row.Out[p*width:], tile.Out[:width], 0)
				}
			}
		}
	}
}

func TestIntegerTileIsExact(t *testing.T) { eachSet(t, testInteger[float32], testInteger[float64]) }

func testInteger[T Float](t trial, r *Routines[T]) {
	const samples = 9
	for count := range 40 {
		depth, width := 1+t.IntN(19), r.IntegerWidth
		tile := IntegerTile[T]{Rows: indices(t, count, samples), Words: draw(t, samples*depth, t.Uint32), Depth: depth,
			Panel: draw(t, depth*width, t.Uint32), RowTerm: draw(t, samples, t.Int32), ColumnTerm: draw(t, width, t.Int32),
			Factor: -2, Out: floats[T](t, count*width), Stride: width}
		want := tile
		want.Out = slices.Clone(tile.Out)
		r.Integer(&tile)
		integerTile(&want, width, r.IntegersPerWord)
		agree(t, "product", tile.Out, want.Out, 0)
	}
}

func TestExp2IsAccurate(t *testing.T) { eachSet(t, testExp2[float32], testExp2[float64]) }

func testExp2[T Float](t trial, r *Routines[T]) {
	x := draw(t, 1<<14, func() T { return T(t.NormFloat64() * math.Pow(10, 1-4*t.Float64())) })
	x[0], x[1], x[2], x[3] = 0, T(math.NaN()), T(math.Inf(-1)), -1e30
	got := slices.Clone(x)
	r.Exp2(got, 1)
	if vanishes := slices.Max(got[1:4]) < 1e-18 && slices.Min(got[1:4]) >= 0; got[0] != 1 || !vanishes {
		t.Errorf("2^%v = %v", x[:4], got[:4])
	}
	for i := 4; i < len(x); i++ {
		want := math.Exp2(float64(x[i]))
		if math.Abs(float64(got[i])/want-1) > 3*Roundoff[T]()+0x1p-52*(1+math.Abs(float64(x[i]))) {
			t.Fatalf("2^%v = %v, want %v", x[i], got[i], want)
		}
	}
}

func TestSliceRoutinesMatchTheirTwins(t *testing.T) {
	eachSet(t, testSlices[float32], testSlices[float64])
}

func testSlices[T Float](t trial, r *Routines[T]) {
	twins, tolerance := pureRoutines[T](), 8*Roundoff[T]()
	for _, n := range []int{Pad, 2 * Pad, 3 * Pad, 7 * Pad, TagLimit} {
		y, z, mask := floats[T](t, n), floats[T](t, n), draw(t, n, func() T { return T(t.IntN(2)) * 1e30 })
		minuend, subtrahend := floats[float64](t, n), floats[float64](t, n)
		calls := map[string]func(*Routines[T], []T){
			"Subtract": func(r *Routines[T], x []T) { r.Subtract(x, minuend, subtrahend) },
			"Add":      func(r *Routines[T], x []T) { r.Add(x, y) },
			"Mul":      func(r *Routines[T], x []T) { r.Mul(x, y) },
			"Affine":   func(r *Routines[T], x []T) { r.Affine(x, 3, -1) },
			"Invert":   func(r *Routines[T], x []T) { r.Invert(x) },
			"Root":     func(r *Routines[T], x []T) { r.Root(x) },
			"Exp2":     func(r *Routines[T], x []T) { r.Exp2(x, -2) },
			"SelectUp": func(r *Routines[T], x []T) {
				x[0] = T(Position(r.SelectUp(x, y, z, y, 0.5)))
			},
			"SelectLow": func(r *Routines[T], x []T) {
				slope, tagged := r.SelectLow(x, mask, y, z, 0.9, 0.5, 1e-3)
				x[0], x[1] = slope, T(Position(tagged))
			},
		}
		for _, name := range slices.Sorted(maps.Keys(calls)) { // The order determines each routine's random input.
			got := floats[T](t, n)
			want := slices.Clone(got)
			calls[name](r, got)
			calls[name](&twins, want)
			agree(t, name, got, want, tolerance)
		}
		agree(t, "SquaredNorm", []float64{r.SquaredNorm(y), r.SquaredNorm(y[1:])}, []float64{sumSquares(y), sumSquares(y[1:])}, 1e-13)
		for count := range 11 {
			rows, from, coef, got := make([][]T, count), t.IntN(6), floats[float64](t, count), floats[float64](t, n)
			for i := range rows {
				rows[i] = floats[T](t, from+n)
			}
			want, split := slices.Clone(got), slices.Clone(got)
			r.AddRows(got, rows, from, coef)
			twins.AddRows(want, rows, from, coef)
			agree(t, "AddRows", got, want, 1e-15)
			r.AddRows(split, rows[:count/2], from, coef[:count/2])
			r.AddRows(split, rows[count/2:], from, coef[count/2:])
			agree(t, "AddRows in two calls", split, got, 0)
		}
	}
}

// Instruction sets disagree on the maximum of a number and NaN, and a tagged infinity is NaN of the signalling kind.
func TestExtremeValues(t *testing.T) { eachSet(t, testExtremes[float32], testExtremes[float64]) }

func testExtremes[T Float](t trial, r *Routines[T]) {
	const n = 3 * Pad
	zeros, infinity := make([]T, n), T(math.Inf(1))
	for _, maskValue := range []T{infinity, 1e30} {
		for open := range n {
			mask := slices.Repeat([]T{-maskValue}, n)
			mask[open] = 1
			if got := Position(r.SelectUp(make([]T, n), zeros, zeros, mask, 1)); got != open {
				t.Fatalf("SelectUp chose %d with a mask value of %v, want %d", got, maskValue, open)
			}
			r.Affine(mask, -1, 0)
			if slope, tagged := r.SelectLow(zeros, mask, zeros, zeros, 0, 0, 1); slope != 1 || Position(tagged) != open {
				t.Fatalf("SelectLow chose %d with slope %v with a mask value of %v, want %d", Position(tagged), slope, maskValue, open)
			}
		}
	}
	x := make([]T, Pad)
	x[0], x[1], x[2] = T(math.NaN()), -infinity, infinity
	if r.Root(x); !math.IsNaN(float64(x[0])) || x[1] != 0 || x[2] != infinity {
		t.Errorf("the roots of NaN, −∞ and ∞ are %v", x[:3])
	}
	x[0] = 1e30
	if r.Exp2(x, 1); x[0] != x[2] || x[0] < 1e18 || x[0] == infinity {
		t.Errorf("2^1e30 is %v and 2^∞ is %v, want the same finite limit", x[0], x[2])
	}
}

func TestWidthsFitTheCallersPanels(t *testing.T) {
	eachSet(t, testWidths[float32], testWidths[float64])
}

func testWidths[T Float](t trial, r *Routines[T]) {
	if 128%r.DenseWidth+128%r.SparseWidth+128%r.IntegerWidth+Pad%r.Lanes != 0 {
		t.Errorf("widths %d, %d and %d with %d lanes", r.DenseWidth, r.SparseWidth, r.IntegerWidth, r.Lanes)
	}
	offsets := make([]int, r.SparseWidth)
	for c := range offsets {
		offsets[c] = r.MarkOffset(c)
	}
	for c, offset := range slices.Sorted(slices.Values(offsets)) {
		if offset != c {
			t.Fatalf("the marks' offsets %v are not a permutation", offsets)
		}
	}
}

func TestScansMatchTheirTwins(t *testing.T) {
	for _, set := range Available() {
		t := trial{t, rand.New(rand.NewPCG(5, 6))}
		for n := 0; n < 10*Pad; n += Pad {
			x, offset, sign := floats[float64](t, n), floats[float64](t, n), float64(2*t.IntN(2)-1)
			for range n / 4 { // as for the variables that can't move
				offset[t.IntN(n)] = math.Inf(-1)
			}
			if got, want := set.MaxScore(x, offset, sign), maxScore(x, offset, sign); got != want {
				t.Errorf("%s: MaxScore = %v, want %v", set.Name, got, want)
			}
			for _, limit := range []float64{math.Inf(-1), -2, 0.3, 0.9, 2} {
				got, want := indices(t, n, 1), make([]int32, n)
				got, want = got[:set.FindAbove(got, x, offset, sign, limit)], want[:findAbove(want, x, offset, sign, limit)]
				if !slices.Equal(got, want) {
					t.Errorf("%s: above %v are %v, want %v", set.Name, limit, got, want)
				}
			}
		}
	}
}

func TestTransposeMovesEveryWord(t *testing.T) {
	for _, set := range Available() {
		t := trial{t, rand.New(rand.NewPCG(7, 8))}
		for depth := 1; depth < 40; depth++ {
			const samples = 50
			words, rows, flip := draw(t, samples*depth, t.Uint32), indices(t, 16*(1+t.IntN(4)), samples), t.Uint32()
			got := draw(t, depth*len(rows), t.Uint32)
			set.Transpose(got, words, depth, rows, flip)
			for i, word := range got {
				if want := words[int(rows[i%len(rows)])*depth+i/len(rows)] ^ flip; word != want {
					t.Fatalf("%s: word %d of depth %d is %x, want %x", set.Name, i, depth, word, want)
				}
			}
		}
	}
}

func TestComputeStatsFindsASingleOddValue(t *testing.T) {
	for _, set := range Available() {
		t := trial{t, rand.New(rand.NewPCG(9, 10))}
		for n := 1; n < 5*Pad; n++ {
			x, odd := draw(t, n, func() float64 { return float64(t.IntN(9) - 4) }), float64(t.IntN(41)-20)/2
			x[t.IntN(n)] = odd
			want := Stats{Low: min(0, slices.Min(x)), High: max(0, slices.Max(x)), Fractional: odd != math.Trunc(odd)}
			for _, value := range x {
				want.Sum, want.Squares = want.Sum+value, want.Squares+value*value
			}
			if got := set.ComputeStats(x); got != want {
				t.Fatalf("%s: the stats of %v are %+v, want %+v", set.Name, x, got, want)
			}
		}
	}
}

func TestChooseHonoursALimit(t *testing.T) {
	sets := Available()
	if selectSet(sets, "purego") != sets[0] || selectSet(sets, "") != sets[len(sets)-1] {
		t.Error("wrong instruction set")
	}
}
