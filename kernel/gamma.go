package kernel

import "github.com/mercer-ml/mercer/internal/kernelspec"

// Gammas returns the gamma of each part of the valid kernel k that has one, from left to right. Gamma is what
// multiplies the distance or inner product, so it is the reciprocal of a Sigma or a Length. It is zero where k leaves
// it to the data.
func Gammas[S any](k Kernel[S]) (gammas []float64) {
	MapGammas(k, func(gamma float64) float64 {
		gammas = append(gammas, gamma)
		return gamma
	})
	return gammas
}

// MapGammas returns the valid kernel k with each of its [Gammas] replaced by what change returns for it. A search sets
// them all to one value this way, or multiplies those that [Resolve] chose.
func MapGammas[S any](k Kernel[S], change func(gamma float64) float64) Kernel[S] {
	return mapWidths(k, func(_ Numeric, _ scope, kind kernelspec.Kind, width float64) float64 {
		gamma := convertWidth(kind, width)
		if changed := change(gamma); changed != gamma {
			return convertWidth(kind, changed)
		}
		return width // 1/(1/width) may differ in the last digit.
	})
}

// mapWidths returns k with the width of each built-in part replaced by what change returns for it.
func mapWidths[S any](k Kernel[S], change func(part Numeric, within scope, kind kernelspec.Kind, width float64) float64) Kernel[S] {
	return rewrite(k, nil, func(part Numeric, within scope) Numeric {
		d := kernelspec.Lookup(part)
		index := d.Index(kernelspec.Gamma, kernelspec.Length)
		if index < 0 {
			return part
		}
		return d.With(part, index, change(part, within, d.Parameters[index].Kind, d.Values(part)[index])).(Numeric)
	})
}

// convertWidth converts a width of the given kind to gamma, or the reverse.
func convertWidth(kind kernelspec.Kind, value float64) float64 {
	if kind == kernelspec.Length {
		return reciprocal(value)
	}
	return value
}

// reciprocal keeps zero, which stands for a value yet to be chosen.
func reciprocal(x float64) float64 {
	if x == 0 {
		return 0
	}
	return 1 / x
}
