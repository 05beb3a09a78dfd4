package ipmi

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/bougou/go-ipmi/pkg/types"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func datagram(kind types.PayloadType, payload string) []byte {
	header := append([]byte{6, 0, 0xff, 7, 6, byte(kind)}, make([]byte, 8)...)
	return append(binary.LittleEndian.AppendUint16(header, uint16(len(payload))), payload...)
}

// The datagrams are a BMC's three answers in a handshake, and one after it.
func FuzzOnlyWhatFitsTheHandshakeIsAdmitted(f *testing.F) {
	const encrypted, id = 0x80, "\x00\x00\x00\x00\x01\x00\x00\x00"
	for _, last := range [][]byte{
		datagram(types.PayloadTypeIPMI, "\x81\x1c\x63\x20\x04\x01\x00\xdb"),
		datagram(types.PayloadTypeSOL, "\x01\x00\x00\x00login:"),
		datagram(types.PayloadTypeIPMI|encrypted, strings.Repeat("x", 32)),
	} {
		f.Add(datagram(types.PayloadTypeRmcpOpenSessionResponse,
			id+"\x02\x00\x00\x00\x00\x00\x00\x08\x01\x00\x00\x00\x01\x00\x00\x08\x01\x00\x00\x00\x02\x00\x00\x08\x01\x00\x00\x00"),
			datagram(types.PayloadTypeRAKPMessage2, id+strings.Repeat("r", 52)),
			datagram(types.PayloadTypeRAKPMessage4, id+strings.Repeat("c", 12)), last)
	}
	f.Fuzz(func(t *testing.T, opened, challenged, proved, last []byte) {
		w := &wire{password: "password"}
		handshake := []types.PayloadType{types.PayloadTypeRmcpOpenSessionResponse, types.PayloadTypeRAKPMessage2, types.PayloadTypeRAKPMessage4}
		for i, answer := range [][]byte{opened, challenged, proved} {
			if w.awaited = handshake[i]; !w.admits(answer) {
				return
			}
			var packet types.Rmcp
			Must(t, packet.Unpack(answer))
			Equal(t, "the kind of answer", packet.Session20.SessionHeader20.PayloadType, w.awaited)
			if w.refusal() != nil {
				return
			}
		}
		Equal(t, "the cipher", types.CryptAlg(w.opened.CryptAlg), types.CryptAlg_AES_CBC_128)
		Equal(t, "there is a key", len(w.key) >= 16, true)
		if w.awaited = types.PayloadTypeIPMI; w.admits(last) {
			Must(t, new(types.Rmcp).Unpack(last))
		}
	})
}
