package firstboot

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// MIMEArchive joins texts for cloud-init. As text/plain, each is told by its first line. A text that is MIME
// itself is nested as it is.
func MIMEArchive(texts ...string) string { return archive(texts, nil) }

// Extend joins own, which may be empty, with texts that add to its lists and maps, and leave its other values.
func Extend(own string, more ...string) string {
	if own == "" {
		return archive(nil, more)
	}
	return archive([]string{own}, more)
}

func archive(texts, extensions []string) string {
	all := slices.Concat(texts, extensions)
	boundary := fmt.Sprintf("=%.16x", sha256.Sum256([]byte(strings.Join(all, ""))))
	var archive strings.Builder
	fmt.Fprintf(&archive, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n", boundary)
	for i, part := range all {
		if !strings.HasPrefix(part, "Content-Type:") && !strings.HasPrefix(part, "MIME-Version:") {
			headers := "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: base64\n"
			if i >= len(texts) {
				headers += "Merge-Type: dict(no_replace,recurse_list)+list(append)\n"
			}
			part = headers + "\n" + base64.StdEncoding.EncodeToString([]byte(part))
		}
		fmt.Fprintf(&archive, "\n--%s\n%s", boundary, part)
	}
	fmt.Fprintf(&archive, "\n--%s--\n", boundary)
	return archive.String()
}

// looksLikeMIME is cloud-init's own test. It reads such a text as a mail, which mangles all that is not ASCII.
func looksLikeMIME(config string) bool {
	return strings.Contains(strings.ToLower(config[:min(len(config), 4096)]), "mime-version:")
}
