package ipmi

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/bmc/internal/fault"
	"github.com/firesteel/firesteel/bmc/internal/provider"
)

const (
	serialInstance = 1
	// Some BMCs end a session after 30 s without a command, however busy its console is.
	keepAlive = 7 * time.Second
)

// ActivateSerial claims serial over LAN for this session.
func (p *Provider) ActivateSerial(ctx context.Context) error {
	_, err := p.client.ActivatePayload(ctx, &transport.ActivatePayloadRequest{
		PayloadType: types.PayloadTypeSOL, PayloadInstance: serialInstance, EnableEncryption: true, EnableAuthentication: true,
	})
	if err == nil {
		return nil
	}
	switch code, _ := completionCode(err); code {
	case types.CodeActivatePayloadAlreadyActive, types.CodeActivatePayloadActivationLimitReached:
		return fault.Occupied.Errorf("has its console open in another program; close that, wait a minute if it died, or run `ipmitool sol deactivate`")
	case types.CodeActivatePayloadTypeDisabled:
		return fault.Refused.Errorf("has serial over LAN disabled; enable it in the BMC's settings, for this user too")
	}
	return p.explain("the console", err)
}

// StreamSerial joins the console to in and out, until that fails or ctx ends.
func (p *Provider) StreamSerial(ctx context.Context, in io.Reader, out io.Writer) error {
	var pinging sync.WaitGroup
	defer pinging.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pinging.Go(func() {
		for provider.Pause(ctx, keepAlive) {
			_, _ = p.client.GetCurrentSessionInfo(ctx) // the stream itself notices a dead session
		}
	})
	return p.client.SOLStream(ctx, in, out, nil)
}

// DeactivateSerial frees serial over LAN for others.
func (p *Provider) DeactivateSerial(ctx context.Context) error {
	_, err := p.client.DeactivatePayload(ctx, &transport.DeactivatePayloadRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: serialInstance})
	return err
}
