package etcd

import (
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

var addresses = map[string]string{
	"etcd://a:2379,b:2380":                        "etcd://a:2379,b:2380/firesteel",
	"ETCD://A, b.example.org.\r\n ,a:2379,":       "etcd://a:2379,b.example.org.:2379/firesteel",
	"etcds://[2001:db8::1],[::1]:1/sites/Berlin/": "etcds://[2001:db8::1]:2379,[::1]:1/sites/Berlin",
	"https://a:2379/,https://b:2379/":             "etcds://a:2379,b:2379/firesteel",
	"etcd://a/x,etcd://b/x":                       "etcd://a:2379,b:2379/x",
}

func TestAnAddressIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range addresses {
		address, err := ParseAddress(text)
		Must(t, err)
		Equal(t, text, address.String(), want)
	}
	for text, want := range map[string]string{
		"a:2379": "names no etcd", "bbolt": "leave it out", "consul://a": "no kind of store", "etcd://": "not a member", "etcd://a:0": "not a member",
		"etcd://a:99999": "not a member", "etcd://2001:db8::1": "[2001:db8::11]", "etcd://a/x,b/y": "give one", "etcd://a/x*": "prefix",
		"etcd://a,etcds://b": "some members", "etcd://me:marker@a": "--store-user", "etcd://a?password=marker": "--store-password-file",
	} {
		_, err := ParseAddress(text)
		Fails(t, err, want)
		Lacks(t, err.Error(), "marker")
	}
}

func FuzzParseAddress(f *testing.F) {
	for text := range addresses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if address, err := ParseAddress(text); err == nil {
			again, err := ParseAddress(address.String())
			Must(t, err)
			Equal(t, "read again", again.String(), address.String())
		}
	})
}
