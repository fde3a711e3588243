package deploy_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// serve starts a server with these lines in its configuration, and returns its host and port.
func serve(t *testing.T, config string) string {
	config = fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", t.TempDir(), config)
	options := must(server.ProcessConfigFile(writeFile(t, "nats.conf", []byte(config))))
	options.NoSigs, options.AuthTimeout, options.TLSTimeout = true, 60, 60
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	return s.Addr().String()
}

// certificate is for loopback, and is its own authority.
func certificate(t *testing.T) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = "test"
	return writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})),
		writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
}

// operator returns a server's configuration, and the credentials of a user whom it does and does not know.
func operator() (config string, creds, forged []byte) {
	operatorKey, system, team := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	account := jwt.NewAccountClaims(must(team.PublicKey()))
	account.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1}
	config = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %q, %s: %q}",
		must(jwt.NewOperatorClaims(must(operatorKey.PublicKey())).Encode(operatorKey)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operatorKey)),
		account.Subject, must(account.Encode(operatorKey)))
	issue := func(by nkeys.KeyPair) []byte {
		user := must(nkeys.CreateUser())
		return must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(by)), must(user.Seed())))
	}
	return config, issue(team), issue(must(nkeys.CreateAccount()))
}

func TestEachWayInWorksAndNoOtherDoes(t *testing.T) {
	t.Parallel()
	user, stranger := must(nkeys.CreateUser()), must(nkeys.CreateUser())
	operatorConfig, creds, forged := operator()
	cert, key := certificate(t)
	otherCert, otherKey := certificate(t)
	for name, way := range map[string]struct{ config, right, wrong string }{
		"token":    {`authorization {token: "right-secret"}`, "ROTA_BUS_TOKEN=right-secret\r\n", "ROTA_BUS_TOKEN=wrong-secret"},
		"password": {`authorization {user: u, password: "right-secret"}`, "ROTA_BUS_USER=u ROTA_BUS_PASSWORD=right-secret", "ROTA_BUS_USER=u ROTA_BUS_PASSWORD=wrong-secret"},
		"nkey": {
			fmt.Sprintf("authorization {users: [{nkey: %s}]}", must(user.PublicKey())),
			"ROTA_BUS_NKEY=" + writeFile(t, "user.nk", append(must(user.Seed()), "\r\n"...)), "ROTA_BUS_NKEY=" + writeFile(t, "user.nk", must(stranger.Seed())),
		},
		"creds": {
			operatorConfig,
			"ROTA_BUS_CREDS=" + writeFile(t, "user.creds", []byte(strings.ReplaceAll(string(creds), "\n", "\r\n"))), "ROTA_BUS_CREDS=" + writeFile(t, "user.creds", forged),
		},
		"server certificate": {fmt.Sprintf("tls {cert_file: %q, key_file: %q}", cert, key), "ROTA_BUS_CA=" + cert, "ROTA_BUS_CA=" + otherCert},
		"client certificate": {
			fmt.Sprintf("tls {cert_file: %[1]q, key_file: %q, ca_file: %[1]q, verify: true}", cert, key),
			fmt.Sprintf("ROTA_BUS_CA=%s ROTA_BUS_CERT=%[1]s ROTA_BUS_KEY=%s", cert, key), fmt.Sprintf("ROTA_BUS_CA=%s ROTA_BUS_CERT=%s ROTA_BUS_KEY=%s", cert, otherCert, otherKey),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, "shop", "", "ROTA_BUS_URL="+serve(t, way.config))
			member := m.with(strings.Split(way.right, " ")...)
			member.exits(0, "keeper", "save", "plan", "the team's plan")
			for _, outsider := range []*machine{m, m.with(strings.Split(way.wrong, " ")...)} {
				if said := outsider.exits(1, "keeper", "save", "plan", "spoilt"); !strings.Contains(said, "cannot connect to the bus") || strings.Contains(said, "-secret") {
					t.Error(said)
				}
			}
			member.says(0, "the team's plan", "keeper", "view", "plan")
		})
	}
}

func TestMistakesInTheWayInAreNamed(t *testing.T) {
	t.Parallel()
	address := serve(t, `authorization {token: "right-secret"}`)
	m := newMachine(t, "shop", "", "ROTA_BUS_URL="+address)
	cert, _ := certificate(t)
	m.with("ROTA_BUS_TOKEN=a", "ROTA_BUS_USER=b").says(2, "a token and a user are set", "thread", "list")
	m.with("ROTA_BUS_PASSWORD=a").says(2, "needs a user", "thread", "list")
	m.with("ROTA_BUS_CERT="+cert).says(2, "both the certificate and its key", "thread", "list")
	m.with("ROTA_BUS_CREDS=missing.creds").says(2, filepath.Join("shop", "missing.creds"), "thread", "list")
	m.with("ROTA_BUS_NKEY="+cert).says(2, "does not hold the seed", "thread", "list")
	m = m.with("ROTA_BUS_TOKEN=right-secret")
	m.with("ROTA_BUS_URL=tls://"+address).says(1, "secure connection not available", "thread", "list")
	m.with("ROTA_BUS_REPLICAS=3").says(1, "replicas > 1 not supported", "thread", "list")
}

func TestAnotherAccountReadsAndWritesNothing(t *testing.T) {
	t.Parallel()
	address := serve(t, `accounts {
		team {jetstream: enabled, users: [{user: ours, password: a}]}
		other {jetstream: enabled, users: [{user: theirs, password: b}]}
	}`)
	// It is the same project under both accounts, so only the account stands between them.
	m := newMachine(t, "shop", "", "ROTA_BUS_URL="+address)
	ours, theirs := m.with("ROTA_BUS_USER=ours", "ROTA_BUS_PASSWORD=a"), m.with("ROTA_BUS_USER=theirs", "ROTA_BUS_PASSWORD=b")
	nc := must(nats.Connect(address, nats.UserInfo("theirs", "b")))
	defer nc.Close()
	overheard := must(nc.SubscribeSync(">"))
	must(0, nc.Flush())

	ours.start("hub", "run").await(t, "msg=leading")
	id := strings.TrimSpace(ours.exits(0, "thread", "new", "our secret"))
	before := ours.exits(0, "thread", "show", id, "--json")
	must(0, nc.Flush())
	if count, _, _ := overheard.Pending(); count > 0 {
		t.Errorf("the other account overheard %d messages", count)
	}
	must(0, overheard.Unsubscribe())

	theirs.says(1, "No coordinator answers", "hub", "status")
	theirs.exits(2, "thread", "show", id)
	theirs.exits(2, "post", id, "intruding")
	must(must(jetstream.New(nc)).Publish(t.Context(), "rota.log.thread."+id+"."+id, []byte("{}")))
	if after := ours.exits(0, "thread", "show", id, "--json"); after != before {
		t.Errorf("the thread changed from %s to %s", before, after)
	}
}

func TestCredentialsReachScriptsButNoModelAndNoThread(t *testing.T) {
	t.Parallel()
	model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "tool" {
			return fakemodel.Reply{Text: "done"}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "run_shell", Arguments: `{"command": "env"}`}}}
	})
	address := serve(t, `authorization {user: u, password: "right-secret"}`)
	m := newMachine(t, "shop", `
bus: {url: "`+address+`", user: u}
agents:
  teller: {runner: script, command: [sh, -c, 'ROTA_TRUST= rota thread list >/dev/null && echo "it is $ROTA_BUS_PASSWORD"']}
`, "ROTA_BUS_PASSWORD=right-secret", "OPENAI_BASE_URL="+model.URL()+"/v1", "OPENAI_API_KEY="+testenv.Key)
	m.start("hub", "run").await(t, "msg=leading")
	said := m.exits(0, "run", "-a", "teller", "-a", "coder=native:gpt-4o", "--approval", "full_auto", "--rounds", "1", "task")
	requests := model.Requests()
	told := requests[len(requests)-1].Text()
	if !strings.Contains(told, "it is ") || !strings.Contains(told, "ROTA_BUS_URL="+address) || strings.Contains(said+told, "right-secret") {
		t.Errorf("rota printed %s\nthe model was told %s", said, told)
	}
}

func TestAVendorCLIGetsCredentialsOnlyForItsTeamTools(t *testing.T) {
	testenv.RequireReal(t, "claude")
	t.Parallel()
	model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
		if len(r.Tools) == 0 || strings.Contains(r.Text(), "ROTA_BUS_URL=") {
			return fakemodel.Reply{Text: "done"}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{
			{Name: "mcp__rota__thread_list", Arguments: "{}"}, testenv.ShellCall(r, "env"),
		}}
	})
	address := serve(t, `authorization {token: "right-secret"}`)
	m := newMachine(t, "shop", "", append(testenv.Claude(model.URL()), "ROTA_BUS_URL=nats://right-secret@"+address)...)
	m.start("hub", "run").await(t, "msg=leading")
	m.exits(0, "thread", "new", "known only to the bus")
	m.says(0, "done", "run", "-a", "claude", "--approval", "full_auto", "--rounds", "1", "task")
	var told strings.Builder
	for _, r := range model.Requests() {
		told.WriteString(r.Text())
	}
	if !strings.Contains(told.String(), "known only to the bus") || strings.Contains(told.String(), "right-secret") {
		t.Errorf("the model was told %s", &told)
	}
}

func TestASharedHub(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	host := newMachine(t, "host", "")
	host.says(2, "--allow-unencrypted", "hub", "run", "--listen", "127.0.0.1:0")
	host.says(2, "--tls-key", "hub", "run", "--listen", "127.0.0.1:0", "--tls-cert", cert)
	host.says(2, "in PEM", "hub", "run", "--listen", "127.0.0.1:0", "--tls-cert", key, "--tls-key", cert)
	host.says(2, "a host and a port", "hub", "run", "--tls-cert", cert, "--tls-key", key)
	host.exits(1, "hub", "status")

	share := func(flags ...string) (url string) {
		host.start(append([]string{"hub", "run", "--listen", "127.0.0.1:0"}, flags...)...).await(t, "msg=ready")
		var status struct{ Shared string }
		must(0, json.Unmarshal([]byte(host.exits(0, "hub", "status", "--json")), &status))
		return status.Shared
	}
	// The watcher has started a hub of its own, which gives way.
	watch := host.start("watch")
	watch.await(t, "Watching")
	url := share("--tls-cert", cert, "--tls-key", key)
	token := strings.TrimSpace(readFile(filepath.Join(string(host.home()), "hub.token")))
	guest := newMachine(t, "guest", "", "ROTA_BUS_URL="+url, "ROTA_BUS_CA="+cert)
	guest.says(1, "other credentials", "thread", "list")
	guest = guest.with("ROTA_BUS_TOKEN=" + token)
	guest.exits(0, "link", "host")
	host.exits(0, "link", "guest")
	guest.exits(0, "thread", "new", "--to", "host", "hello")
	until(t, "the host hears of it", func() bool { return strings.Contains(watch.out.String(), "from guest") })

	plain := must(net.Dial("tcp", strings.TrimPrefix(url, "tls://")))
	defer plain.Close()
	fmt.Fprintf(plain, "CONNECT {\"auth_token\":%q}\r\nPING\r\n", token)
	must(0, plain.SetReadDeadline(time.Now().Add(patience)))
	var answer output
	if _, _ = answer.text.ReadFrom(plain); !strings.Contains(answer.String(), `"tls_required":true`) || strings.Contains(answer.String(), "PONG") {
		t.Errorf("without TLS: %q", &answer)
	}

	host.exits(0, "hub", "stop")
	guest = guest.with("ROTA_BUS_URL="+share("--allow-unencrypted"), "ROTA_BUS_CA=")
	guest.says(0, "hello", "thread", "list")
	guest.with("ROTA_BUS_TOKEN=").says(1, "other credentials", "thread", "list")
}
