package svmcli

// score compares predictions with labels as they stream by. Its sums are about running means, so that a target far
// from zero costs no digits.
type score struct {
	rows, correct                int
	squaredError                 float64
	meanPrediction, meanLabel    float64
	predictions, labels, product float64 // sums of squares and of products
}

func (s *score) add(predictions, labels []float64) {
	for i, prediction := range predictions {
		label := labels[i]
		if s.rows++; prediction == label {
			s.correct++
		}
		p, l, n := prediction-s.meanPrediction, label-s.meanLabel, float64(s.rows)
		s.meanPrediction, s.meanLabel = s.meanPrediction+p/n, s.meanLabel+l/n
		weight := (n - 1) / n
		s.predictions, s.labels, s.product = s.predictions+weight*p*p, s.labels+weight*l*l, s.product+weight*p*l
		s.squaredError += (prediction - label) * (prediction - label)
	}
}

func (s *score) percent() float64          { return float64(s.correct) / float64(s.rows) * 100 }
func (s *score) meanSquaredError() float64 { return s.squaredError / float64(s.rows) }
func (s *score) squaredCorrelation() float64 {
	return s.product / s.predictions * s.product / s.labels
}
