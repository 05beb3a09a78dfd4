package webui

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"

	"github.com/vincent-petithory/dataurl"
)

const maxShownFiles = 100

type ignitionContents struct{ Source, Compression string }

// ignitionFiles decodes the text files that a config holds, since nobody can read them as data URLs.
func ignitionFiles(ignition []byte) (files []config) {
	var parsed struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents ignitionContents
				Append   []ignitionContents
			}
		}
	}
	if json.Unmarshal(ignition, &parsed) != nil {
		return nil
	}
	add := func(title string, contents ignitionContents) {
		if len(files) == maxShownFiles {
			return
		}
		if text := contents.start(); len(text) > 0 && !bytes.Contains(text, []byte{0}) {
			file := config{Title: title}
			file.setText(text)
			files = append(files, file)
		}
	}
	for _, file := range parsed.Storage.Files {
		add("Ignition writes "+file.Path, file.Contents)
		for _, more := range file.Append {
			add("Ignition adds to "+file.Path, more)
		}
	}
	return files
}

// start returns at least as much as is shown, or nothing if the contents are fetched from elsewhere.
func (c ignitionContents) start() []byte {
	url, err := dataurl.DecodeString(c.Source)
	if err != nil {
		return nil
	}
	if c.Compression != "gzip" {
		return url.Data
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(url.Data))
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(unpacked, maxShownBytes+1)) // what could be read is worth showing
	return text
}
