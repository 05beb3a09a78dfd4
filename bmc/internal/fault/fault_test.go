package fault

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestQuoteHidesEachSpellingOfThePassword(t *testing.T) {
	quoter := NewQuoter("admin", `a "b<`)
	for _, echo := range []string{`a "b<`, "a\n\"b<", `a \"b\u003c`, `a \"b<`, "a+%22b%3C", "a%20%22b%3C", "YWRtaW46YSAiYjw"} {
		Equal(t, echo, quoter.Quote("got "+echo+"."), "got ***.")
	}
	Lacks(t, quoter.Quote(strings.Repeat("x", maxQuoted-3)+`a "b<`), "a")
}

func FuzzQuote(f *testing.F) {
	f.Add("line\r\n\x1b[2J\xff", strings.Repeat("é", 400))
	f.Fuzz(func(t *testing.T, before, after string) {
		quoted := NewQuoter("admin", "marker").Quote(before + "marker" + after)
		Lacks(t, quoted, "marker")
		if len(quoted) > maxQuoted+3 || !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, unicode.IsControl) {
			t.Errorf("%q is not one short line", quoted)
		}
	})
}
