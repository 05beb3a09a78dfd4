package ipmi

import (
	"errors"
	"slices"
	"strings"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/firesteel/firesteel/bmc/internal/fault"
)

// Connect flattens the errors of the handshake into text, so some can only be told apart by that.
func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func hasStatus(err error, codes ...types.RmcpStatusCode) bool {
	refusal, ok := errors.AsType[*types.RmcpStatusError](err)
	return ok && slices.Contains(codes, refusal.StatusCode())
}

func isFull(err error) bool {
	return hasStatus(err, types.RmcpStatusCodeNoResToCreateSess, types.RmcpStatusCodeNoResToCreateSessAtRole)
}

func lacksPrivilege(err error) bool {
	code, _ := completionCode(err)
	return code == types.CodeSetSessionPrivilegeLevelLevelNotAvailable || code == types.CodeSetSessionPrivilegeLevelExceedsLimit ||
		code == types.CodeInsufficientPrivilege || hasStatus(err, types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel)
}

func blamesSuite(err error) bool {
	return mentions(err, "Open Session failed") && !isFull(err) ||
		hasStatus(err, types.RmcpStatusCodeNoCipherSuiteMatch, types.RmcpStatusCodeInvalidAuthAlg,
			types.RmcpStatusCodeInvalidIntegrityAlg, types.RmcpStatusCodeInvalidConfidentAlg)
}

func (p *Provider) explainLogin(err error) error {
	_, answered := completionCode(err)
	refusal, refused := errors.AsType[*types.RmcpStatusError](err)
	switch {
	case mentions(err, client.ErrRAKPAuthentication.Error()),
		hasStatus(err, types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength, types.RmcpStatusCodeInvalidIntegrityCheckValue):
		return p.Login.Refused()
	case mentions(err, "anonymous login is not enabled"):
		return fault.Refused.Errorf("allows no login without a user name; set bmc.username")
	case isFull(err):
		return fault.Temporary.Errorf("has no free session; try again in a minute, or close other IPMI clients")
	case lacksPrivilege(err):
		return fault.Refused.Errorf("does not let this user control power; give bmc.username the Operator or Administrator role on its LAN channel")
	case answered:
		return p.explain("a login", err)
	case !refused:
		return fault.Unreachable(err, service)
	case !blamesSuite(err):
		return fault.Temporary.Errorf("broke off the login (%v); try again, and restart the BMC if this lasts", refusal)
	case p.CipherSuite != 0:
		return fault.Refused.Errorf("refuses cipher suite %d; leave out bmc.cipherSuite, or enable that suite on the BMC", p.CipherSuite)
	}
	return fault.Refused.Errorf("refuses both cipher suites that bmc.cipherSuite allows, 17 and 3; enable one on the BMC, or use redfish://")
}

func completionCode(err error) (code types.CompletionCode, answered bool) {
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		return refusal.CompletionCode(), true
	}
	return 0, false
}

// explain words the failure of a command. What is a noun, such as "a login".
func (p *Provider) explain(what string, err error) error {
	code, answered := completionCode(err)
	if !answered {
		return fault.Unreachable(err, service)
	}
	said := p.Login.Quote(err.Error())
	switch code {
	case types.CodeInsufficientPrivilege:
		return fault.Refused.Errorf("denies this user %s; give bmc.username a higher role on its LAN channel", what)
	case types.CodeNodeBusy, types.CodeProcessTimeout, types.CodeCannotProvideResponse, types.CodeCannotProvideResponseSDRRInUpdate,
		types.CodeCannotProvideResponseFirmwareUpdate, types.CodeCannotProvideResponseBMCInitialize, types.CodeDestinationUnavailable,
		types.CodeNotSupported /* in the present state */, types.CodeUnspecifiedError:
		return fault.Temporary.Errorf("cannot serve %s now (%s); try again, and restart the BMC if this lasts", what, said)
	}
	return fault.Refused.Errorf("refused %s (%s); check its settings, or use redfish://", what, said)
}
