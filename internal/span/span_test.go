package span

import "testing"

func FuzzParseGivesNothingNegative(f *testing.F) {
	for _, text := range []string{"30d", "65535d", "106752d", "-1d", "-1h", "d", "1.5h", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if length, err := Parse(text); err == nil && length < 0 {
			t.Errorf("%q gives %v", text, length)
		}
	})
}
