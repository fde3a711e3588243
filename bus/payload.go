package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// objectHeader names the object that holds a message's body, when that is too large for a message.
	objectHeader = "Rota-Object"
	// inlineLimit is well under the usual 1 MiB, since a read pays for the whole block around a record.
	inlineLimit  = 256 << 10
	payloadLimit = 256 << 20
)

type bucket = jetstream.ObjectStoreConfig

var (
	recordBucket = bucket{Bucket: "ROTA_RECORDS"}
	// transitBucket holds requests and replies. Expiry removes what a crash left behind.
	transitBucket = bucket{Bucket: "ROTA_TRANSIT", TTL: time.Hour}
)

// pack makes a message of v. A large body is stored as an object first.
func (c *Conn) pack(ctx context.Context, b bucket, subject string, v any) (*nats.Msg, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	msg := nats.NewMsg(subject)
	switch size := int64(body.Len()); {
	case size <= min(inlineLimit, c.nc.MaxPayload()/2):
		msg.Data = body.Bytes()
		return msg, nil
	case size > payloadLimit:
		return nil, ErrInvalid.With("a message of %d MiB is over the limit of %d MiB", size>>20, payloadLimit>>20)
	}
	return msg, c.withBucket(ctx, b, func(ctx context.Context, store jetstream.ObjectStore) error {
		name := rand.Text()
		msg.Header.Set(objectHeader, name)
		_, err := store.PutBytes(ctx, name, body.Bytes())
		return err
	})
}

// unpack returns the body of a message that pack made.
func (c *Conn) unpack(ctx context.Context, b bucket, header nats.Header, inline []byte) ([]byte, error) {
	name := header.Get(objectHeader)
	if name == "" {
		return inline, nil
	}
	var body []byte
	err := c.withBucket(ctx, b, func(ctx context.Context, store jetstream.ObjectStore) error {
		object, err := store.Get(ctx, name)
		if err != nil {
			return fmt.Errorf("read object %.40q: %w", name, err)
		}
		defer object.Close()
		body, err = io.ReadAll(io.LimitReader(object, payloadLimit+1))
		return err
	})
	return body, err
}

// discard removes the object behind a message, if it has one. Failing only wastes space.
func (c *Conn) discard(ctx context.Context, b bucket, header nats.Header) {
	if name := header.Get(objectHeader); name != "" {
		_ = c.attempt(ctx, func(ctx context.Context) error {
			store, err := c.js.ObjectStore(ctx, b.Bucket)
			if err != nil {
				return err
			}
			return store.Delete(ctx, name)
		})
	}
}

func (c *Conn) withBucket(ctx context.Context, b bucket, op func(context.Context, jetstream.ObjectStore) error) error {
	return c.retry(ctx, "", func(ctx context.Context) error {
		store, err := c.js.ObjectStore(ctx, b.Bucket)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			b.Storage = c.storage
			store, err = c.js.CreateObjectStore(ctx, b)
		}
		if err != nil {
			return err
		}
		return op(ctx, store)
	})
}
