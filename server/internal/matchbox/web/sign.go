package web

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Signer makes detached OpenPGP signatures, in text mode. It is safe for concurrent use.
type Signer struct{ key *openpgp.Entity }

// NewSigner takes the first key of the keyring at path.
func NewSigner(path, passphrase string) (*Signer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	read := openpgp.ReadKeyRing
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("-----BEGIN")) {
		read = openpgp.ReadArmoredKeyRing
	}
	keys, err := read(bytes.NewReader(data))
	if err != nil || len(keys) == 0 || keys[0].PrivateKey == nil {
		return nil, errors.Join(fmt.Errorf("%s holds no secret OpenPGP key; write one with gpg --export-secret-keys", path), err)
	}
	if err := keys[0].DecryptPrivateKeys([]byte(passphrase)); err != nil {
		return nil, fmt.Errorf("the key in %s is locked, and MATCHBOX_PASSPHRASE is missing or wrong", path)
	}
	signer := &Signer{keys[0]}
	if _, err := signer.sign("", false); err != nil {
		return nil, fmt.Errorf("the first key in %s cannot sign, and may have expired: %w", path, err)
	}
	return signer, nil
}

func (s *Signer) sign(text string, armored bool) (string, error) {
	sign := openpgp.DetachSignText
	if armored {
		sign = openpgp.ArmoredDetachSignText
	}
	var signature strings.Builder
	err := sign(&signature, s.key, strings.NewReader(text), nil)
	return signature.String(), err
}
