package api

// Build says which firesteel a program is.
type Build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform" doc:"Such as linux/amd64."`
}
