package redact_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/redact"
)

const gone = redact.Marker

// Keys are put together at run time, so that no scanner finds one in this file.
func random(alphabet string, n int) string {
	source := rand.New(rand.NewPCG(uint64(n), 7))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(out)
}

func mixed(n int) string {
	return random("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789", n)
}
func hex(n int) string { return random("0123456789abcdef", n) }

func pemLines(label string) []string {
	return []string{"-----BEGIN " + label + "-----", mixed(64), mixed(30) + "+/" + mixed(32), mixed(10) + "==", "-----END " + label + "-----"}
}

func keys() []string {
	return []string{
		"sk-ant-" + "api03-" + mixed(40) + "_-" + mixed(53),
		"sk-" + mixed(48), "sk-" + hex(32), "sk-proj-" + mixed(156), "sk-or-" + "v1-" + hex(64),
		"xai-" + mixed(80), "gsk_" + mixed(52),
		"AIza" + mixed(35), "ya29." + mixed(120), "GOCSPX-" + mixed(28),
		"ghp_" + mixed(36), "ghs_" + mixed(36), "github_pat_" + mixed(22) + "_" + mixed(59),
		"glpat-" + mixed(20), "glpat-" + mixed(27) + ".01." + mixed(9),
		"xoxb-" + "1234567890-1234567890-" + mixed(24), "xapp-" + "1-A012-345-" + hex(64),
		"AKIA" + strings.ToUpper(mixed(16)), "ASIA" + strings.ToUpper(mixed(16)),
		"sk_live_" + mixed(24), "rk_test_" + mixed(99), "whsec_" + mixed(32),
		"npm_" + mixed(36), "hf_" + mixed(34),
		"eyJ" + mixed(33) + ".eyJ" + mixed(70) + "." + mixed(20) + "-_" + mixed(21),
		strings.Join(pemLines("RSA PRIVATE KEY"), "\n"),
		strings.Join(pemLines("OPENSSH PRIVATE KEY"), "\r\n"),
		strings.Join(pemLines("PGP PRIVATE KEY BLOCK"), `\n`),
	}
}

// check also holds the promises that every text gets.
func check(t *testing.T, r *redact.Redactor, text, want string) {
	t.Helper()
	if got := r.String(text); got != want {
		t.Errorf("String(%q)\n got %q\nwant %q", text, got, want)
	}
	if again := r.String(want); again != want {
		t.Errorf("a second pass turns %q into %q", want, again)
	}
	if got := streamed(r, text, func() int { return 1 }); got != want {
		t.Errorf("streaming %q\n got %q\nwant %q", text, got, want)
	}
}

func streamed(r *redact.Redactor, text string, size func() int) string {
	var out strings.Builder
	stream := r.Stream()
	for text != "" {
		n := min(size(), len(text))
		out.WriteString(stream.Write(text[:n]))
		text = text[n:]
	}
	return out.String() + stream.Flush()
}

func TestKnownFormats(t *testing.T) {
	places := []string{"§", "use §.", `"§"`, "-§\n+§\n", `a\n§\n`, `k\u003d§`, "?key%3D§&x", "\x1b[1;31m§\x1b[0m", "é§é", "(§, §)"}
	for _, key := range keys() {
		for _, place := range places {
			check(t, nil, strings.ReplaceAll(place, "§", key), strings.ReplaceAll(place, "§", gone))
		}
	}
}

func TestSecretsKnownByTheirPlace(t *testing.T) {
	for _, place := range []string{
		"export OPENAI_API_KEY=§\n", `ANTHROPIC_API_KEY="§" make`, "  GEMINI_API_KEY: §", "MY_HF_TOKEN='§'",
		`{"XAI_API_KEY": "§"}`, `"{\"XAI_API_KEY\":\"§\"}"`, `os.environ["GROQ_API_KEY"] = "§"`,
		"aws_secret_access_key = §", "x-api-key: §",
		"Authorization: Bearer §\r\n", `{"authorization":["Basic §"]}`, "sent Bearer §.",
		"postgres://app:§@db:5432/x", "redis://:§@db", `https:\/\/me@example.com:§@example.com`,
	} {
		for _, secret := range []string{hex(32), mixed(40), hex(150), hex(8) + "-" + hex(12)} {
			check(t, nil, strings.ReplaceAll(place, "§", secret), strings.ReplaceAll(place, "§", gone))
		}
	}
	for _, password := range []string{"pw", "p@ss", "a#b?c:d", `a\u0026b`, "12345", "$3cret!"} {
		check(t, nil, "amqp://app:"+password+"@host/a@b", "amqp://app:"+gone+"@host/a@b")
	}
	check(t, nil, "GH_TOKEN=."+mixed(40), "GH_TOKEN="+gone)
	check(t, nil, "Bearer ="+mixed(40), "Bearer "+gone)
	check(t, nil, "OPENAI_API_KEY="+"plainwords go", "OPENAI_API_KEY="+gone+" go")
	check(t, nil, "https://ghp_"+mixed(36)+":x@example.com", "https://"+gone+":"+gone+"@example.com")
	check(t, nil, "https://hooks.slack.com/services/"+"T012/B345/"+mixed(24), "https://hooks.slack.com/services/"+gone)
}

func TestPrivateKeysAsTheyAreShown(t *testing.T) {
	lines := pemLines("PRIVATE KEY")
	check(t, nil, "+"+strings.Join(lines, "\n+")+"\n", "+"+gone+"\n")
	check(t, nil, strings.Join(lines, "\ncerts/id.pem:12:"), gone)
	check(t, nil, `key := "`+strings.Join(lines, "\\n\" +\n\t\"")+`"`, `key := "`+gone+`"`)
	check(t, nil, `["`+strings.Join(lines, `", "`)+`"]`, `["`+gone+`"]`)
	check(t, nil, lines[0]+"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+hex(32)+"\n\n"+strings.Join(lines[1:], "\n"), gone)
	check(t, nil, lines[0]+"\n"+mixed(16)+"\n"+lines[4], gone)
	check(t, nil, strings.Join(lines[:3], "\n")+"\n(output cut)", gone+"\n(output cut)")
	check(t, nil, `{"a":"`+lines[0]+`\n`+lines[1]+`","`+mixed(50)+`":1}`, `{"a":"`+gone+`","`+mixed(50)+`":1}`)
}

func ordinary() []string {
	pem := pemLines("EC PRIVATE KEY")
	return []string{
		"task-list-item", "risk-" + "assessment-of-the-2024-Budget", "sk-learn-compatible-estimators", "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
		"xai-grok-4-fast-reasoning-latest-preview", "npm_config_registry npm_package_version hf_hub_download", "keys start with sk-ant- or ghp_",
		"commit " + hex(40), "123e4567-e89b-12d3-a456-426614174000", "data:image/png;base64,AAAKIA" + strings.Repeat("A", 40),
		"API_KEY=$KEY", "OPENAI_API_KEY=$KEY", `OPENAI_API_KEY="${KEY}"`, "OPENAI_API_KEY=$(pass show openai)", "OPENAI_API_KEY=\nDEBUG_LEVEL=verbose1",
		`os.Getenv("OPENAI_API_KEY")`, `OPENAI_API_KEY = os.environ["OPENAI_API_KEY"]`, "OPENAI_API_KEY=settings.OPENAI_API_KEY,", "f(openai_api_key=openai_api_key)",
		`"ANTHROPIC_API_KEY="+testenv.Key`, `"ANTHROPIC_API_KEY=" + key`, "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}", "OPENAI_API_KEY: required",
		"OPENAI_API_KEY=your-api-key", "OPENAI_API_KEY=<key>", "OPENAI_API_KEY=sk-...", "OPENAI_API_KEY == expected_value", "HF_TOKEN=load_token()",
		`{"GH_TOKEN": 1234567890123}`, "GITHUB_TOKEN_FILE=/run/secrets/token", "api_key_env: OPENAI_API_KEY",
		"Authorization: Bearer TOKEN", "Authorization: Bearer $TOKEN", "Authorization: Bearer YOUR_API_KEY", `"Bearer " + token`, "the bearer authentication/authorization scheme",
		"http://localhost:8080/a@b", "http://localhost:8080?to=a@example.com", "ssh://git@example.com:22/x", "http://[::1]:80", "git@example.com:a/b.git",
		"postgres://%s:%s@%s", "postgres://app:${PASSWORD}@db", "postgres://app:$DB_PASSWORD@db", "https://user:<password>@host", "https://u:***@host",
		`if strings.HasPrefix(s, "` + pem[0] + `") { return ErrUnsupportedPrivateKeyFormat }`, pem[0] + "\n...\n" + pem[4],
		strings.Join(pemLines("CERTIFICATE"), "\n"), "\x00\xff\xfe", "",
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range ordinary() {
		check(t, redact.New("unrelated-value"), text, text)
	}
}

func TestGivenValues(t *testing.T) {
	const odd = "pa\"ss\\wo/rd<é😀\x01>"
	r := redact.New("", "short", "REDACTED", "first-value", "first-value-longer", " padded-value\n", "no-such-luck", odd)
	for text, want := range map[string]string{
		"a short text":                             "a short text",
		"xfirst-valuefirst-valuey":                 "x" + gone + gone + "y",
		"first-value-longer first-value-l":         gone + " " + gone + "-l",
		"padded-value":                             gone,
		`"a\no-such-luck" "b\\no-such-luck"`:       `"a` + gone + `" "b\\` + gone + `"`,
		odd:                                        gone,
		`pa\"ss\\wo/rd\u003cé😀\u0001\u003e`:        gone,
		`pa\"ss\\wo\/rd<é😀\u0001>`:                 gone,
		`pa\"ss\\wo/rd<\u00e9\ud83d\ude00\u0001>`:  gone,
		"first-value and " + "hf_" + mixed(34):     gone + " and " + gone,
		"https://first-value:" + "pw@example.com/": "https://" + gone + ":" + gone + "@example.com/",
	} {
		check(t, r, text, want)
	}
}

func TestPromisesHoldOnJumbledText(t *testing.T) {
	secrets := []string{"never-show-this", "00e9-quote\"slash\\x", "003c-hidden"}
	r := redact.New(secrets...)
	parts := append(append(keys(), ordinary()...), secrets...)
	parts = append(parts, pemLines("PRIVATE KEY")...)
	parts = append(parts, "ever-show-this", "-hidden", gone, "Bearer ", "Authorization: ", "GH_TOKEN=", "GH_TOKEN", "https://u:", "sk-", hex(12))
	glue := []string{"", "", " ", "\n", `"`, `\`, "<", "@", ":", "=", ".", "-", ","}
	source := rand.New(rand.NewPCG(1, 2))
	jumble := func() (text string) {
		for range 1 + source.IntN(4) {
			text += parts[source.IntN(len(parts))] + glue[source.IntN(len(glue))]
		}
		return text
	}
	for range 3000 {
		text := jumble()
		encoded, err := json.Marshal(map[string][]string{"a": {text, jumble()}, "b": {jumble()}})
		if err != nil {
			t.Fatal(err)
		}
		if got := r.String(string(encoded)); !json.Valid([]byte(got)) {
			t.Fatalf("%s\nbecame invalid JSON:\n%s", encoded, got)
		}
		for _, text := range []string{text, string(encoded)} {
			want := r.String(text)
			if again := r.String(want); again != want {
				t.Fatalf("%q\nonce  %q\ntwice %q", text, want, again)
			}
			if got := streamed(r, text, func() int { return source.IntN(12) }); got != want {
				t.Fatalf("%q\nwhole    %q\nstreamed %q", text, want, got)
			}
			if strings.Contains(want, secrets[0]) {
				t.Fatalf("%q kept a secret", want)
			}
		}
	}
}

func TestStreamHoldsBackLittle(t *testing.T) {
	stream := redact.New("never-show-this").Stream()
	for _, step := range [][2]string{
		{"A first line.\n", "A first line.\n"},
		{"I would never", "I would "},
		{" use sk-", "never use "},
		{mixed(48), ""},
		{", or ne", gone + ", or "},
	} {
		if got := stream.Write(step[0]); got != step[1] {
			t.Errorf("Write(%q) = %q, want %q", step[0], got, step[1])
		}
	}
	if got := stream.Flush() + stream.Write("ver-show-this!"); got != "never-show-this!" {
		t.Errorf("after Flush the stream remembers the last text: %q", got)
	}
}

func TestStreamPassesAVeryLongKey(t *testing.T) {
	if got := streamed(nil, "a sk-"+mixed(1<<20)+" b", func() int { return 3 }); got != "a "+gone+" b" {
		t.Errorf("got %.80q", got)
	}
}

func TestKeysAfterALongNearMiss(t *testing.T) {
	nearMiss := strings.Repeat("sk-", 100)
	check(t, nil, nearMiss+" sk-"+mixed(48), nearMiss+" "+gone)
	check(t, nil, nearMiss+mixed(48), gone)
	placeholder := "GH_TOKEN=your-" + strings.Repeat("a-", 50)
	check(t, nil, placeholder+"GH_TOKEN: "+hex(32), placeholder+"GH_TOKEN: "+gone)
}

func TestWriterRedactsLogs(t *testing.T) {
	const secret = "tab\there\x01\"x"
	var log bytes.Buffer
	w := redact.New(secret).Writer(&log)
	for _, handler := range []slog.Handler{slog.NewTextHandler(w, nil), slog.NewJSONHandler(w, nil)} {
		log.Reset()
		slog.New(handler).With("key", keys()[0]).Info("sent\n"+keys()[1], "err", errors.New(secret), "config", struct{ Key string }{secret})
		if n := strings.Count(log.String(), gone); n != 4 {
			t.Errorf("%d of 4 secrets removed: %s", n, &log)
		}
	}
	if n, err := w.Write([]byte(keys()[0])); n != len(keys()[0]) || err != nil {
		t.Errorf("Write = %d, %v", n, err)
	}
}

func BenchmarkString(b *testing.B) {
	r := redact.New(mixed(40), hex(32))
	for name, unit := range map[string]string{
		"prose":       "The task is to open a thread and ask for a short answer.\n\tif err := run(ctx, \"go test\"); err != nil {\n",
		"near misses": strings.Join(ordinary(), "\n"),
		"prefixes":    "sk-",
	} {
		text := strings.Repeat(unit, 16<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.String(text)
			}
		})
	}
}
