package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/firesteel/firesteel/api"
)

// Change is a machine's step from one phase to another.
type Change struct {
	Machine string            `json:"machine"`
	MACs    []api.MAC         `json:"macs"`
	Labels  map[string]string `json:"labels"`
	From    api.Phase         `json:"from"` // empty for a machine that was just discovered
	To      api.Phase         `json:"to"`
	Reason  string            `json:"reason"`
}

// message is the body of a request.
type message struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Change
	Text string `json:"text"`
}

func (m message) encode() []byte {
	if m.Text = m.line(); m.Labels == nil {
		m.Labels = map[string]string{}
	}
	body, _ := json.Marshal(m) // it holds nothing that JSON cannot
	return body
}

const maxQuoted = 500

// A reason may come from the boot network. As code, and without these, it is no link and calls nobody in a chat tool.
var harmless = strings.NewReplacer("`", "'", "<", "‹", ">", "›")

func (c Change) line() string {
	line := fmt.Sprintf("%s is %s", c.Machine, c.To)
	if c.From != "" {
		line += fmt.Sprintf(" (was %s)", c.From)
	}
	words := strings.FieldsFunc(harmless.Replace(c.Reason), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	if len(words) > 0 {
		line += fmt.Sprintf(": `%.*s`", maxQuoted, strings.Join(words, " "))
	}
	return line
}

// sign follows Standard Webhooks, so that a receiver can use any of its libraries.
func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

const shortestKey = 24

// ReadKey reads the key that signs messages: base64, after an optional whsec_.
func ReadKey(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(string(bytes.TrimPrefix(bytes.TrimSpace(text), []byte("whsec_"))))
	if err != nil || len(key) < shortestKey {
		return nil, fmt.Errorf("%s does not hold %d bytes or more in base64; `openssl rand -base64 32` makes a key", path, shortestKey)
	}
	return key, nil
}
