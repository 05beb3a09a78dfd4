package grub

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/firesteel/firesteel/api"
)

// Linux cuts a longer command line short without a word.
const maxCommandLine = 2047

// KernelConfig boots a kernel from its URL, and goes to the disk in the given way if that fails.
func KernelConfig(boot api.Boot, server string, way api.LocalBoot) (string, error) {
	args, err := arguments(boot.Args)
	if err != nil {
		return "", err
	}
	// GRUB adds the kernel's name.
	if length := len("BOOT_IMAGE= "+boot.Kernel) + len(strings.Join(boot.Args, " ")); length > maxCommandLine {
		return "", fmt.Errorf("the kernel's command line would be %d bytes long, and Linux reads only %d", length, maxCommandLine)
	}
	files := make([]string, 1+len(boot.Initrd))
	for i, address := range append([]string{boot.Kernel}, boot.Initrd...) {
		if files[i], err = fileAt(address, server); err != nil {
			return "", err
		}
	}
	start := "boot"
	if len(boot.Initrd) > 0 {
		start = "if initrd " + strings.Join(files[1:], " ") + "; then boot; fi"
	}
	return findServer(server) + "if linux " + strings.Join(append(files[:1], args...), " ") + "; then\n\t" + start + "\nfi\n" +
		"sleep 5\n" + LocalConfig(way), nil // long enough to read GRUB's error
}

// fileAt turns a URL into one word that names the file to GRUB.
func fileAt(address, server string) (string, error) {
	if err := refuseSetting(address); err != nil {
		return "", err
	}
	if path, ours := strings.CutPrefix(address, server+"/"); ours {
		return `"${firesteel}"` + quote("/"+path), nil
	}
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(parsed.Host, ",()"):
		return "", fmt.Errorf("GRUB can fetch only a plain URL, with no login, and not %.60q", hideLogin(address))
	case parsed.Scheme == "http":
		return quote("(http," + parsed.Host + ")" + parsed.RequestURI()), nil
	case parsed.Scheme == "tftp":
		return quote("(tftp," + parsed.Host + ")" + parsed.Path), nil
	}
	return "", fmt.Errorf("GRUB has no HTTPS for %.100q; put the file in assets/", address)
}

var login = regexp.MustCompile(`//.*@`)

func hideLogin(address string) string { return login.ReplaceAllString(address, "//") }

func refuseSetting(text string) error {
	if strings.Contains(text, "${") {
		return fmt.Errorf("%.60q reads a setting of iPXE's, which GRUB does not have", hideLogin(text))
	}
	return nil
}

// Linux takes the quotes off name="a b" and off "name=a b" alike.
var quotedArgument = regexp.MustCompile(`^(?:([^"= ]*=)"([^"]*)"|"([^"]*)")$`)

// arguments quotes the words of a kernel's command line. GRUB puts a backslash, which Linux keeps, before each
// quote and backslash in an argument, and itself quotes an argument that has a space.
func arguments(words []string) (args []string, err error) {
	for len(words) > 0 {
		given := words[0]
		for words = words[1:]; strings.Count(given, `"`)%2 == 1 && len(words) > 0; words = words[1:] {
			given += " " + words[0]
		}
		if err := refuseSetting(given); err != nil {
			return nil, err
		}
		switch arg := quotedArgument.ReplaceAllString(given, "$1$2$3"); {
		case strings.ContainsAny(arg, `"'\`):
			return nil, fmt.Errorf("GRUB would change %.60q: it passes on no backslash or single quote, and double quotes only around a whole value", given)
		case arg != "" && !strings.HasPrefix(arg, "initrd="): // that is for iPXE; the kernel would look for it on a disk
			args = append(args, quote(arg))
		}
	}
	return args, nil
}
