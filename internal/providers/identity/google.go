package identity

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/rota-agents/rota/internal/base/bounded"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

// Google uses the file of credentials that getenv names, or else the Application Default Credentials.
func Google(getenv func(string) string) Authorizer {
	fetch := func(ctx context.Context) (credential[string], error) {
		ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: fetchTimeout})
		found, err := findGoogle(ctx, getenv)
		if err != nil {
			return credential[string]{}, err
		}
		token, err := found.TokenSource.Token()
		if err != nil {
			return credential[string]{}, err
		}
		return credential[string]{secret: token.AccessToken, expires: token.Expiry}, nil
	}
	return bearer(&login[string]{fix: "run `gcloud auth application-default login`, or check GOOGLE_APPLICATION_CREDENTIALS", fetch: fetch})
}

// findGoogle looks at getenv itself, because the library sees only this process's variables, and not an agent's own.
func findGoogle(ctx context.Context, getenv func(string) string) (*google.Credentials, error) {
	path := getenv("GOOGLE_APPLICATION_CREDENTIALS")
	if path == "" {
		return google.FindDefaultCredentials(ctx, googleScope)
	}
	data, err := bounded.ReadFile(path, bounded.Small)
	if err != nil {
		return nil, err
	}
	var file struct{ Type google.CredentialsType }
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	found, err := google.CredentialsFromJSONWithType(ctx, data, file.Type, googleScope)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}
