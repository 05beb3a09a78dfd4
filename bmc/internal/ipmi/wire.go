package ipmi

import (
	"net"
	"sync"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// wire is the socket under go-ipmi. That library panics on a datagram that does not decrypt, in a goroutine
// of its own where nothing can recover, so one damaged reply would end the daemon. wire follows the
// handshake to learn the session's key, and drops such datagrams.
type wire struct {
	net.Conn
	password string

	mu        sync.Mutex
	opened    rmcpplus.OpenSessionResponse
	challenge rmcpplus.RAKPMessage1
	key       []byte
}

// Dial hands the socket to go-ipmi, which takes wire for a proxy.
func (w *wire) Dial(_, _ string) (net.Conn, error) { return w, nil }

func (w *wire) Write(datagram []byte) (int, error) {
	w.inspect(datagram) // for our half of the key
	return w.Conn.Write(datagram)
}

func (w *wire) Read(buffer []byte) (int, error) {
	for {
		n, err := w.Conn.Read(buffer)
		if err != nil || w.inspect(buffer[:n:n]) {
			return n, err
		}
	}
}

// inspect learns from a datagram, and reports whether go-ipmi can be trusted with it.
func (w *wire) inspect(datagram []byte) (sound bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { sound = recover() == nil && sound }()

	var packet types.Rmcp
	switch {
	case packet.Unpack(datagram) != nil:
		return false
	case packet.Session15 != nil:
		return new(types.IPMIResponse).Unpack(packet.Session15.Payload) == nil
	case packet.Session20 == nil:
		return false
	}
	header, payload := packet.Session20.SessionHeader20, packet.Session20.SessionPayload
	if header.PayloadEncrypted {
		plain, err := crypto.DecryptAES(payload[16:], w.key[:16], payload[:16])
		if err != nil {
			return false
		}
		payload = plain[:len(plain)-1-int(plain[len(plain)-1])]
	}
	return w.follow(header.PayloadType, payload)
}

func (w *wire) follow(kind types.PayloadType, payload []byte) (sound bool) {
	switch kind {
	case types.PayloadTypeIPMI:
		return new(types.IPMIResponse).Unpack(payload) == nil
	case types.PayloadTypeSOL:
		return new(types.SOLPayloadPacket).Unpack(payload) == nil
	case types.PayloadTypeRmcpOpenSessionResponse:
		// go-ipmi takes whatever comes next for the answer, so the repeat of an earlier step must not reach it.
		return w.challenge.ManagedSystemSessionID == 0 && w.opened.Unpack(payload) == nil
	case types.PayloadTypeRAKPMessage1:
		return w.challenge.Unpack(payload) == nil
	case types.PayloadTypeRAKPMessage2:
		return w.key == nil && w.deriveKey(payload)
	}
	return kind == types.PayloadTypeRAKPMessage4
}

func (w *wire) deriveKey(payload []byte) (sound bool) {
	algorithm := types.AuthAlg(w.opened.AuthAlg)
	answer := rmcpplus.RAKPMessage2{AuthAlg: algorithm}
	if answer.Unpack(payload) != nil {
		return false
	}
	sessionKey, err := crypto.DeriveSIK(algorithm, w.challenge.RemoteConsoleRandomNumber[:], answer.ManagedSystemRandomNumber[:],
		w.challenge.Role(), string(w.challenge.Username), crypto.PadPassword20([]byte(w.password)))
	if err == nil {
		w.key, err = crypto.DeriveK2(algorithm, sessionKey)
	}
	return err == nil
}

// sessionID is the BMC's number for the session, or 0 if it opened none.
func (w *wire) sessionID() uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opened.ManagedSystemSessionID
}
