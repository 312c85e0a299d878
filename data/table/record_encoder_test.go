package table_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mercer-ml/mercer/data"
	"github.com/mercer-ml/mercer/data/table"
)

const recordHeader = "id,Body Mass,price,city,zip,member,signup date,wait,comment,geo.lat,tags[1],label"

func readRecordTable(t *testing.T, text string, options table.Options) *table.Table {
	t.Helper()
	rows, err := table.Read(t.Context(), strings.NewReader(text), "test.csv", options)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func learnRecordPreparation(t *testing.T, text string, options table.Options, roles table.Roles) *table.Preparation {
	t.Helper()
	d, err := readRecordTable(t, text, options).Assign(roles)
	if err != nil {
		t.Fatal(err)
	}
	p, err := table.Learn(t.Context(), d, 1)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// newMixedPreparation has a column of every use.
func newMixedPreparation(t *testing.T) *table.Preparation {
	t.Helper()
	text, random := recordHeader+"\n", rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for row := range 200 {
		day := time.Date(2023, 1, 1+random.IntN(700), 0, 0, 0, 0, time.UTC).Format("02/01/2006")
		text += fmt.Sprintf("%d,%s,$%d,%s,%s,%s,%s,%d:%02d:00,%s,%.2f,%s,%s\n", row, pick("", "-999", "61.5", "70", "82.25"), random.IntN(900),
			pick("Oslo", "New York", "", "10.0.0.1"), pick("007", "010", "123"), pick("true", "false"), day, random.IntN(30), random.IntN(60),
			pick("good fast service", "slow service", "very good"), random.Float64(), pick("aa", "bb"), pick("yes", "no"))
	}
	return learnRecordPreparation(t, text, table.Options{Missing: []string{"-999"}}, table.Roles{Target: "label", Text: []string{"comment"}})
}

func checkRecord(t *testing.T, p *table.Preparation, encoder *table.RecordEncoder, record any, file string) {
	t.Helper()
	expected, err := p.Apply(t.Context(), readRecordTable(t, file, table.Options{Expect: p.Names()}), 1)
	if err != nil {
		t.Fatal(err)
	}
	sample, err := encoder.Apply(record, new(data.Vector))
	if got, expected := maps.Collect(sample.NonZeros()), maps.Collect(expected.At(0).NonZeros()); err != nil || !maps.Equal(got, expected) {
		t.Errorf("%+v gives %v, %v; expected %v", record, got, err, expected)
	}
}

type Account struct {
	Zip    string
	Member *bool
}

type customerRecord struct {
	*Account
	Mass    sql.NullFloat64 `json:"other" mercer:"Body Mass"`
	Price   uint16          `json:"price,omitempty"`
	Town    any             `json:"city"`
	City    chan int        `json:"-"`
	Signup  time.Time       `json:"signup_date"`
	Wait    time.Duration
	Comment []byte
	Geo     struct{ Lat float32 }
	Tags    []string
	Next    *customerRecord
	label   func()
}

func newMapRecord(changes map[string]any) map[string]any {
	record := map[string]any{"Body Mass": 70, "price": "$12", "city": "Oslo", "zip": "007", "member": true, "signup date": "03/04/2023",
		"wait": "1:30:00", "comment": "Very slow", "geo.lat": 0.1, "tags[1]": "aa"}
	maps.Copy(record, changes)
	return record
}

func TestRecordGivesTheSampleOfItsRow(t *testing.T) {
	p := newMixedPreparation(t)
	t.Run("with a missing marker", func(t *testing.T) { checkRecordsConcurrently(t, p) })
	p.Missing = nil
	t.Run("without one", func(t *testing.T) { checkRecordsConcurrently(t, p) })
}

func checkRecordsConcurrently(t *testing.T, p *table.Preparation) {
	full := customerRecord{Account: &Account{"010", new(false)}, Mass: sql.NullFloat64{Float64: 61.5, Valid: true}, Price: 40, Town: " new  YORK",
		Signup: time.Date(2024, 2, 3, 14, 0, 0, 0, time.FixedZone("", 3600)), Wait: 26*time.Hour + 90*time.Second, Comment: []byte("good good service"),
		Geo: struct{ Lat float32 }{0.1}, Tags: []string{"bb", "aa"}, label: func() {}}
	full.Next = &full
	nested := newMapRecord(map[string]any{"geo": map[string]float64{"lat": 0.7}, "tags": []any{"bb"}, "unused": make(chan int)})
	delete(nested, "geo.lat")
	delete(nested, "tags[1]")
	cases := []struct {
		record any
		row    string
	}{
		{newMapRecord(nil), "70,$12,Oslo,007,true,03/04/2023,1:30:00,Very slow,0.1,aa"},
		// The order of this date must not apply to those of later records.
		{newMapRecord(map[string]any{"signup date": "12/25/2023", "Body Mass": -999, "city": "Paris"}), "-999,$12,Paris,007,true,12/25/2023,1:30:00,Very slow,0.1,aa"},
		{newMapRecord(map[string]any{"Body Mass": math.NaN(), "city": nil, "member": 1, "zip": 123}), ",$12,,123,1,03/04/2023,1:30:00,Very slow,0.1,aa"},
		{newMapRecord(map[string]any{"Body Mass": "NA", "price": json.Number("1e2"), "city": netip.MustParseAddr("10.0.0.1")}), "NA,100,10.0.0.1,007,true,03/04/2023,1:30:00,Very slow,0.1,aa"},
		{nested, "70,$12,Oslo,007,true,03/04/2023,1:30:00,Very slow,0.7,bb"},
		{&full, "61.5,40,New York,010,false,2024-02-03 13:00:00,26:01:30,good good service,0.1,bb"},
		{customerRecord{Signup: full.Signup, Tags: []string{""}}, ",0,,,,2024-02-03 13:00:00,0:00:00,,0,"},
		{map[string]string{"body_mass": "1,070.5", "PRICE": "3", "city": "", "zip": "010", "member": "TRUE", "signupDate": "2023-05-06", "wait": "",
			"comment": "", "geo.lat": "0.5", "tags[1]": "bb"}, `"1,070.5",3,,010,TRUE,2023-05-06,,,0.5,bb`},
	}
	encoder, header := p.NewRecordEncoder(), strings.Join(p.Names(), ",")+"\n"
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			for random, i := rand.New(rand.NewPCG(seed, 0)), 0; i < 60 && !t.Failed(); i++ {
				c := cases[random.IntN(len(cases))]
				checkRecord(t, p, encoder, c.record, header+c.row+"\n")
			}
		})
	}
	group.Wait()
}

func TestRecordWithoutHeaderOrWithManyFeatures(t *testing.T) {
	p := learnRecordPreparation(t, "1.5,20,1\n2.5,10,0\n3.5,40,1\n", table.Options{}, table.Roles{Target: "column 3"})
	encoder := p.NewRecordEncoder()
	checkRecord(t, p, encoder, struct{ Z, A float64 }{7, 8}, "7,8\n")
	checkRecord(t, p, encoder, map[string]int{"column 2": 8, "column 1": 7}, "7,8\n")
	if _, err := encoder.Apply(map[string]int{"z": 7, "a": 8}, new(data.Vector)); err == nil {
		t.Error("the keys of a map were matched by position")
	}
	wide := &table.Preparation{Header: true, Columns: []table.Column{{Name: "code", Use: table.Category}}}
	for i := range 3000 {
		wide.Columns[0].Terms = append(wide.Columns[0].Terms, fmt.Sprintf("c%04d", i))
	}
	for _, code := range []string{"c2999", "unseen"} {
		checkRecord(t, wide, wide.NewRecordEncoder(), map[string]string{"code": code}, "code\n"+code+"\n")
	}
}

func TestInvalidRecords(t *testing.T) {
	encoder, lacking, cyclic := newMixedPreparation(t).NewRecordEncoder(), newMapRecord(nil), newMapRecord(nil)
	delete(lacking, "city")
	delete(cyclic, "geo.lat")
	cyclic["geo"], cyclic["."] = cyclic, cyclic
	for _, c := range []struct {
		record   any
		expected string
	}{
		{nil, "a record must be a struct or a map"},
		{(*customerRecord)(nil), "a record must be a struct or a map"},
		{map[int]int{1: 1}, "got map[int]int"},
		{map[string]any{}, "the record has no keys"},
		{lacking, `the model needs columns that the record lacks: "city"`},
		{cyclic, `lacks: "geo.lat"`},
		{newMapRecord(map[string]any{"Body Mass": "heavy"}), `column "Body Mass": "heavy" is not a finite number`},
		{newMapRecord(map[string]any{"Body Mass": math.Inf(1)}), `column "Body Mass": "+Inf" is not a finite number`},
		{newMapRecord(map[string]any{"city": []int{1}}), `column "city": a value must be`},
		{newMapRecord(map[string]any{"city": "\xff"}), `column "city"`},
		{newMapRecord(map[string]any{"signup date": "soon"}), "is not a date"},
	} {
		if _, err := encoder.Apply(c.record, new(data.Vector)); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got the error %v, expected %q", err, c.expected)
		}
		if _, err := encoder.Apply(newMapRecord(nil), new(data.Vector)); err != nil {
			t.Errorf("a valid record fails after the error %q: %v", c.expected, err)
		}
	}
}
