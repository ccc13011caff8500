# In the repository's root: docker build -f deploy/Dockerfile -t tsdl-platform .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN GOARCH=$TARGETARCH GOARM=7 go build -trimpath -buildvcs=false -o /platform \
      -ldflags="-s -w -X github.com/tsdlplatform/tsdl-platform/platform/cli.release=$VERSION" ./platform
RUN mkdir -p /writable/config /writable/data /writable/files /writable/tmp

FROM scratch
COPY --from=build /platform /usr/bin/platform
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build --chown=65532:65532 /writable/ /
USER 65532:65532
# Unless a key is given, the first start makes /config/tsdl-platform/key.
ENV PATH=/usr/bin XDG_CONFIG_HOME=/config PLATFORM_ADDR=https://127.0.0.1:7501
VOLUME ["/config", "/data", "/files"]
EXPOSE 7401/tcp 7401/udp 7501/tcp
ENTRYPOINT ["platform"]
CMD ["node", "--no-link", "--data-dir=/data", "--files=/files", "--bind=0.0.0.0:7401", "--http=0.0.0.0:7501", "--bootstrap"]
