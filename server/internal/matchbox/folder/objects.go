package folder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Group picks a profile for the requests that its selector matches. Its fields are as they are stored.
type Group struct {
	ID       string            `json:"id,omitempty"`
	Name     string            `json:"name,omitempty"`
	Profile  string            `json:"profile,omitempty"`
	Selector map[string]string `json:"selector,omitempty"`
	Metadata json.RawMessage   `json:"metadata,omitempty"` // an object, or empty
}

// Profile names what a machine boots, and its templates.
type Profile struct {
	ID         string `json:"id,omitempty"`
	Name       string `json:"name,omitempty"`
	IgnitionID string `json:"ignition_id,omitempty"`
	CloudID    string `json:"cloud_id,omitempty"`
	Boot       *Boot  `json:"boot,omitempty"`
	GenericID  string `json:"generic_id,omitempty"`
}

// Boot is a kernel. None of it is a template.
type Boot struct {
	Kernel string   `json:"kernel,omitempty"`
	Initrd []string `json:"initrd,omitempty"`
	Args   []string `json:"args,omitempty"`
}

const extension = ".json"

// decode also reads what an editor on Windows saves, and names the line of a fault.
func decode[T Group | Profile](data []byte) (*T, error) {
	if len(data) > 0 && data[0] >= 0xef {
		data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is no text then fails as JSON
	}
	object := new(T)
	err := json.Unmarshal(data, object)
	line := func(offset int64) int { return 1 + bytes.Count(data[:max(0, offset-1)], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not JSON: %w", line(syntax.Offset), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := map[byte]string{'s': "text in quotes", '[': "a list of texts"}[wrong.Type.String()[0]]
		if wanted == "" {
			wanted = "an object"
		}
		return nil, fmt.Errorf("line %d: %s", line(wrong.Offset), strings.TrimSpace(wrong.Field+" must be "+wanted+", and is a JSON "+wrong.Value))
	}
	return object, err
}

func parseGroup(data []byte) (*Group, error) {
	group, err := decode[Group](data)
	if err != nil {
		return nil, err
	}
	group.Metadata, err = compactObject(group.Metadata)
	return group, err
}

func compactObject(metadata []byte) (json.RawMessage, error) {
	var compact bytes.Buffer
	switch err := json.Compact(&compact, metadata); {
	case len(metadata) == 0 || compact.String() == "null":
		return nil, nil
	case err != nil || compact.Bytes()[0] != '{' || json.Unmarshal(metadata, new(map[string]any)) != nil:
		return nil, errors.New("metadata must be a JSON object")
	}
	return compact.Bytes(), nil
}

// groupFile refuses a subfolder, where a group would never be matched.
func groupFile(id string) (string, error) {
	if id == "" || strings.Contains(id, "/") {
		return "", fmt.Errorf("%.200q is not the id of a group: that is a file's name in groups/, without .json", id)
	}
	return id + extension, nil
}

// Group returns the group in the file of that name, even if its MAC keeps it from matching.
func (f *Folder) Group(id string) (*Group, error) {
	name, err := groupFile(id)
	if err != nil {
		return nil, err
	}
	data, err := f.Read(groups, name)
	if err != nil {
		return nil, err
	}
	group, err := parseGroup(data)
	return group, describe(groups, name, err)
}

// PutGroup stores group as it is. It need not name a profile that exists.
func (f *Folder) PutGroup(group Group) error {
	name, err := groupFile(group.ID)
	if err != nil {
		return err
	}
	if group.Profile == "" {
		return describe(groups, name, errors.New("a group needs a profile"))
	}
	if group.Metadata, err = compactObject(group.Metadata); err != nil {
		return describe(groups, name, err)
	}
	return f.Write(groups, name, encode(group))
}

// DeleteGroup deletes a group, if there is one.
func (f *Folder) DeleteGroup(id string) error {
	name, err := groupFile(id)
	if err != nil {
		return err
	}
	return f.Delete(groups, name)
}

var errNoProfileID = errors.New("a profile needs an id")

// Profile returns the profile in the file of that name.
func (f *Folder) Profile(id string) (*Profile, error) {
	if id == "" {
		return nil, errNoProfileID
	}
	data, err := f.Read(profiles, id+extension)
	if err != nil {
		return nil, err
	}
	profile, err := decode[Profile](data)
	if err == nil && profile.ID == "" {
		err = errNoProfileID
	}
	if err != nil {
		return nil, describe(profiles, id+extension, err)
	}
	return profile, nil
}

// Profiles returns those that can be read, in the order of their files, and why the others cannot.
func (f *Folder) Profiles() (readable []*Profile, broken []error) {
	entries, err := os.ReadDir(filepath.Join(f.path, string(profiles)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		broken = append(broken, describe(profiles, "", err))
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok && !entry.IsDir() {
			if profile, err := f.Profile(id); err != nil {
				broken = append(broken, err)
			} else {
				readable = append(readable, profile)
			}
		}
	}
	return readable, broken
}

// PutProfile stores profile as it is. Its templates need not exist.
func (f *Folder) PutProfile(profile Profile) error {
	if profile.ID == "" {
		return errNoProfileID
	}
	return f.Write(profiles, profile.ID+extension, encode(profile))
}

// DeleteProfile deletes a profile, if there is one, whatever groups name it.
func (f *Folder) DeleteProfile(id string) error {
	if id == "" {
		return errNoProfileID
	}
	return f.Delete(profiles, id+extension)
}

func encode[T Group | Profile](object T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	_ = encoder.Encode(object) // it holds only text, and JSON that was checked
	return text.Bytes()
}
