package report

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

// anomalies lists the outliers of a one-class model that have the lowest scores.
type anomalies struct {
	Caption, PositionHeading string
	Rows                     []anomaly
}

type anomaly struct {
	Position, Score, Truth string
	// Differences has the cells that set the row apart, with those of the nearest inlier as notes.
	Differences []fact

	row             int
	score, distance float64
}

const maxAnomalyCount = 15

// listAnomalies returns nil unless the model is one-class and predicts an outlier. lines may be nil. If explain is not
// nil, it gets the candidates, and sets their differences and distances.
func (s *study[S]) listAnomalies(lines []int, explain func([]anomaly)) *anomalies {
	const maxCandidateCount = 200
	if s.task() != mercer.Novelty {
		return nil
	}
	var rows []anomaly
	for i, row := range s.rankedRows {
		if s.Predicted.Values[row] < 0 {
			rows = append(rows, anomaly{row: row, score: s.ranked.Scores[i][1]})
		}
	}
	if rows == nil {
		return nil
	}
	result := &anomalies{PositionHeading: "Row", Caption: "The lowest scores among " + count(len(rows), "predicted outlier") + ". "}
	compare := func(a, b anomaly) int {
		return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(b.distance, a.distance))
	}
	slices.SortStableFunc(rows, compare)
	// All the rows beyond the kernel's reach have one score, and only their distances can rank them.
	end := min(len(rows), maxAnomalyCount)
	for end < min(len(rows), maxCandidateCount) && rows[end].score == rows[end-1].score {
		end++
	}
	if rows = rows[:end]; explain != nil {
		explain(rows)
		slices.SortStableFunc(rows, compare)
		result.Caption += "The columns are those in which a row differs most from the nearest predicted inlier, whose value follows. "
	}
	result.Rows, result.Caption = rows[:min(len(rows), maxAnomalyCount)], result.Caption+s.rankedNote()
	for i := range result.Rows {
		a := &result.Rows[i]
		a.Position, a.Score = humanize.Comma(int64(a.row+1)), significant(a.score, 4)
		if lines != nil {
			result.PositionHeading, a.Position = "Line", humanize.Comma(int64(lines[a.row]))
		}
		if s.labeled() {
			a.Truth = s.className(s.Truth.Label(a.row))
		}
	}
	return result
}

// explainAnomalies compares each row with the nearest of a sample of the inliers, after scaling. If the model predicts
// no inlier, its support vectors stand in for them.
func explainAnomalies(s *study[data.Vector], rows []anomaly) {
	const maxInlierCount, maxDifferenceCount, minShare = 500, 3, 0.1
	d := s.model.Definition()
	var inliers, scaledInliers []data.Vector
	for _, row := range sampleIndices(s.random(3), s.x.Len(), maxInlierCount, func(row int) bool { return s.Predicted.Values[row] > 0 }) {
		inliers = append(inliers, s.x.At(row))
	}
	if inliers == nil {
		for i := range min(d.Vectors.Len(), maxInlierCount) {
			inliers = append(inliers, d.Scaling.Invert(d.Vectors.At(i), nil))
		}
	}
	for _, v := range inliers {
		scaledInliers = append(scaledInliers, d.Scaling.Apply(v, nil))
	}
	index := newColumnIndex(d.Preparation)
	for i := 0; i < len(rows) && inliers != nil; i++ {
		a, v := &rows[i], s.x.At(rows[i].row)
		var nearest int
		nearest, a.distance = findNearest(scaledInliers, d.Scaling.Apply(v, nil))
		squares := splitDistance(index, d.Scaling, v, inliers[nearest])
		columns := slices.SortedFunc(maps.Keys(squares), func(a, b *column) int { return cmp.Or(cmp.Compare(squares[b], squares[a]), a.first-b.first) })
		for _, c := range columns[:min(len(columns), maxDifferenceCount)] {
			difference := fact{Name: clip(c.name, longestName), Value: c.formatValue(v)}
			if other := c.formatValue(inliers[nearest]); c.getUse() != table.Text && other != difference.Value {
				difference.Note = other
			}
			if squares[c] > 0 && squares[c] >= minShare*squares[columns[0]] {
				a.Differences = append(a.Differences, difference)
			}
		}
	}
}

func findNearest(candidates []data.Vector, v data.Vector) (nearest int, squaredDistance float64) {
	squaredDistance = math.Inf(1)
	for i, candidate := range candidates {
		var sum float64
		for a, b := range data.Zip(v, candidate) {
			if sum += (a - b) * (a - b); sum >= squaredDistance {
				break
			}
		}
		if sum < squaredDistance {
			nearest, squaredDistance = i, sum
		}
	}
	return nearest, squaredDistance
}

// splitDistance returns each column's part of the squared distance between a and b after scaling.
func splitDistance(index *columnIndex, scaling *data.Scaling, a, b data.Vector) map[*column]float64 {
	differences := maps.Collect(scaleFeatures(scaling, a, nil))
	for feature, value := range scaleFeatures(scaling, b, nil) {
		differences[feature] -= value
	}
	squares := map[*column]float64{}
	for _, feature := range slices.Sorted(maps.Keys(differences)) {
		squares[index.findColumn(feature)] += differences[feature] * differences[feature]
	}
	return squares
}
