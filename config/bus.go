package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

// Bus holds the address of the message bus and the credentials for it.
type Bus struct {
	// URL names an external NATS server, or several with commas between. Empty means the hub.
	URL string
	// Replicas is zero when unset.
	Replicas int
	User     string
	// Creds, NKey, CA, Cert and Key are absolute paths of files, or empty.
	Creds, NKey, CA, Cert, Key string
}

const busSecretAdvice = "secrets do not belong in this file: set ROTA_BUS_TOKEN, or bus.user and ROTA_BUS_PASSWORD"

func isBusSecret(key string) bool {
	return names.Fold(key) == "bus.token" || names.Fold(key) == "bus.password"
}

func asReplicas(n *node) (int, error) {
	count, err := asCount(n)
	if err == nil && count > 5 {
		return 0, n.errorf("NATS keeps at most 5 replicas")
	}
	return count, err
}

// asSecretFile parses the path of a file that holds a secret. It refuses the secret itself, which
// a later "no such file" error would print.
func asSecretFile(n *node) (string, error) {
	text, err := asText(n)
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "-----") || (len(text) == 58 && strings.HasPrefix(text, "SU") && text == strings.ToUpper(text)) {
		return "", n.errorf("this is the secret itself: put it in a file, and give that file's path")
	} else if err != nil {
		return "", err
	}
	return asLine(n)
}

func (b *Bus) makePathsAbsolute(root string) {
	for _, path := range []*string{&b.Creds, &b.NKey, &b.CA, &b.Cert, &b.Key} {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok {
			*path = filepath.Join(os.Getenv("HOME"), rest)
		}
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(root, *path)
		}
	}
}
