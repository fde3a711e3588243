package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/rota-agents/rota/bus"
)

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	// The system's table of types may be wrong, and browsers run no module of a wrong type.
	kind := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}[path.Ext(name)]
	kind = cmp.Or(kind, "text/plain; charset=utf-8")
	data, err := files.ReadFile("assets/" + name)
	if err != nil {
		return bus.ErrNotFound.With("there is no asset %.80q", name)
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}
