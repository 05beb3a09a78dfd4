package pki

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"math/big"
	"strings"
	"time"

	"github.com/firesteel/firesteel/api"
)

// Kubernetes fixes these, and the alphabet: digits and lower-case letters.
const (
	idLength     = 6
	secretLength = 16
)

// Token is a bootstrap token, with which one machine joins a cluster.
type Token struct {
	ID, Secret string
	Role       api.Role
	Expires    time.Time
}

// Token derives the token of the attempt that has this ticket, so that none needs to be stored.
func (k *Keys) Token(ticket string, role api.Role, expires time.Time) Token {
	return Token{
		ID:      k.derive("id", ticket, idLength),
		Secret:  k.derive("secret", ticket, secretLength),
		Role:    role,
		Expires: expires,
	}
}

func (k *Keys) derive(part, ticket string, length int) string {
	if k.placeholder != "" {
		return strings.Repeat(strings.ToLower(k.placeholder), length)[:length]
	}
	mac := hmac.New(sha256.New, k.TokenKey)
	mac.Write([]byte(part + "\x00" + ticket))
	// The leading 1 keeps the number long enough. Its last digits are evenly spread.
	digits := new(big.Int).SetBytes(mac.Sum([]byte{1})).Text(36)
	return digits[len(digits)-length:]
}

// Value is what a node presents.
func (t Token) Value() string { return t.ID + "." + t.Secret }

// Name is that of the token's Secret in kube-system.
func (t Token) Name() string { return "bootstrap-token-" + t.ID }

// Manifest is the JSON of the Secret that makes a cluster accept the token.
func (t Token) Manifest(d api.Distribution) []byte {
	data := map[string]string{
		"description":  "Lets one machine of firesteel's join",
		"token-id":     t.ID,
		"token-secret": t.Secret,
		// Always written, since a token without it lasts for ever.
		"expiration": t.Expires.UTC().Format(time.RFC3339),
	}
	switch {
	case d == api.DistributionKubeadm:
		data["usage-bootstrap-authentication"] = "true"
		data["usage-bootstrap-signing"] = "true"
		data["auth-extra-groups"] = "system:bootstrappers:kubeadm:default-node-token"
	case t.Role == api.RoleController:
		data["usage-bootstrap-controller-join"] = "true"
		data["usage-controller-join"] = "true" // all that older releases of k0s read
	default:
		data["usage-bootstrap-authentication"] = "true"
	}
	manifest, _ := json.Marshal(map[string]any{ // strings always encode
		"apiVersion": "v1",
		"kind":       "Secret",
		"metadata":   map[string]string{"name": t.Name(), "namespace": "kube-system"},
		"type":       "bootstrap.kubernetes.io/token",
		"stringData": data,
	})
	return manifest
}
