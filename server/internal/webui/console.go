package webui

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"github.com/firesteel/firesteel/api"
)

func (v *visit) console() error {
	machine, err := get[*api.Machine](v, api.KindMachine)
	if err != nil {
		return err
	}
	return showMachine(v, machine, "console", struct{ Allowed bool }{v.mayOperate()})
}

// consoleSocket is the API's WebSocket, for a browser.
func (v *visit) consoleSocket() error {
	// The API would refuse another site too, but only after it has opened the serial port.
	if origin, err := url.Parse(v.r.Header.Get("Origin")); err != nil || origin.Host != v.r.Host {
		return refusal(http.StatusForbidden, "only this daemon's own page may open a console; a proxy must pass the Host header on")
	}
	request := v.r.Clone(v.ctx)
	request.URL = &url.URL{Path: "/api/v1/machines/" + v.r.PathValue("name") + "/console"}
	request.Header.Set("Accept", "application/json")
	reply := &upgradeOnly{ResponseWriter: v.w}
	v.API.ServeHTTP(reply, request)
	// A script cannot read why a WebSocket was refused, so it is told in a first message, which is text.
	var problem api.Problem
	if json.Unmarshal(reply.refusal, &problem) == nil {
		if socket, err := websocket.Accept(v.w, v.r, nil); err == nil {
			_ = socket.Write(v.ctx, websocket.MessageText, []byte(sentence(problem.Detail))) // the browser has gone
			socket.Close(websocket.StatusNormalClosure, "")
		}
	}
	return nil
}

// upgradeOnly lets a switch of protocols through, and holds any other reply back.
type upgradeOnly struct {
	http.ResponseWriter
	refusal []byte
}

func (u *upgradeOnly) Unwrap() http.ResponseWriter { return u.ResponseWriter }

func (u *upgradeOnly) WriteHeader(status int) {
	if status == http.StatusSwitchingProtocols {
		u.ResponseWriter.WriteHeader(status)
	}
}

func (u *upgradeOnly) Write(data []byte) (int, error) {
	u.refusal = append(u.refusal, data...)
	return len(data), nil
}
