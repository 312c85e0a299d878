package mercer_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/mercer-ml/mercer"
	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
	"github.com/mercer-ml/mercer/kernel"
)

// newPredictHandler answers a JSON object with its prediction, and with a 90% interval if the model has intervals.
func newPredictHandler(model *mercer.Model[data.Vector]) http.HandlerFunc {
	level := 0.0
	if model.HasIntervals() {
		level = 0.9
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var record map[string]any
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 1<<20), &record); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		prediction, err := model.PredictRecord(record, level)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.MarshalWrite(w, prediction); err != nil {
			log.Print(err)
		}
	}
}

// fitChurnModel stands for mercer.Load("churn.model").
func fitChurnModel() (*mercer.Model[data.Vector], error) {
	ctx, text := context.Background(), "plan,months,churn\n"
	text += strings.Repeat("basic,2,Yes\nbasic,5,Yes\nbasic,30,No\npro,4,Yes\npro,18,No\npro,40,No\n", 10)
	rows, err := table.Read(ctx, strings.NewReader(text), "churn.csv", table.Options{})
	if err != nil {
		return nil, err
	}
	dataset, err := rows.Assign(table.Roles{Target: "churn"})
	if err != nil {
		return nil, err
	}
	return mercer.FitTable(ctx, mercer.Logistic{}, kernel.RBF{}, dataset)
}

func ExampleModel_PredictRecord() {
	model, err := fitChurnModel()
	if err != nil {
		log.Fatal(err)
	}
	type Customer struct {
		Plan   string
		Tenure int `mercer:"months"`
	}
	prediction, err := model.PredictRecord(Customer{Plan: "basic", Tenure: 3}, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, with probability %.1f\n", prediction.Label, prediction.Probabilities["Yes"])
	// Output: Yes, with probability 0.9
}

// A server would pass the mux to http.ListenAndServe.
func ExampleModel_PredictRecord_httpHandler() {
	model, err := fitChurnModel()
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /predict", newPredictHandler(model))

	post := func(body string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/predict", strings.NewReader(body)))
		return response
	}
	var prediction mercer.Prediction
	if err := json.UnmarshalRead(post(`{"plan": "pro", "months": 36}`).Body, &prediction); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, with probability %.1f\n", prediction.Label, prediction.Probabilities["No"])
	response := post(`{"plan": "pro"}`)
	fmt.Print(response.Code, " ", response.Body)
	// Output:
	// No, with probability 0.9
	// 422 the model needs columns that the record lacks: "months" (it has "plan")
}
