package main

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firesteel/firesteel/server"
)

// serve-tls starts a second daemon, with a certificate of the CA in tls/, and makes its data folder the script's.
func serveTLS(ts *testscript.TestScript, _ bool, _ []string) {
	_, err := server.MakeMatchboxCertificates(ts.MkAbs("tls"), []string{"127.0.0.1"}, time.Hour)
	ts.Check(err)
	config := server.DefaultConfig()
	config.DataDir, config.Log = ts.MkAbs("secure"), slog.New(slog.DiscardHandler)
	config.DHCP, config.TFTP, config.HTTP, config.API = server.Off, server.Off, server.Off, "127.0.0.1:0"
	config.APICert, config.APIKey = ts.MkAbs("tls/server.crt"), ts.MkAbs("tls/server.key")
	ctx, cancel := context.WithCancel(context.Background())
	ts.Defer(cancel)
	daemon, err := server.Open(ctx, config)
	ts.Check(err)
	stopped := make(chan error)
	go func() { stopped <- daemon.Run(ctx) }()
	ts.Defer(func() {
		cancel()
		ts.Check(<-stopped)
	})
	block, _ := pem.Decode([]byte(ts.ReadFile("tls/server.crt")))
	pin := sha256.Sum256(block.Bytes)
	ts.Setenv("PIN", fmt.Sprintf("sha256:%x", pin))
	ts.Setenv("OPENSSL_PIN", "sha256 Fingerprint="+strings.ReplaceAll(fmt.Sprintf("% X", pin), " ", ":"))
	ts.Setenv("API", daemon.Addresses().API.String())
	ts.Setenv("TOKEN", ts.ReadFile("secure/"+server.TokenFile))
	ts.Setenv("FIRESTEEL_DATA_DIR", config.DataDir)
}
