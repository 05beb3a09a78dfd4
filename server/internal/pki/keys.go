// Package pki makes and reads the keys of a Kubernetes cluster, and derives from them what proves a right to it: join
// tokens, an admin's kubeconfig and the daemon's own certificates.
package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"fmt"
	"time"
)

const (
	rsaBits    = 2048
	year       = 365 * 24 * time.Hour
	caLifetime = 10 * year
	// A new machine's clock may hold local time until NTP sets it.
	backdating = 24 * time.Hour
)

// Pair is a certificate and its private key, in PEM.
type Pair struct {
	Certificate string `json:"certificate,omitempty"`
	Key         string `json:"key,omitempty"`
}

func (p Pair) complete() bool { return p.Certificate != "" && p.Key != "" }

// Keys is all that is secret of a cluster.
type Keys struct {
	CA           Pair `json:"ca"`
	EtcdCA       Pair `json:"etcdCA,omitzero"`
	FrontProxyCA Pair `json:"frontProxyCA,omitzero"`
	// ServiceAccount has the public key in place of a certificate.
	ServiceAccount Pair `json:"serviceAccount,omitzero"`
	// TokenKey is what join tokens are derived from.
	TokenKey []byte `json:"tokenKey,omitempty"`
	// Kubeconfig is set only for an existing cluster.
	Kubeconfig string `json:"kubeconfig,omitempty"`

	placeholder string // set in masked keys
}

// Masked returns keys that have placeholder wherever k has a key or a certificate, and tokens that depend on nothing.
func (k *Keys) Masked(placeholder string) *Keys {
	mask := func(p Pair) (masked Pair) {
		if p.Certificate != "" {
			masked.Certificate = placeholder + "\n"
		}
		if p.Key != "" {
			masked.Key = placeholder + "\n"
		}
		return masked
	}
	return &Keys{CA: mask(k.CA), EtcdCA: mask(k.EtcdCA), FrontProxyCA: mask(k.FrontProxyCA), ServiceAccount: mask(k.ServiceAccount), placeholder: placeholder}
}

// Generate makes the keys of a new cluster. Its CAs last ten years.
func Generate(now time.Time) (*Keys, error) {
	keys := &Keys{TokenKey: NewTokenKey()}
	var err error
	// k0s renews only the certificates whose issuers have these names.
	for name, pair := range map[string]*Pair{"kubernetes-ca": &keys.CA, "etcd-ca": &keys.EtcdCA, "kubernetes-front-proxy-ca": &keys.FrontProxyCA} {
		if *pair, err = newCA(name, now); err != nil {
			return nil, fmt.Errorf("cannot make the CA %q: %w", name, err)
		}
	}
	if keys.ServiceAccount, err = newServiceAccount(); err != nil {
		return nil, fmt.Errorf("cannot make the service account key: %w", err)
	}
	return keys, nil
}

// NewTokenKey returns a random value for [Keys.TokenKey].
func NewTokenKey() []byte {
	key := make([]byte, sha256.Size)
	rand.Read(key)
	return key
}

// Complete reports whether all four pairs are there, as a kubeadm controller needs them.
func (k *Keys) Complete() bool {
	return k.CA.complete() && k.EtcdCA.complete() && k.FrontProxyCA.complete() && k.ServiceAccount.complete()
}

// CAHash is the pin by which a joining kubeadm node knows the cluster. It is empty for keys without a CA.
func (k *Keys) CAHash() string {
	if k.placeholder != "" {
		return "sha256:" + k.placeholder
	}
	certificates, err := parseCertificates(k.CA.Certificate)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func newCA(name string, now time.Time) (Pair, error) {
	key, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{Certificate: encode(certificateBlock, der), Key: encodeRSA(key)}, nil
}

func newServiceAccount() (Pair, error) {
	key, err := rsa.GenerateKey(rand.Reader, rsaBits)
	if err != nil {
		return Pair{}, err
	}
	public, err := encodePublic(key.Public())
	return Pair{Certificate: public, Key: encodeRSA(key)}, err
}
