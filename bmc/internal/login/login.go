// Package login counts refused logins, so that a wrong password does not lock a BMC's account.
package login

import (
	"crypto/sha256"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/firesteel/firesteel/bmc/internal/fault"
)

const (
	maxTries = 3
	// OpenBMC locks an account for 300 s after five failures, and each further try restarts that clock.
	rest       = 6 * time.Minute
	remembered = 1 << 16
)

type refusals struct {
	count int
	last  time.Time
}

// Book remembers the logins that were refused last time.
type Book struct {
	refused *lru.Cache[[sha256.Size]byte, refusals]
}

// NewBook makes a Book.
func NewBook() Book {
	refused, _ := lru.New[[sha256.Size]byte, refusals](remembered) // fails only for a size below one
	return Book{refused}
}

// Login is a user name and a password for one BMC. Only the operation whose turn it is uses it.
type Login struct {
	Username, Password string
	fault.Quoter

	book Book
	key  [sha256.Size]byte
}

// Login looks up the credentials for a service.
func (b Book) Login(service, username, password string) Login {
	key := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", service, username, password))
	return Login{Username: username, Password: password, Quoter: fault.NewQuoter(username, password), book: b, key: key}
}

// Check fails while the login may not be tried. After each rest there is one more try.
func (l Login) Check() error {
	past, _ := l.book.refused.Get(l.key)
	left := rest - time.Since(past.last)
	if past.count < maxTries || left <= 0 {
		return nil
	}
	return fault.BadLogin.Errorf("refused the user name or password %d times; correct bmc.username or bmc.password: "+
		"so that the account is not locked, the same ones are not tried again for %s", past.count, left.Round(time.Second))
}

// Accepted records that the BMC took the login.
func (l Login) Accepted() { l.book.refused.Remove(l.key) }

// Refused records that the BMC did not, and gives the error for that.
func (l Login) Refused() error {
	past, _ := l.book.refused.Get(l.key)
	l.book.refused.Add(l.key, refusals{past.count + 1, time.Now()})
	if err := l.Check(); err != nil {
		return err
	}
	return fault.BadLogin.Errorf("refused the user name or password; correct bmc.username or bmc.password")
}
