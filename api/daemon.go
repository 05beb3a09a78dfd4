package api

import "time"

// Daemon is one of those that serve a site.
type Daemon struct {
	Host    string    `json:"host" doc:"The name of its host."`
	Leader  bool      `json:"leader" doc:"It drives BMCs, attempts, rollouts and leases."`
	BootURL string    `json:"bootURL,omitempty" doc:"Where it is likely to be found by machines. Absent with --http off."`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
}
