package rpc

import (
	"fmt"
	"testing"

	"google.golang.org/grpc"

	. "github.com/firesteel/firesteel/internal/testkit"
)

// verbatim keeps the .proto files out of a call, so that a slip in them cannot cancel itself out.
type verbatim struct{}

func (verbatim) Name() string                        { return "proto" }
func (verbatim) Marshal(message any) ([]byte, error) { return []byte(message.(string)), nil }
func (verbatim) Unmarshal(data []byte, message any) error {
	*message.(*string) = string(data)
	return nil
}

// field encodes text, bytes or a message that is shorter than 128 bytes.
func field(number byte, value string) string {
	return string([]byte{number<<3 | 2, byte(len(value))}) + value
}

func TestAllSixteenMethodsOnTheWire(t *testing.T) {
	s := newSite(t)
	entry := field(1, "os") + field(2, "new")
	group := field(1, field(1, "g")+field(2, "G")+field(3, "p")+field(4, entry)+field(5, `{"a":"<b>"}`))
	boot := field(1, "vmlinuz") + field(2, "z") + field(2, "a") + field(4, "y=1") + field(4, "b=2")
	profile := field(1, field(1, "p")+field(2, "P")+field(3, "i.ign")+field(4, "c.yaml")+field(5, boot)+field(6, "x"))
	type call struct{ path, request, response string }
	run := func(calls ...call) {
		for _, c := range calls {
			var response string
			Must(t, s.conn.Invoke(t.Context(), c.path, c.request, &response, grpc.ForceCodec(verbatim{})))
			Equal(t, c.path, fmt.Sprintf("%q", response), fmt.Sprintf("%q", c.response))
		}
	}
	run(
		call{"/rpcpb.Groups/GroupPut", group, ""},
		call{"/rpcpb.Groups/GroupGet", "\x0a\x01g", group},
		call{"/rpcpb.Groups/GroupList", "", group},
		call{"/rpcpb.Profiles/ProfilePut", profile, ""},
		call{"/rpcpb.Profiles/ProfileGet", "\x0a\x01p", profile},
		call{"/rpcpb.Profiles/ProfileList", "", profile},
		call{"/rpcpb.Ignition/IgnitionPut", "\x0a\x05i.ign\x12\x04\xff\x00\r\n", ""},
		call{"/rpcpb.Ignition/IgnitionGet", "\x0a\x05i.ign", "\x0a\x04\xff\x00\r\n"},
		call{"/rpcpb.Generic/GenericPut", "\x0a\x03d/x\x12\x02\xfe ", ""},
		call{"/rpcpb.Generic/GenericGet", "\x0a\x03d/x", "\x0a\x02\xfe "},
		call{"/rpcpb.Select/SelectGroup", field(1, entry), group},
		call{"/rpcpb.Select/SelectProfile", field(1, entry), profile},
	)
	// Two fields with swapped numbers would come back as they went, but land under the wrong keys.
	stored := files(t, s.data)
	Equal(t, "files", len(stored), 4)
	Equal(t, "group", compact(t, stored["groups/g.json"]), `{"id":"g","name":"G","profile":"p","selector":{"os":"new"},"metadata":{"a":"<b>"}}`)
	Equal(t, "profile", compact(t, stored["profiles/p.json"]),
		`{"id":"p","name":"P","ignition_id":"i.ign","cloud_id":"c.yaml","boot":{"kernel":"vmlinuz","initrd":["z","a"],"args":["y=1","b=2"]},"generic_id":"x"}`)
	Equal(t, "Ignition template", stored["ignition/i.ign"], "\xff\x00\r\n")
	Equal(t, "generic template", stored["generic/d/x"], "\xfe ")
	run(
		call{"/rpcpb.Groups/GroupDelete", "\x0a\x01g", ""},
		call{"/rpcpb.Profiles/ProfileDelete", "\x0a\x01p", ""},
		call{"/rpcpb.Ignition/IgnitionDelete", "\x0a\x05i.ign", ""},
		call{"/rpcpb.Generic/GenericDelete", "\x0a\x03d/x", ""},
		call{"/rpcpb.Groups/GroupList", "", ""},
		call{"/rpcpb.Profiles/ProfileList", "", ""},
	)
	Equal(t, "files left", len(files(t, s.data)), 0)
	// An old client's cmdline, field 3, is dropped.
	run(
		call{"/rpcpb.Profiles/ProfilePut", field(1, field(1, "p")+field(5, field(3, entry))), ""},
		call{"/rpcpb.Profiles/ProfileGet", "\x0a\x01p", "\x0a\x05\x0a\x01p\x2a\x00"},
	)
}
