package contract

import "time"

// Restore asks the global manager to take over a backup. The request has that, its events, and the hosts of all its models' files.
const Restore Action = "restore"

// A SavedState is what the global manager needs of a backup.
type SavedState struct {
	// State is in its stored form.
	State []byte
	// Taken is the backup's date, and Clock that moment on the cluster's clock.
	Taken time.Time
	Clock int64
}
