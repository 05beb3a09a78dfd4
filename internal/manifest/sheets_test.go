package manifest

import (
	"fmt"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestAnOversizedSheetIsRefusedInItsOwnTerms(t *testing.T) {
	r := reader{size: applyLimit}
	r.readFiles([]File{{Name: "t.csv", Data: []byte("name,rack\nnode1,r1\n")}})
	Contains(t, fmt.Sprint(r.findings), "t.csv: row 2, column A: too large", "one apply takes up to")
	Lacks(t, fmt.Sprint(r.findings), "YAML")
}
