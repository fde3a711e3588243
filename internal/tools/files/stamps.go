package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

// A stamp is the SHA-256 of a file, or one of these.
const (
	stampAbsent   = "absent"
	stampTooLarge = "too-large"
)

func stampOf(file *firewall.File) string {
	if file == nil {
		return stampAbsent
	}
	sum := sha256.Sum256([]byte(file.Data))
	return hex.EncodeToString(sum[:])
}

// checkStamp refuses a file that is not as the agent last saw it.
func checkStamp(ctx context.Context, stamps tool.Stamps, name string, file *firewall.File) error {
	seen, err := stamps.Stamp(ctx, name)
	if err == nil && seen != "" && seen != stampOf(file) {
		return &firewall.StaleError{Path: name}
	}
	return err
}

// noteAbsence records that the agent has learnt of a file's removal, and so may create it again.
func noteAbsence(ctx context.Context, stamps tool.Stamps, name string) error {
	if seen, err := stamps.Stamp(ctx, name); err != nil || seen == "" {
		return err
	}
	return stamps.SetStamp(ctx, name, stampAbsent)
}
