package grub

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/firesteel/firesteel/api"
	. "github.com/firesteel/firesteel/internal/testkit"
)

const server = "http://192.0.2.10:8080"

func linuxLine(kernel, args string) (string, error) {
	config, err := KernelConfig(api.Boot{Kernel: kernel, Args: strings.Fields(args)}, server, "")
	_, line, _ := strings.Cut(config, "if linux ")
	line, _, _ = strings.Cut(line, "; then\n")
	return line, err
}

func TestArgumentsAreQuotedOrRefused(t *testing.T) {
	for given, want := range map[string]string{
		`ds=nocloud;s=http://x/?a&b $c {d} #e *`: `'ds=nocloud;s=http://x/?a&b' '$c' '{d}' '#e' '*'`,
		`a="b c" "d=e f" g="" h="i=j"`:           `'a=b c' 'd=e f' 'g=' 'h=i=j'`,
		`initrd=x quiet`:                         `'quiet'`,
	} {
		line, err := linuxLine(server+"/assets/k", given)
		Must(t, err)
		Equal(t, given, line, `"${firesteel}"'/assets/k' `+want)
	}
	for given, want := range map[string]string{
		`a=it's`: "GRUB would change", `a=b\x20c`: "GRUB would change", `a=b"c d"`: "GRUB would change", `a="b`: "GRUB would change",
		`mac=${net0/mac}`: "a setting of iPXE's", strings.Repeat("x", 2020): "Linux reads only 2047",
	} {
		_, err := linuxLine(server+"/assets/k", given)
		Fails(t, err, want)
	}
}

func TestFilesOnOtherServers(t *testing.T) {
	for address, want := range map[string]string{
		"http://files.test:81/a%20b?c=d": `'(http,files.test:81)/a%20b?c=d'`, "tftp://192.0.2.9/it's": `'(tftp,192.0.2.9)/it'\''s'`,
		server + "0/k": `'(http,192.0.2.10:80800)/k'`,
	} {
		line, err := linuxLine(address, "")
		Must(t, err)
		Equal(t, address, line, want)
	}
	_, err := linuxLine("https://files.test/k", "")
	Fails(t, err, "no HTTPS")
	_, err = linuxLine("http://me:hidden@files.test/k", "")
	Fails(t, err, "no login")
	Lacks(t, err.Error(), "hidden")
}

// Between single quotes GRUB reads nothing, so an argument that stays within its pair can add no command.
func TestNoArgumentLeavesItsQuotes(t *testing.T) {
	Property(t, func(t *rapid.T) {
		given := rapid.StringOf(rapid.RuneFrom([]rune(`a= "'\;${}`))).Draw(t, "arguments")
		args, err := arguments(strings.Fields(given))
		if err != nil {
			return
		}
		for _, arg := range args {
			if inner := arg[1 : len(arg)-1]; arg != "'"+inner+"'" || strings.ContainsAny(inner, `'"\`) {
				t.Fatalf("%q became %s", given, arg)
			}
		}
		bare := strings.NewReplacer(" ", "", `"`, "", "'", "")
		if got := strings.Join(args, ""); bare.Replace(got) != bare.Replace(given) {
			t.Fatalf("%q became %s", given, got)
		}
	})
}
