package identity

import (
	"context"
	"time"
)

// Azure uses the login of the program az, to get Microsoft Entra ID's tokens for a resource.
func Azure(resource string, getenv func(string) string) Authorizer {
	fetch := func(ctx context.Context) (credential[string], error) {
		var answer struct {
			Token string `json:"accessToken"`
			// Expires is in seconds since 1970. An old az leaves it out, and is then asked for each request.
			Expires int64 `json:"expires_on"`
		}
		err := ask(ctx, getenv, &answer, "az", "account", "get-access-token", "--output", "json", "--resource", resource)
		if err == nil && answer.Token == "" {
			err = unreadable("az")
		}
		return credential[string]{secret: answer.Token, expires: time.Unix(answer.Expires, 0)}, err
	}
	return bearer(&login[string]{fix: "install the Azure CLI and run `az login`, or export the resource's API key", fetch: fetch})
}
