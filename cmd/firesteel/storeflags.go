package main

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/firesteel/firesteel/server"
)

func addStoreFlags(flags *pflag.FlagSet, config *server.StoreConfig) {
	flags.Var(joinedList{&config.URL}, "store", "an etcd that several daemons share, as `etcd://HOST:PORT,...[/PREFIX]`, or etcds:// for TLS (default bbolt in the data folder)")
	flags.StringVar(&config.CA, "store-ca", "", "the PEM `file` of the CA that has signed etcd's certificates; it turns TLS on")
	flags.StringVar(&config.Cert, "store-cert", "", "the PEM `file` of a certificate to show etcd; it turns TLS on")
	flags.StringVar(&config.Key, "store-key", "", "the PEM `file` of that certificate's key")
	flags.StringVar(&config.User, "store-user", "", "the `name` of a user in etcd")
	flags.StringVar(&config.PasswordFile, "store-password-file", "", "a `file` with that user's password")
}

// fillStoreFlags is for a command that reads no config file.
func fillStoreFlags(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(variableFor(flag.Name)); strings.HasPrefix(flag.Name, "store") && value != "" {
			_ = setUnlessGiven(flag, []string{value}) // each takes any text
		}
	})
}

// joinedList lets etcd's members also be given one by one, or as a list in the config file.
type joinedList struct{ text *string }

func (j joinedList) String() string { return *j.text }
func (joinedList) Type() string     { return "string" }

func (j joinedList) Set(value string) error {
	*j.text = strings.Trim(*j.text+","+strings.TrimSpace(value), ",")
	return nil
}
