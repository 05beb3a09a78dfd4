//go:build linux

package lab

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net/http"
	"time"

	"github.com/firesteel/firesteel/api"
	"github.com/firesteel/firesteel/internal/redfishsim"
)

// StartRedfish gives the chassis a BMC that is the project's Redfish simulator. It has one system, with the
// ID 1, and a self-signed certificate of its own. The firmware stays BIOS or UEFI whatever mode is asked for.
func (c *Chassis) StartRedfish(quirks ...redfishsim.Quirk) (url string, err error) {
	mac, err := api.ParseMAC(c.board.Ports[0].MAC)
	if err != nil {
		return "", err
	}
	system := redfishsim.System{MACs: []api.MAC{mac}, Host: redfishHost{c}, Mode: "Legacy"}
	if c.board.UEFI {
		system.Mode = "UEFI"
	}
	simulator := redfishsim.New(redfishsim.Config{Username: BMCUser, Password: BMCPassword, Systems: []redfishsim.System{system}, Quirks: quirks})
	certificate, err := selfSigned()
	if err != nil {
		return "", err
	}
	host, address, err := c.lab.newBMCHost()
	if err != nil {
		return "", err
	}
	listener, err := host.listen(address + ":443")
	if err != nil {
		return "", err
	}
	settings := simulator.TLSConfig()
	settings.Certificates = []tls.Certificate{certificate}
	// A client that refuses the certificate is no fault to log.
	server := &http.Server{Handler: simulator, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	c.lab.onClose(func() { server.Close() })
	go func() { _ = server.Serve(tls.NewListener(listener, settings)) }() // until the lab closes
	return "redfish://" + address, nil
}

type redfishHost struct{ *Chassis }

func (h redfishHost) PowerOn(boot redfishsim.Boot) { h.powerOn(boot.Target == "Hdd") }

// selfSigned is a certificate as a BMC has it from the factory: with an RSA key, and not for its address.
func selfSigned() (tls.Certificate, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "lab-bmc"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}
