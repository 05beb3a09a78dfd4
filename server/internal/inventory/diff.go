package inventory

import (
	"github.com/aymanbagabas/go-udiff"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/yamldoc"
)

// diff shows the edit as YAML. Of a Secret it shows only which keys change, and of a password only that it does.
func (e edit) diff() string {
	var before api.Resource
	if e.before != nil {
		before = e.before.Resource
	}
	after := e.after.Resource
	if secret, ok := after.(*api.Secret); ok {
		stored, _ := before.(*api.Secret)
		after = masked(secret, stored)
		if stored != nil {
			before = masked(stored, stored)
		}
	}
	if machine, ok := after.(*api.Machine); ok {
		stored := machineIn(e.before)
		after = withMaskedPassword(machine, stored)
		if stored != nil {
			before = withMaskedPassword(stored, stored)
		}
	}
	return udiff.Unified("stored", "applied", asYAML(before), asYAML(after))
}

func masked(secret, stored *api.Secret) *api.Secret {
	shown := &api.Secret{Meta: secret.Meta, Data: map[string]string{}}
	for key, value := range secret.Data {
		shown.Data[key] = "(hidden, new value)"
		if stored == nil {
			continue
		}
		if old, had := stored.Data[key]; had && old == value {
			shown.Data[key] = "(hidden)"
		}
	}
	return shown
}

func withMaskedPassword(machine, stored *api.Machine) *api.Machine {
	switch passwordOf(machine) {
	case "":
		return machine
	case passwordOf(stored):
		return WithPassword(machine, "(hidden)")
	}
	return WithPassword(machine, "(hidden, new value)")
}

func asYAML(resource api.Resource) string {
	if resource == nil {
		return ""
	}
	text, err := yamldoc.Marshal(resource)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
