package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/metric"
)

// search is how a model's parameters were chosen. [mercer.NewModel] has checked it.
type search struct {
	*mercer.Search
	metric metric.Metric
}

// parameter is one that was searched, with its axis.
type parameter struct {
	axis
	name     string
	distinct int
}

func (p parameter) value(t mercer.Trial) float64 { return maps.Collect(t.Values())[p.name] }
func (p parameter) of(t mercer.Trial) float64    { return p.place(p.value(t)) }

func (s search) parameter(name string) parameter {
	a := parameter{name: name}
	var values []float64
	for _, trial := range s.Trials {
		values = append(values, bounded(a.value(trial)))
	}
	slices.Sort(values)
	values = slices.Compact(values)
	low, high := values[0], values[len(values)-1]
	a.logarithmic, a.distinct = low > 0 && high > 20*low, len(values)
	// On an even grid, the outer cells are as wide as the others.
	low, high = a.place(low), a.place(high)
	room := (high - low) / float64(2*min(max(len(values)-1, 1), 12))
	if a.span = (span{low - room, high + room}); !(room > 1e-14*math.Abs(low)+1/largest) {
		a.span = spanOf([]float64{low})
	}
	return a
}

// searchFigures draws the first parameter that varies against each of the next few, or else by itself.
func searchFigures(stored *mercer.Search) (figures []*figure) {
	s := search{Search: stored}
	best, found := stored.Winner()
	if !found || s.metric.UnmarshalText([]byte(stored.Metric)) != nil {
		return nil
	}
	const mostAxes = 4
	var axes []parameter
	var chosen []string
	for _, name := range s.Parameters() {
		if a := s.parameter(name); a.distinct > 1 && len(axes) < mostAxes {
			axes = append(axes, a)
			chosen = append(chosen, name+"\u00a0=\u00a0"+significant(a.value(best), 4))
		}
	}
	if len(axes) == 1 {
		figures = append(figures, s.heatMap(axes[0], nil))
	}
	for i := 1; i < len(axes); i++ {
		figures = append(figures, s.heatMap(axes[0], &axes[i]))
	}
	for _, f := range figures {
		f.Caption = fmt.Sprintf("%s in %s. The best, %s, is at %s. ", metricNames[s.metric], count(len(s.Trials), "trial"),
			formatScore(s.metric, *best.Score), strings.Join(chosen, ", ")) + f.Caption
		if len(axes) > 2 {
			f.Caption += "Each point shows its best over the other parameters."
		}
	}
	return figures
}

// site is a point of a heat map, in shares of the axes.
type site struct {
	xy
	score *float64 // nil if the trial failed
}

// sites returns the best trial at each place that can be told from the others, from the best down.
func (s search) sites(place func(mercer.Trial) xy) (sites []site) {
	const resolution = 50 // places along an axis
	trials := slices.Clone(s.Trials)
	trials[0], trials[s.Best] = trials[s.Best], trials[0]
	loss := func(t mercer.Trial) float64 {
		if t.Score == nil {
			return math.Inf(1)
		} else if s.metric.HigherIsBetter() {
			return -*t.Score
		}
		return *t.Score
	}
	slices.SortStableFunc(trials, func(a, b mercer.Trial) int { return cmp.Compare(loss(a), loss(b)) })
	taken := map[[2]int]bool{}
	for _, trial := range trials {
		point := place(trial)
		if cell := [2]int{int(point.X * resolution), int(point.Y * resolution)}; !taken[cell] {
			taken[cell], sites = true, append(sites, site{point, trial.Score})
		}
	}
	return sites
}

// heatMap gives each trial the area that is nearest to it, which on a grid is a rectangle. With one parameter the areas
// are strips, below a curve of the score.
func (s search) heatMap(x parameter, y *parameter) *figure {
	f := &figure{Title: "Parameter search", X: x.name, Y: metricNames[s.metric]}
	place := func(t mercer.Trial) xy {
		if y == nil {
			return xy{X: x.share(x.of(t))}
		}
		return xy{X: x.share(x.of(t)), Y: y.share(y.of(t))}
	}
	sites := s.sites(place)
	var scores []float64
	for _, site := range sites {
		if site.score != nil {
			scores = append(scores, *site.score)
		}
	}
	var c *chart
	var cells span // the part of the vertical axis that they fill
	if y != nil {
		c, cells, f.Y = newChartOn(x.axis, y.axis), y.span, y.name
	} else {
		heights := spanOf(scores)
		cells = span{heights.at(-0.12), heights.low}
		c = newChartOn(x.axis, axis{span: span{cells.low, heights.high}}).withGrid()
	}
	mark := func(site site) xy {
		if y == nil {
			return xy{X: x.at(site.X), Y: *site.score}
		}
		return xy{X: x.at(site.X), Y: y.at(site.Y)}
	}

	var marks []xy
	for i, site := range sites {
		// Colors go by rank, since the scores that matter are all close to the best.
		tint := rule
		if site.score != nil {
			tint, marks = ramp(1-float64(slices.Index(scores, *site.score))/float64(max(1, len(scores)-1))), append(marks, mark(site))
		}
		corners := nearest(sites, i)
		for k, corner := range corners {
			corners[k] = xy{X: x.at(corner.X), Y: cells.at(corner.Y)}
		}
		c.line(fill(tint)+stroke(tint, 0.6), corners...)
	}
	if y == nil {
		slices.SortFunc(marks, func(a, b xy) int { return cmp.Compare(a.X, b.X) })
		c.line(stroke(hue(0), 2), marks...)
		c.dots(hue(0), 3, marks...)
	} else {
		c.dots(translucent(rgb(0x10141c), 0.45), 1.4, marks...)
	}
	best := mark(site{place(s.Trials[s.Best]), s.Trials[s.Best].Score})
	c.dots(rgb(0xffffff), 6.5, best)
	c.dots(hue(7), 4.5, best)
	f.Keys = []key{newKey("dot", hue(7), "best")}
	if len(scores) < len(sites) {
		f.Keys = append(f.Keys, newKey("dot", rule, "failed"))
	}
	for _, i := range []int{len(scores) - 1, len(scores) / 2, 0} {
		f.Ramp = append(f.Ramp, formatScore(s.metric, scores[i]))
	}
	f.SVG, f.Caption = c.svg(), "Colors go by rank. "
	return f
}

// nearest returns the part of the unit square that is nearer to site i than to any other.
func nearest(sites []site, i int) []xy {
	corners, own := []xy{{}, {X: 1}, {X: 1, Y: 1}, {Y: 1}}, sites[i]
	var kept []xy
	for _, other := range sites {
		beyond := func(p xy) float64 {
			return (p.X-(own.X+other.X)/2)*(other.X-own.X) + (p.Y-(own.Y+other.Y)/2)*(other.Y-own.Y)
		}
		kept = kept[:0]
		for k, p := range corners {
			q := corners[(k+1)%len(corners)]
			a, b := beyond(p), beyond(q)
			if a <= 0 {
				kept = append(kept, p)
			}
			if a*b < 0 {
				kept = append(kept, xy{X: span{p.X, q.X}.at(a / (a - b)), Y: span{p.Y, q.Y}.at(a / (a - b))})
			}
		}
		corners, kept = kept, corners
	}
	return corners
}
