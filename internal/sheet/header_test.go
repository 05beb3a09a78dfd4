package sheet

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/firesteel/firesteel/internal/testkit"
)

func TestNoRowIsLostToTheChoiceOfHeader(t *testing.T) {
	const table = "name,mac\nx1,52:54:00:bb:00:01"
	for _, c := range []struct{ text, want string }{
		{"name,type,role\nnode1,server,compute\nnode3,server,login", "node1 node3"},
		{"name,type,role\nnode3,server,login\nnode1,server,compute", "node3 node1"},
		{"name,protected,notes\nnode2,yes,\nnode3,yes,new board; hostname; MAC", "node2 node3"},
		{"name,notes\nnode3,new board; hostname; MAC", "node3"},
		{"Server,,\nname,rack,row\nnode1,r1,2", "node1"},
		{"Server,,\nAs of May,,\nname,rack,row\nnode1,r1,2", "node1"},
		{"Server,,BMC,\nname,rack,user,password\nnode1,r1,,", "node1"},
		{"Server, rack 1;;\nname;rack;row\nnode1;r1;2", "node1"},
		{"# name,mac,profile\n# Site,Berlin\n" + table, "x1"},
		{"asset,name\n#12,node1\n# Last updated by Bob", "node1"},
		{"name,protected\nnode2,yes\nnode3,yes\n\n" + table, "node2 node3 5A: is a second header, below that in row 1"},
		{"name,rack\nnode2,r1\nmac,name\n52:54:00:bb:00:01,x1", "node2 3A: is a second header"},
		{"a1,yes\nname,protected\nnode2,yes", "1A: looks like a machine's row"},
		{"Rack 1\n,52:54:00:bb:00:02\n" + table, "2A: looks like a machine's row"},
		{"Rack 1\n,name,mac\n\n# none yet", "2B: there is no machine here"},
		{"x1,server,52:54:00:bb:00:01,192.0.2.9,root,Passw0rd!", "0: there is no header"},
		{"x1,server,192.0.2.9,root,Passw0rd!", "0: there is no header"},
		{"FQDN,Device\na,b", `1B: "Device" is name, and so is column A`},
	} {
		var read []string
		for row, fault := range Rows([]byte(c.text)) {
			if fault != nil {
				read = append(read, fmt.Sprintf("%d%s: %s", fault.Line, fault.Column, fault.Message))
			} else {
				read = append(read, row.Name())
			}
		}
		got := strings.Join(read, " ")
		if strings.Contains(c.want, ":") {
			got = got[:min(len(got), len(c.want))]
		}
		Equal(t, c.text, got, c.want)
	}
}
