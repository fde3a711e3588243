package identity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// Each test gives its credentials explicitly, or has a PATH with only a stand-in for the cloud's program.
// A library or a program that had to search would end at a metadata server.

func newRequest(ctx context.Context, body string) *http.Request {
	return httptest.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1/anthropic/v1/messages", strings.NewReader(body))
}

func TestAWSSignsTheBodyForBedrock(t *testing.T) {
	keys := map[string]string{"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-secret", "AWS_SESSION_TOKEN": "dummy-session"}
	authorize := AWS("eu-west-1", func(name string) string { return keys[name] })
	form := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=dummy-id/\d{8}/eu-west-1/bedrock-mantle/aws4_request, .*Signature=[0-9a-f]{64}$`)
	synctest.Test(t, func(t *testing.T) {
		signatures := map[string]bool{}
		for _, body := range []string{"one", "two", "two"} {
			request := newRequest(t.Context(), body)
			err := authorize(request)
			left, _ := io.ReadAll(request.Body)
			signature := request.Header.Get("Authorization")
			if err != nil || string(left) != body || !form.MatchString(signature) || request.Header.Get("X-Amz-Security-Token") != "dummy-session" {
				t.Errorf("got %v, the body %q and %v", err, left, request.Header)
			}
			signatures[signature] = true
		}
		if len(signatures) != 2 {
			t.Errorf("two bodies have the signatures %v", signatures)
		}
	})
}

func TestGoogleRefreshesTheUsersLogin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"for-%s","expires_in":3600}`, r.FormValue("refresh_token"))
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "login.json")
	authorize := Google(func(string) string { return path })
	request := newRequest(t.Context(), "")
	if err := authorize(request); err == nil || !strings.Contains(err.Error(), "gcloud auth") {
		t.Errorf("without the file: got %v", err)
	}
	login := `{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"dummy","token_uri":"` + server.URL + `"}`
	if err := os.WriteFile(path, []byte(login), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := authorize(request); err != nil || request.Header.Get("Authorization") != "Bearer for-dummy" {
		t.Errorf("got %v and %v", err, request.Header)
	}
}

// installed returns an agent's variables, whose PATH has nothing but one program with this shell script.
func installed(t *testing.T, program, script string) func(string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{"PATH": dir, "AWS_PROFILE": "work"}
	return func(name string) string { return variables[name] }
}

func TestTheCloudsProgramsGiveTheLogin(t *testing.T) {
	aws := installed(t, "aws", `test "$PWD $*" = '/ configure export-credentials --format process' &&
		echo '{"Version":1,"AccessKeyId":"id-'$AWS_PROFILE'","SecretAccessKey":"s","SessionToken":"t","Expiration":"2099-01-01T00:00:00+00:00"}'`)
	request := newRequest(t.Context(), "")
	err := AWS("eu-west-1", aws)(request)
	if err != nil || !strings.Contains(request.Header.Get("Authorization"), "Credential=id-work/") || request.Header.Get("X-Amz-Security-Token") != "t" {
		t.Errorf("aws: got %v and %v", err, request.Header)
	}
	az := installed(t, "az", `test "$*" = 'account get-access-token --output json --resource models' &&
		echo '{"accessToken":"dummy","expiresOn":"2099-01-01 00:00:00.000000","expires_on":4070908800}'`)
	if err := Azure("models", az)(request); err != nil || request.Header.Get("Authorization") != "Bearer dummy" {
		t.Errorf("az: got %v and %v", err, request.Header)
	}
}

func TestAProgramWithoutALoginSaysHowToGetOne(t *testing.T) {
	tests := []struct{ script, want string }{
		{"echo dummy-secret; echo 'The session has expired' >&2; exit 1", "The session has expired"},
		{"echo dummy-secret", "no credentials"},
		{"echo {}", "no credentials"},
	}
	for _, test := range tests {
		for fix, authorize := range map[string]Authorizer{
			"aws sso login": AWS("eu-west-1", installed(t, "aws", test.script)),
			"az login":      Azure("models", installed(t, "az", test.script)),
		} {
			got := fmt.Sprint(authorize(newRequest(t.Context(), "")))
			if !strings.Contains(got, fix) || !strings.Contains(got, test.want) || strings.Contains(got, "dummy") {
				t.Errorf("%s: got %s", test.script, got)
			}
		}
	}
	err := Azure("models", installed(t, "other", ""))(newRequest(t.Context(), ""))
	if !strings.Contains(fmt.Sprint(err), "install the Azure CLI") {
		t.Errorf("without the program: got %v", err)
	}
}

func TestATokenIsRenewedInTimeAndOutlastsAFailedRenewal(t *testing.T) {
	steps := []struct {
		after, lasts time.Duration
		want         string
	}{
		{0, 5 * time.Minute, "Bearer 1"},
		{3 * time.Minute, time.Hour, "Bearer 1"},
		{90 * time.Second, time.Hour, "Bearer 2"},
		{20 * time.Minute, time.Hour, "Bearer 3"},
		{20 * time.Minute, 0, "Bearer 3"},
		{40 * time.Minute, 0, ""},
		{0, time.Hour, "Bearer 4"},
	}
	synctest.Test(t, func(t *testing.T) {
		issued := 0
		// A lifetime of zero stands for an issuer that cannot be reached.
		var lasts time.Duration
		authorize := bearer(&login[string]{fetch: func(context.Context) (credential[string], error) {
			if lasts == 0 {
				return credential[string]{}, errors.New("offline")
			}
			issued++
			return credential[string]{secret: fmt.Sprint(issued), expires: time.Now().Add(lasts)}, nil
		}})
		for i, step := range steps {
			time.Sleep(step.after)
			lasts = step.lasts
			request := newRequest(t.Context(), "")
			err := authorize(request)
			if got := request.Header.Get("Authorization"); got != step.want || (err != nil) != (got == "") {
				t.Errorf("step %d: got %q and %v", i, got, err)
			}
		}
	})
}

func TestACancelledRequestDoesNotWaitForItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan credential[string])
		defer close(never)
		authorize := bearer(&login[string]{fetch: func(context.Context) (credential[string], error) { return <-never, nil }})
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := authorize(newRequest(brief, "")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
