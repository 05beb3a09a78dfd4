package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/bmc"
	"github.com/firesteel/firesteel/server/internal/access"
	"github.com/firesteel/firesteel/server/internal/driver"
	"github.com/firesteel/firesteel/server/internal/inventory"
	"github.com/firesteel/firesteel/server/internal/lifecycle"
	"github.com/firesteel/firesteel/server/internal/synced"
)

type powerInput struct {
	Named
	Confirmable
	Change api.PowerChange `path:"change" enum:"on,off,soft,cycle"`
}

type consoleInput struct {
	Named
	Upgrade string `header:"Upgrade" doc:"websocket"`
}

func (h *handlers) registerPower() {
	operation := func(method, path, id, summary string) huma.Operation {
		return huma.Operation{
			Method: method, Path: prefix + "/machines/{name}/" + path, OperationID: id, Summary: summary, Tags: []string{api.KindMachine.Plural()},
			Errors: []int{http.StatusNotFound, http.StatusConflict, http.StatusBadGateway},
		}
	}
	register(h, viewer, operation(http.MethodGet, "power", "get-power", "Ask a machine's BMC whether it is on"),
		func(ctx context.Context, input *Named) (*body[api.Power], error) {
			return h.power(input.Name, func(machine *api.Machine) (api.PowerState, error) { return h.Driver.Power(ctx, machine) })
		})
	register(h, operator, operation(http.MethodPost, "power/{change}", "set-power", "Change a machine's power, and wait until that is seen"),
		func(ctx context.Context, input *powerInput) (*body[api.Power], error) {
			// A client that leaves in the middle of a cycle must not leave the machine off.
			ctx, cancel := h.untilStopping(context.WithoutCancel(ctx))
			defer cancel()
			return h.power(input.Name, func(machine *api.Machine) (api.PowerState, error) {
				return h.SetPower(ctx, machine, input.Change)
			})
		})
	console := operation(http.MethodGet, "console", "open-console", "Open a WebSocket to a machine's serial port, with binary messages both ways")
	console.Responses = map[string]*huma.Response{"101": {Description: "Switching Protocols"}}
	register(h, operator, console, h.console)
}

func (h *handlers) untilStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		select {
		case <-h.Stopping:
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (h *handlers) storedMachine(name string) (*api.Machine, error) {
	view := h.Inventory.View()
	if machine := view.FindMachine(name); machine != nil {
		return machine, nil
	}
	if h.Discovered.Find(name) != nil {
		return nil, newProblem(http.StatusConflict, "this machine is only discovered; accept it first")
	}
	return nil, newProblem(http.StatusNotFound, view.NotFound(api.KindMachine, name))
}

func (h *handlers) power(name string, call func(*api.Machine) (api.PowerState, error)) (*body[api.Power], error) {
	machine, err := h.storedMachine(name)
	if err != nil {
		return nil, err
	}
	state, err := call(machine)
	if err != nil {
		return nil, BMCProblem(machine, err)
	}
	return &body[api.Power]{api.Power{Machine: machine.Name, State: state}}, nil
}

// BMCProblem is the refusal for an error of the driver's.
func BMCProblem(machine *api.Machine, err error) *api.Problem {
	if worded, ok := errors.AsType[*api.Problem](err); ok {
		return worded
	}
	status := http.StatusBadGateway
	if errors.Is(err, lifecycle.ErrProtected) || errors.Is(err, driver.ErrNoBMC) || errors.Is(err, bmc.ErrUnsupported) {
		status = http.StatusConflict
	} else if synced.IsOutage(err) {
		status = http.StatusServiceUnavailable
	}
	return inventory.Refuse(status, fmt.Sprintf("machine %q: %v", machine.Name, err))
}

func (h *handlers) console(ctx context.Context, input *consoleInput) (*huma.StreamResponse, error) {
	machine, err := h.storedMachine(input.Name)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(input.Upgrade, "websocket") {
		return nil, newProblem(http.StatusUpgradeRequired, "this route is a WebSocket; `firesteel console` opens it")
	}
	ctx, cancel := h.untilStopping(ctx)
	port, err := h.Driver.Console(ctx, machine)
	if err != nil {
		cancel()
		return nil, BMCProblem(machine, err)
	}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		defer cancel()
		defer port.Close()
		request, writer := humachi.Unwrap(stream)
		if socket, err := websocket.Accept(writer, request, nil); err == nil {
			h.Log.Info("opened a console", "machine", machine.Name)
			relay(ctx, socket, port)
		}
	}}, nil
}

// relay copies both ways until either side ends, and then tells the client why.
func relay(ctx context.Context, socket *websocket.Conn, port io.ReadWriteCloser) {
	const longestReason = 120 // of a close frame
	// The socket outlasts ctx by a moment, to carry the reason.
	linger, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(time.Second, hangUp)
		port.Close()
	})()
	client := websocket.NetConn(linger, socket, websocket.MessageBinary)
	go func() {
		_, _ = io.Copy(port, client) // the other direction reports a fault of the port
		port.Close()
	}()
	reason := "the BMC ended the console"
	_, err := io.Copy(client, port)
	if ended := context.Cause(ctx); errors.Is(ended, access.ErrEnded) {
		reason, _, _ = strings.Cut(ended.Error(), ";") // the rest would not fit
	} else if ended != nil {
		reason = "the daemon is shutting down"
	} else if err != nil {
		reason = strings.ToValidUTF8(err.Error()[:min(len(err.Error()), longestReason)], "")
	}
	socket.Close(websocket.StatusInternalError, reason)
}
