# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=0.1.0 -t ibscope:0.1.0 .
#   docker build -f deploy/Dockerfile --build-arg VERSION=0.1.0 -t ibscope:0.1.0-tools --target tools .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.released=$VERSION" -o /ibscope ./cmd/ibscope

# For "poll" and "topology watch", which need libibumad and ibnetdiscover.
FROM debian:12-slim AS tools
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates infiniband-diags && rm -rf /var/lib/apt/lists/*
COPY --from=build /ibscope /usr/bin/ibscope
USER 65532:65532
ENTRYPOINT ["ibscope"]

# The binary needs no cgo, but it can load libraries, and so it needs the C library's loader.
FROM gcr.io/distroless/base-nossl-debian12:nonroot AS plain
COPY --from=build /ibscope /usr/bin/ibscope
USER 65532:65532
ENTRYPOINT ["ibscope"]
