package cli

import (
	"strings"
	"testing"
)

func TestReportAndONNX(t *testing.T) {
	s := newShell(t)
	s.put("sizes.csv", "width,height,size\n1,2,small\n2,1.5,small\n8,9,large\n9.5,8,large\n")
	s.put("new.csv", "height,width\n1,1\n")
	s.ok("train sizes.csv --target size -o model")
	s.ok("report model sizes.csv -o page.html")
	if page := s.get("page.html"); !strings.Contains(page, "4 rows of sizes.csv") || !strings.Contains(page, "Decision boundary") {
		t.Errorf("the page is\n%s", page)
	}
	s.fails("report model new.csv -o page.html", "lacks the target")
	s.fails("report model sizes.csv -o sizes.csv", "is an input")

	s.ok("train sizes.csv --method one-class --drop size -o usual")
	s.prints("report usual new.csv", "Outliers")

	s.prints("export model --format onnx", "width", "height", "prediction")
}
