//go:build (amd64 || arm64) && !purego

package simd

// withIntegerTiles returns a copy of s with the integer tiles of another set, since those depend on an extension.
func (s *Set) withIntegerTiles(from *Set) *Set {
	mixed := *s
	mixed.Single.copyIntegerTile(&from.Single)
	mixed.Double.copyIntegerTile(&from.Double)
	return &mixed
}

func (r *Routines[T]) copyIntegerTile(from *Routines[T]) {
	r.Integer, r.IntegerWidth, r.IntegersPerWord = from.Integer, from.IntegerWidth, from.IntegersPerWord
}
