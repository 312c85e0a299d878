package xlsx

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"github.com/mercer-ml/mercer/internal/fileio/number"
)

// numberFormat is what a cell's format says about the meaning of its number.
type numberFormat struct {
	isDate     bool // or a time of day
	isDuration bool
	digitCount int // of a code that is padded with zeros, such as a postal code
}

// getBuiltInFormat follows ECMA-376 part 1, section 18.8.30, with its East Asian and Thai formats.
func getBuiltInFormat(idText string) numberFormat {
	id, _ := strconv.Atoi(idText)
	return numberFormat{
		isDate:     id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58 || id >= 71 && id <= 81,
		isDuration: id == 46 || id == 79,
	}
}

func parseFormat(code string) (f numberFormat) {
	const maxLength = 255 // Excel's limit
	if code = code[:min(len(code), maxLength)]; strings.Trim(code, "0") == "" {
		return numberFormat{digitCount: len(code)}
	}
	parser := nfp.NumberFormatParser()
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			f.isDate = f.isDate || token.TType == nfp.TokenTypeDateTimes && strings.ContainsAny(token.TValue, "ymdhsYMDHS")
			f.isDuration = f.isDuration || token.TType == nfp.TokenTypeElapsedDateTimes
		}
	}
	return f
}

// formatNumber returns a number with all its digits, a date in ISO form, or a duration in seconds.
func (w *workbook) formatNumber(x float64, f numberFormat) string {
	const millisecondsPerDay, serialOfYear10000 = 86_400_000, 2_958_466
	milliseconds := math.Round(x * millisecondsPerDay) // the resolution of a spreadsheet's times
	if f.isDuration {
		x = milliseconds / 1000
	} else if f.isDate && x >= 0 && x < serialOfYear10000 {
		serialOf1970 := 25569.0
		if w.date1904 {
			serialOf1970 = 24107
		} else if x < 60 { // The 1900 system counts a 29 February that did not exist.
			serialOf1970--
		}
		layout := "2006-01-02 15:04:05.999"
		if x < 1 {
			layout = "15:04:05.999"
		} else if math.Mod(milliseconds, millisecondsPerDay) == 0 {
			layout = time.DateOnly
		}
		return time.UnixMilli(int64(milliseconds - serialOf1970*millisecondsPerDay)).UTC().Format(layout)
	}
	text := number.Format(x)
	if x >= 0 && x == math.Trunc(x) && f.digitCount > len(text) {
		return strings.Repeat("0", f.digitCount-len(text)) + text
	}
	if w.decimalComma {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

// quoteString returns a string cell as a quoted field on one line. It decodes escapes of the form _x000D_.
func quoteString(text string) string {
	const escapeLength = len("_x000D_")
	var quoted strings.Builder
	quoted.WriteByte('"')
	for text != "" {
		character, length := text[:1], 1
		if len(text) >= escapeLength && strings.HasPrefix(text, "_x") && text[escapeLength-1] == '_' {
			if code, err := strconv.ParseUint(text[2:escapeLength-1], 16, 16); err == nil {
				character, length = string(rune(code)), escapeLength
			}
		}
		switch text = text[length:]; character {
		case "\r", "\n":
			quoted.WriteByte(' ')
		case `"`:
			quoted.WriteString(`""`)
		default:
			quoted.WriteString(character)
		}
	}
	quoted.WriteByte('"')
	return quoted.String()
}
