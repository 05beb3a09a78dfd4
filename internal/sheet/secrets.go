package sheet

import (
	"errors"
	"regexp"
	"strings"
)

// Neither repeats the text, which in a sheet without a header is the secret itself.
var (
	errSecretTitle = errors.New("the header looks like a secret, and everyone can read a label; name it bmc.password if it is the BMC's, " +
		"or else delete the column; if it is no secret, name it labels.KEY")
	errSecretKey = errors.New("a key looks like a secret, and everyone can read a label; take it out, or if it is no secret, give it a column labels.KEY")
)

// secretWords sees words in lower case, joined by hyphens.
var secretWords = regexp.MustCompile(strings.Join([]string{
	`passw|pasw|pass-?(phrase|code|key)|secret|token|credential`,
	`kennwort|wachtwoord|contrase|de-?passe|senord|passord|adgangskode|kodeord|salasana|jelsz|lozinka|şifre|пароль|密码|密碼|パスワード|暗証|비밀번호`,
	`(api|private|access|licen[sc]e|product|activation|luks\d?|recovery|encryption|crypt|bitlocker|unlock|master|shared|auth|kg)-?(key|code)`,
	`(root|admin|user|bios|uefi|grub|luks|os|ssh|bmc|ipmi|ilo|drac)pass|(pwd?|pswr?d?)\d*(-|$)`,
	`(^|-)(pass|psk|pin|creds?|community|senha|mdp|has[lł]o|heslo|geslo|parola|sifre|clave|u-p|p-w)\d*(-|$)`,
}, "|"))

func namesSecret(key string) bool { return secretWords.MatchString(strings.Join(words(key), "-")) }
