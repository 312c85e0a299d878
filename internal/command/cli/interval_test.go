package cli

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// putPrices writes a table whose price has noise in proportion to its area, and returns the prices.
func (s shell) putPrices(name string, seed uint64, rowCount int) (prices []float64) {
	random, text := rand.New(rand.NewPCG(seed, 0)), "area,city,size,price\n"
	for row := range rowCount {
		area := 20 + 180*random.Float64()
		prices = append(prices, area*(float64(3+row%2)+0.4*random.NormFloat64()))
		text += fmt.Sprintf("%.1f,%s,%s,%v\n", area, []string{"Bergen", "Oslo"}[row%2], []string{"small", "large"}[int(area)/110], prices[row])
	}
	s.put(name, text)
	return prices
}

func TestPredictInterval(t *testing.T) {
	s := newShell(t)
	s.putPrices("train.csv", 1, 400)
	prices := s.putPrices("new.csv", 2, 1000)
	for _, fit := range []string{"tune", "tune --probability", "train --probability", "train --probability --method ridge --centers 30"} {
		s.ok(fit + " train.csv --target price -o m")
		const predict = "predict m new.csv --interval 0.9"
		lower, upper, coveredCount := s.column(predict, "lower"), s.column(predict, "upper"), 0
		for row, price := range prices {
			if lower[row] <= price && price <= upper[row] {
				coveredCount++
			}
		}
		if coveredCount < 860 || coveredCount > 940 {
			t.Errorf("%s: 90%% intervals cover %d of 1000 rows", fit, coveredCount)
		}
	}
	if header := s.table("predict m new.csv --interval 0.5 --scores --id city")[0]; !slices.Equal(header, strings.Fields("city prediction lower upper score")) {
		t.Errorf("the columns are %v", header)
	}
	s.near(s.column("predict m new.csv --interval 0.5 --scores", "score"), s.column("predict m new.csv", "prediction")...)
	s.prints("inspect m", "calibrated on 400 held-out rows, for levels up to 0.9975")
	s.fails("predict m new.csv --interval 0.999", "needs 999 calibration rows, but the model has 400")
	s.fails("predict m new.csv --interval 90", "between 0 and 1")
	s.ok("export m --format onnx --interval 0.9 -o m.onnx")
	s.fails("export m --format libsvm --interval 0.9 -o m.txt", "can't hold prediction intervals")

	s.ok("train train.csv --target size,price --probability -o m")
	if header := s.table("predict m new.csv --interval 0.9")[0]; !slices.Equal(header, strings.Fields("prediction_size prediction_price lower_price upper_price")) {
		t.Errorf("the columns of two targets are %v", header)
	}
	s.ok("train train.csv --target price -o m")
	s.fails("predict m new.csv --interval 0.9", "mercer train --probability")
	s.ok("train train.csv --target size -o m")
	s.fails("predict m new.csv --interval 0.9", "for a regression")
}
