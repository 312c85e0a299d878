package inference

import (
	"math"
	"slices"

	"github.com/mercer-ml/mercer/internal/compute/buffer"
	"github.com/mercer-ml/mercer/internal/solver/calibrate"
)

// voteScratch is the memory for deciding one sample.
type voteScratch struct {
	values []float64
	counts []int32
}

// vote returns the class that wins the most pairs, and among equals the one with the largest sum of margins, or
// the earliest if firstWinsTies is set. It returns -1 if errors within the bounds could change that.
func vote(classes int, scores, bounds []float64, firstWinsTies bool) (winner int) {
	s := buffer.Get[voteScratch]()
	defer buffer.Put(s)
	counts := buffer.Zeros(&s.counts, 2*classes)
	certain, uncertain := counts[:classes], counts[classes:]
	for a, first := 0, 0; a < classes; a, first = a+1, first+classes-1-a {
		later, wins := certain[a+1:], int32(0)
		for k, score := range scores[first:][:len(later)] {
			if bounds != nil && math.Abs(score) <= bounds[first+k] {
				uncertain[a]++
				uncertain[a+1+k]++
				continue
			}
			var loses int32 // set without a branch, which would be mispredicted half the time
			if score > 0 {
				loses = 1
			}
			wins, later[k] = wins+1-loses, later[k]+loses
		}
		certain[a] += wins
	}
	if firstWinsTies {
		return selectFirstWinner(certain, uncertain)
	}
	for class, wins := range certain {
		if wins > certain[winner] || class != winner && wins == certain[winner] && sumMargins(classes, class, scores, -1) > sumMargins(classes, winner, scores, -1) {
			winner = class
		}
	}
	for class := 0; class < classes && bounds != nil; class++ {
		if maxVotes := certain[class] + uncertain[class]; class != winner && (maxVotes > certain[winner] || maxVotes == certain[winner] &&
			sumMargins(classes, class, scores, -1)+sumMargins(classes, class, bounds, 1) >= sumMargins(classes, winner, scores, -1)-sumMargins(classes, winner, bounds, 1)) {
			return -1
		}
	}
	return winner
}

// selectFirstWinner returns the earliest class with the most certain votes, or -1 if the uncertain ones could change that.
func selectFirstWinner(certain, uncertain []int32) int {
	winner := slices.Index(certain, slices.Max(certain))
	for class, wins := range certain {
		if maxVotes := wins + uncertain[class]; class < winner && maxVotes >= certain[winner] || class > winner && maxVotes > certain[winner] {
			return -1
		}
	}
	return winner
}

// sumMargins adds up the values of a class's pairs, times sign where it is the earlier class.
func sumMargins(classes, class int, values []float64, sign float64) (sum float64) {
	first := 0
	for a := range class {
		sum, first = sum+values[first+class-a-1], first+classes-1-a
	}
	for _, value := range values[first:][:classes-1-class] {
		sum += sign * value
	}
	return sum
}

// countVotes sets dst to the pairs that each class wins, plus less than half a vote either way for its sum of margins.
func countVotes(dst, scores []float64) {
	s := buffer.Get[voteScratch]()
	defer buffer.Put(s)
	margins, i := buffer.Zeros(&s.values, len(dst)), 0
	clear(dst)
	for a, b := range calibrate.Pairs(len(dst)) {
		if scores[i] > 0 {
			dst[b]++
		} else {
			dst[a]++
		}
		margins[a], margins[b], i = margins[a]-scores[i], margins[b]+scores[i], i+1
	}
	for class, margin := range margins {
		dst[class] += margin / (3 * (1 + math.Abs(margin)))
	}
}
