package report

import (
	"net/url"
	"path"
	"strings"
	"unicode"
)

// minSecret keeps a word such as "report" from being blanked out of every message.
const minSecret = 8

// secrets are texts that are never repeated. The agent's own errors leave them out anyway; a server's reply
// or a command's output may not. Longer ones come first.
type secrets []string

func (s *secrets) add(texts ...string) {
	for _, text := range texts {
		if len(text) >= minSecret {
			*s = append(*s, text)
		}
	}
}

func (s *secrets) addCredentials(u *url.URL) {
	password, _ := u.User.Password()
	s.add(u.User.String(), password, u.RawQuery)
}

// addTicket takes the report URL, which ends in the ticket.
func (s *secrets) addTicket(u *url.URL) {
	s.add(u.String(), u.EscapedPath(), path.Base(u.EscapedPath()))
	s.addCredentials(u)
}

// hide also makes text one line, with nothing in it that a terminal would obey.
func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
