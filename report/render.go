package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"strings"
)

// markup is trusted HTML, which printf does not escape.
type markup string

//go:embed page.css
var styleSheet markup

// htmlWriter renders a page. It does not use html/template, whose reflective method calls turn off the linker's removal
// of unused methods in every program that imports this package.
type htmlWriter struct{ buffer bytes.Buffer }

// printf escapes every argument that is not markup, for element content or a double-quoted attribute. A style attribute
// must get only numbers and this package's colors.
func (w *htmlWriter) printf(format markup, args ...any) {
	for i, arg := range args {
		if _, isMarkup := arg.(markup); !isMarkup {
			args[i] = html.EscapeString(strings.ReplaceAll(fmt.Sprint(arg), "\x00", "\uFFFD"))
		}
	}
	fmt.Fprintf(&w.buffer, string(format), args...)
}

const pageHead = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%[1]v</title>
<style>%[2]v</style>
</head>
<body>
<header>
  <p class="brand">Mercer</p>
  <h1>%[1]v</h1>
  <p class="summary">%[3]v</p>
`

func (p *page) renderHTML() []byte {
	var w htmlWriter
	w.printf(pageHead, p.Title, styleSheet, p.Summary)
	for _, notice := range p.Notices {
		w.printf(`  <p class="notice">%v</p>`+"\n", notice)
	}
	w.printf(`  <dl class="scores">` + "\n")
	for _, score := range p.Scores {
		if w.printf(`    <div><dt>%v</dt><dd>%v</dd>`, score.Name, score.Value); score.Note != "" {
			w.printf(`<dd class="note">%v</dd>`, score.Note)
		}
		w.printf("</div>\n")
	}
	w.printf("  </dl>\n</header>\n<main>\n")
	if p.Anomalies != nil {
		w.writeAnomalies(p.Anomalies)
	}
	if p.Map != nil {
		w.writeFigure(p.Map)
	}
	if p.Confusion != nil {
		w.writeConfusion(p.Confusion)
	}
	for _, f := range p.Figures {
		w.writeFigure(f)
	}
	if p.Importance != nil {
		w.writeImportance("Which columns matter", p.Importance)
	}
	if p.Effects != nil {
		w.writeEffects(p.Effects)
	}
	for _, words := range p.Words {
		w.writeTopWords(words)
	}
	if p.Weights != nil {
		w.writeImportance("Learned weights", p.Weights)
	}
	w.printf("<section>\n  <h2>The model</h2>\n" + `  <dl class="facts">` + "\n")
	for _, f := range p.Facts {
		w.printf("    <dt>%v</dt><dd>%v</dd>\n", f.Name, f.Value)
	}
	w.printf("  </dl>\n</section>\n</main>\n</body>\n</html>\n")
	return w.buffer.Bytes()
}

func (w *htmlWriter) writeFigure(f *figure) {
	w.printf(`<section>
  <h2>%[1]v</h2>
  <p>%[2]v</p>
  <div class="chart" role="img" aria-label="%[1]v: %[3]v against %[4]v"><span class="y">%[3]v</span>%[5]v<span class="x">%[4]v</span></div>
`, f.Title, f.Caption, f.Y, f.X, f.SVG)
	if len(f.Ramp) > 0 {
		w.printf(`  <div class="ramp">`)
		for _, label := range f.Ramp {
			w.printf("<span>%v</span>", label)
		}
		w.printf("</div>\n")
	}
	if len(f.Keys) > 0 {
		w.printf(`  <ul class="keys">`)
		for _, k := range f.Keys {
			w.printf(`<li><i class="%v" style="color:%v"></i>%v</li>`, k.Mark, k.Color, k.Name)
		}
		w.printf("</ul>\n")
	}
	if f.Table != nil {
		w.writeTable(f.Table)
	}
	w.printf("</section>\n")
}

func (w *htmlWriter) writeConfusion(c *confusion) {
	class := "confusion"
	if c.Dense {
		class += " dense"
	}
	if c.Upright {
		class += " upright"
	}
	w.printf(`<section class="%v">
  <h2>Confusion matrix</h2>
  <p>Each row is a true class, and each column a predicted one. Recall is the share of a class that was found, and
  precision the share of its predictions that were right. %v</p>
  <div class="scroll" tabindex="0">
  <table style="--classes:%v">
    <thead><tr><td></td>`, class, c.Note, len(c.Rows))
	for _, row := range c.Rows {
		w.printf(`<th scope="col"><span title="%[1]v">%[1]v</span></th>`, row.Name)
	}
	w.printf(`<th scope="col" class="rate">Recall</th></tr></thead>` + "\n    <tbody>\n")
	for _, row := range c.Rows {
		w.printf(rowHeader, row.Name)
		for _, cell := range row.Cells {
			switch {
			case cell.Count == "":
				w.printf("<td></td>")
			case cell.Correct:
				w.printf(`<td class="hit" style="--shade:%v%%">%v</td>`, cell.Shade, cell.Count)
			default:
				w.printf(`<td class="miss" style="--shade:%v%%">%v</td>`, cell.Shade, cell.Count)
			}
		}
		w.printf(`<td class="rate">%v</td></tr>`+"\n", row.Recall)
	}
	w.printf("    </tbody>\n" + `    <tfoot><tr><th scope="row" class="rate">Precision</th>`)
	for _, row := range c.Rows {
		w.printf(`<td class="rate"><span>%v</span></td>`, row.Precision)
	}
	w.printf("</tr></tfoot>\n  </table>\n  </div>\n")
	if len(c.Mistakes) > 0 {
		w.printf(`  <ul class="keys"><li>Commonest mistakes:</li>`)
		for _, m := range c.Mistakes {
			w.printf(`<li><span><b>%v</b> taken for <b>%v</b> <span class="rate">×%v</span></span></li>`, m.Name, m.Note, m.Value)
		}
		w.printf("</ul>\n")
	}
	w.printf("</section>\n")
}

const rowHeader = `    <tr><th scope="row"><span title="%[1]v">%[1]v</span></th>`

func (w *htmlWriter) writeImportance(title string, i *importance) {
	w.printf("<section>\n  <h2>%v</h2>\n  <p>%v</p>\n", title, i.Caption)
	w.writeBars(i.Bars)
	w.printf("</section>\n")
}

func (w *htmlWriter) writeBars(bars []bar) {
	w.printf(`  <table class="bars">` + "\n")
	for _, b := range bars {
		w.printf(rowHeader, b.Name)
		w.printf(`<td class="bar"><div><b style="width:%v%%"></b><i style="left:%v%%;width:%v%%"></i></div></td><td>%v</td></tr>`+"\n", b.Length, b.From, b.Gap, b.Value)
	}
	w.printf("  </table>\n")
}
