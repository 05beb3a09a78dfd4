package api

// MatchboxChoice says which group of the Matchbox folder wins for a machine, and why the others lose.
type MatchboxChoice struct {
	Labels  map[string]string `json:"labels" doc:"Of the machine's last request for a script, or else only its MAC."`
	Group   string            `json:"group,omitempty" doc:"By its file's name. Empty if none matches."`
	Profile string            `json:"profile,omitempty"`
	Losers  []MatchboxLoser   `json:"losers,omitempty" doc:"The 20 that came nearest."`
	Groups  int               `json:"groups" doc:"How many the folder has."`
	Broken  []string          `json:"broken,omitempty" doc:"The files that are skipped, and why."`
}

// MatchboxLoser is a group that does not win.
type MatchboxLoser struct {
	Group  string `json:"group"`
	Reason string `json:"reason"`
}
