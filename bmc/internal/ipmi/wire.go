package ipmi

import (
	"net"
	"sync"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"
)

// wire is the socket under go-ipmi. That library panics on a datagram that does not decrypt, in a goroutine of its
// own where nothing can recover, and during the handshake it takes any datagram for the answer, even the repeat of
// an earlier one. So wire follows the handshake, learns the session's key, and drops what does not fit.
type wire struct {
	net.Conn
	password string
	// patient drops the repeats of a handshake's packets. A slow BMC answers each, and then waits for the wrong proof.
	patient bool

	mu        sync.Mutex
	awaited   types.PayloadType    // the handshake's next answer; PayloadTypeIPMI before and after it
	status    types.RmcpStatusCode // of its last answer
	opened    rmcpplus.OpenSessionResponse
	challenge rmcpplus.RAKPMessage1
	key       []byte
	repeated  bool // a packet of the handshake was sent twice
}

var answers = map[types.PayloadType]types.PayloadType{
	types.PayloadTypeRmcpOpenSessionRequest: types.PayloadTypeRmcpOpenSessionResponse,
	types.PayloadTypeRAKPMessage1:           types.PayloadTypeRAKPMessage2,
	types.PayloadTypeRAKPMessage3:           types.PayloadTypeRAKPMessage4,
}

// Dial hands the socket to go-ipmi, which takes wire for a proxy.
func (w *wire) Dial(_, _ string) (net.Conn, error) { return w, nil }

func (w *wire) Write(datagram []byte) (int, error) {
	var packet types.Rmcp
	if packet.Unpack(datagram) == nil && packet.Session20 != nil {
		kind := packet.Session20.SessionHeader20.PayloadType
		w.mu.Lock()
		repeat := w.awaited != types.PayloadTypeIPMI && w.awaited == answers[kind]
		w.awaited, w.repeated = answers[kind], w.repeated || (repeat && !w.patient)
		if kind == types.PayloadTypeRAKPMessage1 {
			_ = w.challenge.Unpack(packet.Session20.SessionPayload) // we have just packed it
		}
		w.mu.Unlock()
		if repeat && w.patient && kind != types.PayloadTypeRAKPMessage3 {
			return len(datagram), nil
		}
	}
	return w.Conn.Write(datagram)
}

func (w *wire) Read(buffer []byte) (int, error) {
	for {
		n, err := w.Conn.Read(buffer)
		if err != nil || w.admits(buffer[:n:n]) {
			return n, err
		}
	}
}

// admits decodes a datagram as go-ipmi will, but where a panic only drops it.
func (w *wire) admits(datagram []byte) (sound bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { sound = recover() == nil && sound }()

	var packet types.Rmcp
	switch {
	case packet.Unpack(datagram) != nil || packet.ASF != nil:
		return false
	case w.awaited != types.PayloadTypeIPMI:
		return packet.Session20 != nil && packet.Session20.SessionHeader20.PayloadType == w.awaited && w.learn(packet.Session20.SessionPayload)
	case packet.Session15 != nil:
		return new(types.IPMIResponse).Unpack(packet.Session15.Payload) == nil
	}
	header, payload := packet.Session20.SessionHeader20, packet.Session20.SessionPayload
	if header.PayloadEncrypted {
		padded, err := crypto.DecryptAES(payload[16:], w.key[:16], payload[:16])
		if err != nil {
			return false
		}
		payload = padded[:len(padded)-1-int(padded[len(padded)-1])]
	}
	if header.PayloadType == types.PayloadTypeSOL {
		return new(types.SOLPayloadPacket).Unpack(payload) == nil
	}
	return header.PayloadType == types.PayloadTypeIPMI && new(types.IPMIResponse).Unpack(payload) == nil
}

func (w *wire) learn(answer []byte) (sound bool) {
	// Each answer's second byte is its status. Some BMCs send too little after a refusal for go-ipmi to read that.
	if w.status = types.RmcpStatusCode(answer[1]); w.status != types.RmcpStatusCodeNoErrors {
		return true
	}
	switch w.awaited {
	case types.PayloadTypeRmcpOpenSessionResponse:
		// go-ipmi would go on with whatever algorithms the answer names, even none.
		return w.opened.Unpack(answer) == nil &&
			types.CryptAlg(w.opened.CryptAlg) == types.CryptAlg_AES_CBC_128 && types.AuthAlg(w.opened.AuthAlg) != types.AuthAlg_None
	case types.PayloadTypeRAKPMessage2:
		return w.deriveKey(answer)
	}
	return true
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

// refusal is the status with which the BMC ended the handshake, or nil.
func (w *wire) refusal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.status == types.RmcpStatusCodeNoErrors {
		return nil
	}
	return types.NewRmcpStatusError(w.status)
}

func (w *wire) hasRepeated() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.repeated
}

// sessionID is the BMC's number for the session, or 0 if it opened none.
func (w *wire) sessionID() uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.opened.ManagedSystemSessionID
}
