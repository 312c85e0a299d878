package report

func (w *htmlWriter) writeEffects(e *effects) {
	w.printf("<section>\n  <h2>Direction of the effects</h2>\n  <p>%v</p>\n"+`  <table class="effects">`+"\n", e.Caption)
	for _, row := range e.Rows {
		w.printf(rowHeader, row.Name)
		w.printf(`<td>%v</td><td class="detail"><b>%v</b><small>%v</small></td></tr>`+"\n", row.SVG, row.Direction, row.Detail)
	}
	w.printf("  </table>\n</section>\n")
}

func (w *htmlWriter) writeTopWords(words *topWords) {
	w.printf(`<section class="wide">`+"\n  <h2>%v</h2>\n  <p>%v</p>\n"+`  <div class="lists">`+"\n", words.Title, words.Caption)
	for _, list := range words.Lists {
		w.printf("  <div><h3>%v</h3>\n", list.Heading)
		w.writeBars(list.Bars)
		w.printf("  </div>\n")
	}
	w.printf("  </div>\n</section>\n")
}

func (w *htmlWriter) writeAnomalies(a *anomalies) {
	w.printf(`<section class="wide">`+"\n  <h2>Most anomalous rows</h2>\n  <p>%v</p>\n", a.Caption)
	w.printf(`  <table class="rows">`+"\n"+`    <thead><tr><th scope="col">%v</th><th scope="col">Score</th>`, a.PositionHeading)
	if a.Rows[0].Truth != "" {
		w.printf(`<th scope="col">Truth</th>`)
	}
	if w.printf(`<th scope="col" class="detail">`); a.Rows[0].Differences != nil {
		w.printf("Columns")
	}
	w.printf("</th></tr></thead>\n")
	for _, row := range a.Rows {
		if w.printf(`    <tr><td>%v</td><td>%v</td>`, row.Position, row.Score); row.Truth != "" {
			w.printf("<td>%v</td>", row.Truth)
		}
		w.printf(`<td class="detail">`)
		for _, d := range row.Differences {
			if w.printf("<span>%v <b>%v</b>", d.Name, d.Value); d.Note != "" {
				w.printf(" <small>against %v</small>", d.Note)
			}
			w.printf("</span> ")
		}
		w.printf("</td></tr>\n")
	}
	w.printf("  </table>\n</section>\n")
}

func (w *htmlWriter) writeTable(rows [][]string) {
	w.printf(`  <table class="rows">` + "\n    <thead><tr>")
	for _, heading := range rows[0] {
		w.printf(`<th scope="col">%v</th>`, heading)
	}
	w.printf("</tr></thead>\n")
	for _, row := range rows[1:] {
		w.printf(rowHeader, row[0])
		for _, cell := range row[1:] {
			w.printf("<td>%v</td>", cell)
		}
		w.printf("</tr>\n")
	}
	w.printf("  </table>\n")
}
