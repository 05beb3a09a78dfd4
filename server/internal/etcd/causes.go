package etcd

import (
	"fmt"
	"strings"
)

// causes puts gRPC's long errors in an operator's words. The first that matches counts.
var causes = []struct{ symptom, meaning string }{
	{"unknown authority", "its certificate has an unknown signer; pass --store-ca"},
	{"not look like a TLS handshake", "it does not use TLS; write etcd://, and leave out --store-ca and --store-cert"},
	{"certificate required", "it wants a client's certificate; pass --store-cert and --store-key"},
	{"bad certificate", "it wants a client's certificate that its own CA has signed; check --store-cert and --store-key"},
	{"error reading server preface", "it hangs up; check that this is its port for clients, and whether it wants TLS or a client's certificate"},
	{"connection refused", "it refuses the connection; check that it runs, and the hosts and ports in --store"},
	{"no leader", "it has no quorum; more than half of its members must run, and reach each other"},
	{"x509: ", ""},
	{"dial tcp", ""},
}

func (c *Cluster) cause(err error) string {
	text := err.Error()
	if last := c.lastCause.Load(); last != nil {
		text += ": " + *last
	}
	for _, known := range causes {
		if at := strings.Index(text, known.symptom); at >= 0 && known.meaning == "" {
			return fmt.Sprintf("%.200s", strings.TrimRight(text[at:], `"`))
		} else if at >= 0 {
			return known.meaning
		}
	}
	return "no member answers in time; check the network, and `etcdctl endpoint health`"
}
