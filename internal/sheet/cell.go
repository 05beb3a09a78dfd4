package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/firesteel/firesteel/api"
)

const (
	// none removes what is stored, which an empty cell keeps.
	none = "(none)"
	// exactPrefix starts a value in JSON, which no spreadsheet takes for a number, a date or a formula.
	exactPrefix = "json:"
	// formulaStarts are also here in full width, which Excel accepts in East Asian locales.
	formulaStarts = "=+-@＝＋－＠"

	formatAsText = "format the column as text, and enter it again"
)

var (
	scientific    = regexp.MustCompile(`^-?\d([.,]\d+)?E[+-]\d{2,3}$`)
	failedFormula = regexp.MustCompile(`^(#(N/A|NV|(NAME|NOM)\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL|BEZUG|WERT|ZAHL|VALEUR)!|##+)|Err:\d{3})$`)
	// textFormula is how some programs keep Excel from reading a cell as a number.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
	guarded     = regexp.MustCompile(`\\[\\=+\-@＝＋－＠]`)

	errScientific = errors.New("the spreadsheet has made a rounded number of this; " + formatAsText)
	errFormula    = errors.New("holds a spreadsheet's error, and no value; mend the formula, or widen the column")
	errJSON       = errors.New(`want JSON after json:, as in json:"007" or json:[1, 2]`)
	errWantText   = errors.New(`want text in quotes after json:, as in json:"007"`)
)

// truths is what spreadsheets make of true and false, by language.
var truths = map[string]bool{
	"TRUE": true, "WAHR": true, "VRAI": true, "VERDADERO": true, "VERDADEIRO": true, "VERO": true, "WAAR": true, "SANT": true, "PRAWDA": true, "ИСТИНА": true,
	"FALSE": false, "FALSCH": false, "FAUX": false, "FALSO": false, "ONWAAR": false, "FALSKT": false, "FAŁSZ": false, "ЛОЖЬ": false,
}

func isNone(cell string) bool { return strings.EqualFold(cell, none) }

// readValue returns a cell's text, or with exact set a value of any type that vars can hold.
// Like all errors about a cell, its own do not repeat the text: a password may have slipped into the wrong column.
func readValue(cell string) (value any, exact bool, err error) {
	if encoded, ok := strings.CutPrefix(cell, exactPrefix); ok {
		encoded = guarded.ReplaceAllStringFunc(encoded, func(pair string) string {
			if pair == `\\` {
				return pair
			}
			return pair[1:]
		})
		var holder api.Vars
		if !json.Valid([]byte(encoded)) || holder.UnmarshalJSON([]byte(`{"":`+encoded+`}`)) != nil {
			return nil, true, errJSON
		}
		return holder[""], true, nil
	}
	switch match := textFormula.FindStringSubmatch(cell); {
	case match != nil:
		return match[1], true, nil
	case scientific.MatchString(cell):
		return nil, false, errScientific
	case failedFormula.MatchString(cell):
		return nil, false, errFormula
	}
	return cell, false, nil
}

// readText returns "" for none.
func readText(cell string) (string, error) {
	if isNone(cell) {
		return "", nil
	}
	value, _, err := readValue(cell)
	text, isText := value.(string)
	if err == nil && !isText {
		err = errWantText
	}
	return text, err
}

func readLabel(cell string) (string, error) {
	if truth, ok := truths[cell]; ok {
		return strconv.FormatBool(truth), nil
	}
	return readText(cell)
}

// readVariable gives a number its type only where it would print as it was typed, as in YAML files.
func readVariable(cell string) (any, error) {
	if value, exact, err := readValue(cell); exact || err != nil {
		return value, err
	}
	if truth, ok := truths[cell]; ok {
		return truth, nil
	}
	if strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
		return strings.EqualFold(cell, "true"), nil
	}
	if whole, err := strconv.ParseInt(cell, 10, 64); err == nil && strconv.FormatInt(whole, 10) == cell {
		return whole, nil
	}
	if fraction, err := strconv.ParseFloat(cell, 64); err == nil && fmt.Sprint(fraction) == cell && strings.Contains(cell, ".") && !strings.Contains(cell, "e") {
		return fraction, nil
	}
	return cell, nil
}

var (
	smallNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})$`) // Excel rounds from 12 digits on
	thousands   = regexp.MustCompile(`^\d{1,3}(\.\d{3})+$`)
	// convertible is what some spreadsheet takes for a number, a time or a date.
	convertible = regexp.MustCompile(`^(?i)\PL*(\d[et]\PL*\dz?|\d ?[ap]m?|\d|` +
		`(jan(uary?)?|feb(ruary?)?|mar(ch)?|apr(il)?|ma[iy]|ju[nl][eiy]?|aug(ust)?|sep(t|tember)?|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?))\PL*$`)
)

// isPlain reports whether text can stand in a cell as it is: no spreadsheet runs or alters it, and it reads back as text.
func isPlain(text string) bool {
	_, exact, err := readValue(text)
	_, isTruth := truths[strings.ToUpper(text)]
	switch {
	case exact || err != nil || isNone(text) || placeholder.MatchString(text) || !isInert(text) || strings.ContainsAny(text[:1], `'"`):
		return false
	case isTruth:
		return text == "true" || text == "false"
	case !strings.ContainsAny(text, "0123456789") || !convertible.MatchString(text) || smallNumber.MatchString(text):
		return true
	}
	return !thousands.MatchString(text) && !slices.ContainsFunc(strings.Split(text, " "), func(word string) bool { return !isAddress(word) })
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || prefixOf(text).IsValid()
}

// isInert reports whether text is all visible, and has nothing that could start a formula.
func isInert(text string) bool { return text != "" && trim(text) == text && guard(text) == text }

// guard spells out invisible characters, and puts a backslash before each character that could start a formula
// if the line were split at the one before it.
func guard(text string) string {
	var safe strings.Builder
	inWord := false
	for _, char := range text {
		switch {
		case !unicode.IsPrint(char):
			for _, unit := range utf16.AppendRune(nil, char) {
				fmt.Fprintf(&safe, `\u%04x`, unit)
			}
		case !inWord && strings.ContainsRune(formulaStarts, char):
			safe.WriteString(`\` + string(char))
		default:
			safe.WriteRune(char)
		}
		inWord = unicode.IsLetter(char) || unicode.IsDigit(char) || strings.ContainsRune("-_.", char)
	}
	return safe.String()
}

func spellExact(value any) string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a machine holds nothing that JSON cannot
	return exactPrefix + guard(strings.TrimSuffix(encoded.String(), "\n"))
}

func spellText(text string) string {
	if isPlain(text) {
		return text
	}
	return spellExact(text)
}

func spellVariable(value any) string {
	switch value.(type) {
	case string, int64, bool:
		text := fmt.Sprint(value)
		if read, _ := readVariable(text); isPlain(text) && read == value {
			return text
		}
	}
	return spellExact(value)
}
