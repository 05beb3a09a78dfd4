package rest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"go.yaml.in/yaml/v3"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/server/internal/control"
)

var verbs = []struct {
	verb    api.Verb
	policy  policy
	summary string
}{
	{api.VerbProvision, operator, "Install the profile, or restart into one that runs in RAM"},
	{api.VerbRelease, operator, "Take out of service, and wipe if asked"},
	{api.VerbCancel, operator, "End the work under way"},
	{api.VerbAccept, operator, "Make available what was discovered, was released or has failed"},
	{api.VerbAdopt, operator, "Mark as provisioned, without touching"},
	{api.VerbInspect, operator, "Restart into the agent, which reads the hardware"},
	{api.VerbTrust, admin, "Pin the certificate that the BMC shows"},
}

// CommandInput is what both routes of a verb take.
type CommandInput struct {
	api.CommandOptions
	Upload
	Gap string `query:"stagger" doc:"provision, release, inspect: the least time between two machines, as in 5s. The default is 1s."`
}

// choosesConfig reports whether the caller picks which Secrets and keys a machine gets.
func (i *CommandInput) choosesConfig() bool { return i.Profile != "" || i.Pool != "" }

type oneCommandInput struct {
	Named
	CommandInput
}

func (h *handlers) registerCommands() {
	targets := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Targets](), true, "")
	for _, each := range verbs {
		name := string(each.verb)
		register(h, each.policy, huma.Operation{
			Method: http.MethodPost, Path: prefix + "/machines/{name}/" + name, OperationID: name + "-machine", Summary: each.summary,
			Tags: []string{api.KindMachine.Plural()}, Errors: []int{http.StatusNotFound, http.StatusConflict},
		}, func(ctx context.Context, input *oneCommandInput) (*body[api.CommandResult], error) {
			if err := input.decode(&struct{}{}); err != nil {
				return nil, newProblem(http.StatusBadRequest, "this route takes no body; its options go in the query")
			}
			return h.command(ctx, each.verb, api.Targets{Machines: []string{input.Name}}, &input.CommandInput)
		})
		register(h, each.policy, huma.Operation{
			Method: http.MethodPost, Path: prefix + "/commands/" + name, OperationID: name + "-machines", Summary: each.summary + ", for many machines",
			Tags: []string{"commands"}, RequestBody: requestBody(targets), Errors: []int{http.StatusNotFound, http.StatusConflict},
		}, func(ctx context.Context, input *CommandInput) (*body[api.CommandResult], error) {
			var targets api.Targets
			if err := input.decode(&targets); err != nil {
				return nil, newProblem(http.StatusBadRequest, `want a body such as {"machines": ["node1"]} or {"selector": "rack=r1"}; options go in the query`)
			}
			return h.command(ctx, each.verb, targets, input)
		})
	}
}

// decode reads a body of JSON or YAML, which may be empty, and refuses a field that value lacks.
func (u *Upload) decode(value any) error {
	data, err := u.read()
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(value); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (h *handlers) command(ctx context.Context, verb api.Verb, targets api.Targets, input *CommandInput) (*body[api.CommandResult], error) {
	defer h.noteTargets(actOf(ctx), targets)
	actOf(ctx).Selector = targets.Selector
	if input.choosesConfig() {
		if err := demand(ctx, api.RoleAdmin, "naming a profile or a pool"); err != nil {
			return nil, err
		}
	}
	if input.Gap != "" {
		if err := input.Stagger.UnmarshalText([]byte(input.Gap)); err != nil {
			return nil, newProblem(http.StatusBadRequest, "stagger: "+err.Error())
		}
		input.Stagger = max(input.Stagger, 1) // 0 would be taken for the default
	}
	result, err := h.Control.Do(ctx, control.Command{Verb: verb, Targets: targets, CommandOptions: input.CommandOptions})
	return &body[api.CommandResult]{result}, err
}
