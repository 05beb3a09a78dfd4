package api

// BackupFolder is a part of the data folder that a backup or a restore can do without, since it may be large.
type BackupFolder string

// The folders that can be left out.
const (
	BackupAssets BackupFolder = "assets"
	BackupOS     BackupFolder = "os"
)

// ClaimsOptions changes how claims are resumed after a restore.
type ClaimsOptions struct {
	DryRun  bool   `query:"dryRun" doc:"Say what pools would claim and release, without doing it."`
	Confirm bool   `query:"confirm" doc:"Needed where any machine is to be claimed or released."`
	Plan    string `query:"plan" doc:"The plan of a dry run. The command is refused if it would now do anything else."`
}
