package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"time"
)

const (
	caValidFor = 10 * 365 * 24 * time.Hour
	// A new machine's hardware clock may hold local time, which is up to 14 hours off.
	clockSkew = 24 * time.Hour
)

// pair is a certificate with its key.
type pair struct {
	name pairName
	cert *x509.Certificate
	key  crypto.PrivateKey
}

// template is a certificate that is yet to get a key and dates.
type template struct {
	name pairName
	cert *x509.Certificate
}

func newTemplate(name pairName, usage x509.KeyUsage, purposes ...x509.ExtKeyUsage) template {
	return template{name, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "firesteel " + string(name)},
		KeyUsage:              usage,
		ExtKeyUsage:           purposes,
		BasicConstraintsValid: true,
	}}
}

func serverTemplate(hosts []string) (template, error) {
	server := newTemplate(serverName, x509.KeyUsageDigitalSignature, x509.ExtKeyUsageServerAuth)
	return server, addHosts(server.cert, hosts)
}

func clientTemplate() template {
	return newTemplate(clientName, x509.KeyUsageDigitalSignature, x509.ExtKeyUsageClientAuth)
}

func newCA(validFor time.Duration) (*pair, error) {
	ca := newTemplate(caName, x509.KeyUsageCertSign|x509.KeyUsageCRLSign)
	ca.cert.IsCA, ca.cert.MaxPathLenZero = true, true
	return issue(ca, nil, validFor)
}

// issue has ca sign a new pair. With no ca, the pair signs itself.
func issue(t template, ca *pair, validFor time.Duration) (*pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	t.cert.NotBefore, t.cert.NotAfter = now.Add(-clockSkew), now.Add(validFor)
	if ca == nil {
		ca = &pair{cert: t.cert, key: key}
	}
	if t.cert.NotAfter.After(ca.cert.NotAfter) {
		t.cert.NotAfter = ca.cert.NotAfter
	}
	der, err := x509.CreateCertificate(rand.Reader, t.cert, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("cannot sign %s.crt: %w", t.name, err)
	}
	cert, err := x509.ParseCertificate(der)
	return &pair{name: t.name, cert: cert, key: key}, err
}
