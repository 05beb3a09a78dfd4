// Package ipmi speaks IPMI 2.0 over LAN, through go-ipmi.
package ipmi

import (
	"context"
	"errors"
	"time"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/command/app"
	"github.com/bougou/go-ipmi/pkg/rmcpplus"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/login"
	"github.com/firesteel/firesteel/bmc/internal/provider"
	"github.com/firesteel/firesteel/internal/bmcurl"
)

const (
	service     = "IPMI over LAN"
	maxUsername = 16
	maxPassword = 20
	dialTime    = 5 * time.Second
)

// Provider is one session with a BMC.
type Provider struct {
	URL         bmcurl.URL
	Login       login.Login
	CipherSuite int // 0 to try 17, then 3
	Dial        provider.Dial

	client *client.Client
	wire   *wire
}

// Name implements provider.Provider.
func (*Provider) Name() string { return "ipmi" }

// Open logs in.
func (p *Provider) Open(ctx context.Context) error {
	switch {
	case len(p.Login.Username) > maxUsername:
		return fault.Refused.Errorf("cannot take bmc.username: IPMI 2.0 carries at most %d bytes; use a shorter one", maxUsername)
	case len(p.Login.Password) > maxPassword:
		return fault.Refused.Errorf("cannot take bmc.password: IPMI 2.0 carries at most %d bytes; use a shorter one, or redfish://", maxPassword)
	}
	// What a BMC advertises is no guide: some list 17 and refuse it.
	suites := []types.CipherSuiteID{17, 3}
	if p.CipherSuite != 0 {
		suites = []types.CipherSuiteID{types.CipherSuiteID(p.CipherSuite)}
	}
	var err error
	for _, suite := range suites {
		err = p.connect(ctx, suite, types.PrivilegeLevelAdministrator)
		if lacksPrivilege(err) {
			err = p.connect(ctx, suite, types.PrivilegeLevelOperator)
		}
		if !blamesSuite(err) {
			break
		}
	}
	if err != nil {
		return p.explainLogin(err)
	}
	p.Login.Accepted()
	return nil
}

func (p *Provider) connect(ctx context.Context, suite types.CipherSuiteID, level types.PrivilegeLevel) error {
	err := p.handshake(ctx, suite, level, false)
	if _, refused := errors.AsType[*types.RmcpStatusError](err); refused && p.wire.hasRepeated() {
		return p.handshake(ctx, suite, level, true)
	}
	return err
}

func (p *Provider) handshake(ctx context.Context, suite types.CipherSuiteID, level types.PrivilegeLevel, patient bool) error {
	c, err := client.NewClient(p.URL.Host, int(p.URL.Port), p.Login.Username, p.Login.Password)
	if err != nil {
		return err
	}
	dialing, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	conn, err := p.Dial(dialing, "udp", p.URL.Address())
	if err != nil {
		return err
	}
	p.wire = &wire{Conn: conn, password: p.Login.Password, patient: patient}
	p.client = c.WithUDPProxy(p.wire).WithCipherSuiteID(suite).WithMaxPrivilegeLevel(level)
	if err := p.client.Connect(ctx); err != nil {
		p.abandon(ctx, err)
		return errors.Join(p.wire.refusal(), err)
	}
	return nil
}

// abandon frees the slot of a login that failed half-way: a BMC has few. It waits for no answer.
func (p *Provider) abandon(ctx context.Context, cause error) {
	defer p.wire.Close()
	id := p.wire.sessionID()
	if id == 0 {
		return
	}
	var farewell types.Request = &rmcpplus.RAKPMessage3{RmcpStatusCode: types.RmcpStatusCodeInvalidIntegrityCheckValue, ManagedSystemSessionID: id}
	if mentions(cause, "SetSessionPrivilegeLevel") {
		farewell = &app.CloseSessionRequest{SessionID: id}
	}
	if packet, err := p.client.BuildRmcpRequest(ctx, farewell); err == nil {
		_, _ = p.wire.Write(packet.Pack()) // if this is lost, the slot times out
	}
}

// Close logs out.
func (p *Provider) Close(ctx context.Context) error {
	_, err := p.client.CloseSession(ctx, &app.CloseSessionRequest{SessionID: p.wire.sessionID()})
	// If go-ipmi closed the socket itself it would set it to nil under its own keep-alive.
	// So its Close, which now fails, is left only to stop that.
	p.wire.Close()
	_ = p.client.Close(ctx)
	return err
}
