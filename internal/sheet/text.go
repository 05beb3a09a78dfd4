package sheet

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

var (
	errWorkbook = errors.New("this is a workbook (.xlsx, .xls, .ods) or an archive, and not text; save the sheet as CSV, in UTF-8")
	errNotText  = errors.New("this is not text, or is damaged; save the sheet as CSV, in UTF-8")

	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// isWorkbook knows ZIP, which .xlsx and .ods are, and the container of .xls.
func isWorkbook(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0"))
}

// decode returns data as UTF-8 with \n for each line end. guess names the encoding where the file does not tell it.
func decode(data []byte) (text, guess string, err error) {
	if isWorkbook(data) {
		return "", "", errWorkbook
	}
	from, guess := encodingOf(data)
	decoded, err := from.NewDecoder().Bytes(data)
	if err != nil || !utf8.Valid(decoded) || bytes.IndexByte(decoded, 0) >= 0 {
		return "", "", errNotText
	}
	// DOS ends a file with Ctrl-Z.
	return lineEnds.Replace(strings.TrimSuffix(strings.TrimPrefix(string(decoded), byteOrderMark), "\x1a")), guess, nil
}

func encodingOf(data []byte) (_ encoding.Encoding, guess string) {
	zero := bytes.IndexByte(data, 0)
	if bytes.Count(data, []byte{0}) < len(data)/8 {
		zero = -1 // stray bytes, and not the halves of ASCII in UTF-16
	}
	switch {
	case bytes.HasPrefix(data, []byte("\xfe\xff")), bytes.HasPrefix(data, []byte("\xff\xfe")), zero%2 == 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), ""
	case zero >= 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM), ""
	case utf8.Valid(data), bytes.HasPrefix(data, []byte(byteOrderMark)):
		return encoding.Nop, ""
	case isMacRoman(data):
		return charmap.Macintosh, "Mac OS Roman"
	}
	return charmap.Windows1252, "Windows-1252"
}

// isMacRoman counts the bytes that are small accented letters in one of the two encodings, and rare or unused in the
// other. Where that settles nothing, it goes by the line ends of Excel's "CSV (Macintosh)".
func isMacRoman(data []byte) bool {
	macLetters, lead := []byte("\x81\x87\x88\x89\x8a\x8d\x8e\x8f\x90\x9a\x9d\x9f"), 0
	for _, b := range data {
		if b >= 0xe0 {
			lead--
		} else if b >= 0x80 && slices.Contains(macLetters, b) {
			lead++
		}
	}
	return lead > 0 || (lead == 0 && bytes.Contains(data, []byte("\r")) && !bytes.Contains(data, []byte("\r\n")))
}
