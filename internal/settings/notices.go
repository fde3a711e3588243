package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WarnFirstTime is [Project.Warn], unless any rota with this home has given this message before.
func (p *Project) WarnFirstTime(message string) {
	dir := filepath.Join(string(p.Home), "noticed")
	sum := sha256.Sum256([]byte(message))
	// Where the mark cannot be made, the message comes once in each process.
	_ = os.MkdirAll(dir, 0o700)
	mark, err := os.OpenFile(filepath.Join(dir, hex.EncodeToString(sum[:16])), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return
	}
	if err == nil {
		mark.Close()
	}
	p.WarnOnce(message)
}
