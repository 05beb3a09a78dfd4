package api

// BackupFolder is a part of the data folder that a backup or a restore can do without, since it may be large.
type BackupFolder string

// The folders that can be left out.
const (
	BackupAssets BackupFolder = "assets"
	BackupOS     BackupFolder = "os"
)
