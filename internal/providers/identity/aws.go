package identity

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// awsService is the name under which requests to Bedrock's Messages API are signed.
const awsService = "bedrock-mantle"

// AWS signs requests for Bedrock in a region. It takes the keys that getenv gives, or else those of the program aws.
func AWS(region string, getenv func(string) string) Authorizer {
	l := &login[aws.Credentials]{
		fix:   "install version 2 of the AWS CLI and run `aws sso login`, or export AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK",
		fetch: func(ctx context.Context) (credential[aws.Credentials], error) { return findAWS(ctx, getenv) },
	}
	return func(request *http.Request) error {
		keys, err := l.secret(request.Context())
		if err != nil {
			return err
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return err
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		sum := sha256.Sum256(body)
		return signer.NewSigner().SignHTTP(request.Context(), keys, request, hex.EncodeToString(sum[:]), awsService, region, time.Now())
	}
}

func findAWS(ctx context.Context, getenv func(string) string) (credential[aws.Credentials], error) {
	keys := aws.Credentials{
		AccessKeyID: getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: getenv("AWS_SESSION_TOKEN"),
	}
	if keys.HasKeys() {
		return credential[aws.Credentials]{secret: keys}, nil
	}
	var answer struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	err := ask(ctx, getenv, &answer, "aws", "configure", "export-credentials", "--format", "process")
	keys = aws.Credentials{AccessKeyID: answer.AccessKeyID, SecretAccessKey: answer.SecretAccessKey, SessionToken: answer.SessionToken}
	if err == nil && !keys.HasKeys() {
		err = unreadable("aws")
	}
	return credential[aws.Credentials]{secret: keys, expires: answer.Expiration}, err
}
