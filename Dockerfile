# One image for both rota and the NATS server, at the version in go.mod that rota is tested with.
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/rota ./cmd/rota
RUN CGO_ENABLED=0 go build -trimpath -o /out/nats-server github.com/nats-io/nats-server/v2

FROM alpine:3
RUN adduser -D -u 10001 rota && mkdir /data && chown rota /data
COPY --from=build /out/ /usr/local/bin/
USER 10001
WORKDIR /data
ENV ROTA_HOME=/data
CMD ["rota", "hub", "run"]
