// Package fault words and sorts what goes wrong with a BMC.
package fault

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

// Kind says what to do about an error.
type Kind int

// The kinds.
const (
	Refused     Kind = iota // an operator must change something
	BadLogin                // likewise, and more tries may lock the account
	Occupied                // someone else has the console
	Unsupported             // this kind of control cannot do it
	Temporary               // the BMC answered, and may do better later
	Silent                  // the BMC did not answer
)

// Error is a sentence without its subject, which is the BMC: "does not answer; check ...".
type Error struct {
	Kind Kind
	Text string
}

func (e *Error) Error() string { return e.Text }

// Errorf makes an Error of this kind. Text that came from outside goes through a Quoter first.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Text: fmt.Sprintf(format, args...)}
}

// Has reports whether err is of this kind.
func (k Kind) Has(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == k
}

// Unreachable words an error of the network. It is told what should have been listening.
func Unreachable(err error, service string) error {
	cause := "does not answer"
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return Silent.Errorf("cannot be looked up in DNS (%s); check the host in bmc.url", dns.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause += " (" + errno.Error() + ")"
	}
	return Silent.Errorf("%s; check bmc.url, the network between here and there, and that %s is enabled", cause, service)
}

const maxQuoted = 300

// Quoter makes text from a BMC or a hook fit for an error.
type Quoter struct{ secrets []string }

// NewQuoter hides a password, in each spelling that a BMC may echo.
func NewQuoter(username, password string) Quoter {
	if password == "" {
		return Quoter{}
	}
	inJSON, _ := json.Marshal(password)
	inGo := strconv.Quote(password)
	return Quoter{[]string{
		base64.RawStdEncoding.EncodeToString([]byte(username + ":" + password)),
		string(inJSON[1 : len(inJSON)-1]),
		inGo[1 : len(inGo)-1],
		url.QueryEscape(password),
		url.PathEscape(password),
		password,
	}}
}

// Quote gives one short line of printable text, without the password.
func (q Quoter) Quote(text string) string {
	// Hiding comes before cutting, which could leave half a password, and again after tidying, which could join one.
	words := strings.FieldsFunc(strings.ToValidUTF8(q.hide(text), " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	text = q.hide(strings.Join(words, " "))
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "..."
	}
	return strings.ToValidUTF8(text, "")
}

func (q Quoter) hide(text string) string {
	for _, secret := range q.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
