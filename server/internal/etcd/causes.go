package etcd

import (
	"fmt"
	"strings"
)

const hangsUp = "it hangs up; check that this is its port for clients, and whether it wants TLS or a client's certificate"

// causes puts gRPC's long errors in an operator's words. The first that matches counts.
var causes = []struct{ symptom, meaning string }{
	{"unknown authority", "its certificate has an unknown signer; --store-ca must be the file of its CA"},
	{"not look like a TLS handshake", "it does not use TLS; write etcd://, and leave out --store-ca and --store-cert"},
	{"certificate required", "it wants a client's certificate; pass --store-cert and --store-key"},
	{"bad certificate", "it wants a client's certificate that its CA has signed, is for clients, and has not expired; check --store-cert"},
	{"error reading server preface", hangsUp},
	// In TLS 1.3 a client writes before it hears that it is refused.
	{"write: broken pipe", hangsUp},
	{"write: connection reset", hangsUp},
	{"connection refused", "it refuses the connection; check that it runs, and the hosts and ports in --store"},
	{"no leader", "it has no quorum; more than half of its members must run, and reach each other"},
	{"x509: ", ""},
	{"dial tcp", ""},
	{"handshake", "it does not finish a TLS handshake; if it has no TLS, write etcd://, and leave out --store-ca and --store-cert"},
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
	if c.config.TLS && c.looks.last.Load() == nil {
		return "no member answers in time; check the network, and that they use TLS"
	}
	return "no member answers in time; check the network, and `etcdctl endpoint health`"
}
