package bus

import (
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// access turns the ways to trust a server, and to be trusted by it, into options of the client.
func (o Options) access() ([]nats.Option, error) {
	if err := o.checkAccess(); err != nil {
		return nil, err
	}
	options := []nats.Option{nats.Token(o.Token), nats.UserInfo(o.User, o.Password)}
	if o.CredsFile != "" {
		options = append(options, nats.UserCredentials(o.CredsFile))
	}
	if o.NKeyFile != "" {
		nkey, err := nats.NkeyOptionFromSeed(o.NKeyFile)
		if err != nil {
			return nil, ErrInvalid.With("%s does not hold the seed of a user's nkey: %v", o.NKeyFile, err)
		}
		options = append(options, nkey)
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options, nil
}

func (o Options) checkAccess() error {
	var ways []string
	for _, way := range []struct{ name, value string }{
		{name: "a token", value: o.Token}, {name: "a user", value: o.User}, {name: "a credentials file", value: o.CredsFile}, {name: "an nkey", value: o.NKeyFile},
	} {
		if way.value != "" {
			ways = append(ways, way.name)
		}
	}
	for _, path := range []string{o.CredsFile, o.NKeyFile, o.CAFile, o.CertFile, o.KeyFile} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return ErrInvalid.With("a file for connecting to the bus cannot be read: %v", err)
		}
	}
	switch {
	case len(ways) > 1:
		return ErrInvalid.With("the bus takes one credential, and %s are set: keep one", strings.Join(ways, " and "))
	case o.Password != "" && o.User == "":
		return ErrInvalid.With("a password for the bus needs a user")
	case (o.CertFile == "") != (o.KeyFile == ""):
		return ErrInvalid.With("a client certificate for the bus needs both the certificate and its key")
	case o.Replicas < 0 || o.Replicas > maxReplicas:
		return ErrInvalid.With("NATS keeps 1 to %d replicas", maxReplicas)
	}
	return nil
}

// failover makes a client leave a server that has frozen within seconds, and not minutes.
var failover = []nats.Option{
	nats.Timeout(3 * time.Second),
	nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3),
	nats.FlusherTimeout(5 * time.Second), nats.ReconnectOnFlusherError(),
}

func (o Options) connectError(err error) error {
	if o.URL == "" {
		return ErrUnavailable.With("cannot connect to the hub: %v", err)
	}
	where := WithoutCredentials(o.URL)
	cause := err.Error()
	if bad, ok := errors.AsType[*url.Error](err); ok {
		// The error's own text would repeat the address, which may hold credentials.
		cause = "an address cannot be read: " + bad.Op
	}
	if errors.Is(err, nats.ErrAuthorization) || strings.Contains(strings.ToLower(cause), nats.AUTHORIZATION_ERR) {
		cause += ": it wants other credentials"
	}
	return ErrUnavailable.With("cannot connect to the bus at %s: %s", where, cause)
}

var urlCredentials = regexp.MustCompile(`(^|,\s*)([a-z]+://)?[^,]*@`)

// WithoutCredentials returns an [Options.URL] as it may be shown.
func WithoutCredentials(urls string) string { return urlCredentials.ReplaceAllString(urls, "$1$2") }
