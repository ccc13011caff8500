package session

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// A Config says how to reach a broker and log in.
type Config struct {
	// Address is a host and a port.
	Address        string
	User, Password string
	// ClientID is chosen at random if it is empty.
	ClientID  string
	KeepAlive time.Duration

	TLS bool
	// CA, Cert and Key are PEM text. Without CA, the system's authorities are trusted.
	CA, Cert, Key string

	// persistent makes the broker keep the session while the client is away.
	persistent bool
}

func (c Config) tlsConfig() (*tls.Config, error) {
	host, _, err := net.SplitHostPort(c.Address)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: host}
	if c.CA != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(c.CA))
	}
	if c.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (s *session) connect(ctx context.Context, clientID string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.config.Address)
	if err != nil {
		return nil, err
	}
	var stream io.ReadWriter = socket
	if s.config.TLS {
		stream = tls.Client(socket, s.tls)
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	err = s.config.login(stream, clientID)
	if !keep() {
		err = fmt.Errorf("no answer to the login within %s", connectTimeout)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return newLink(stream, socket), nil
}

func (c Config) login(stream io.ReadWriter, clientID string) error {
	hello := packets.ConnectPacket{
		FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
		ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: !c.persistent,
		ClientIdentifier: clientID,
		Keepalive:        uint16((c.KeepAlive + time.Second - 1) / time.Second),
		UsernameFlag:     c.User != "", Username: c.User,
		PasswordFlag: c.Password != "", Password: []byte(c.Password),
	}
	if err := hello.Write(stream); err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	packet, err := packets.ReadPacketWithLimit(stream, 2)
	answer, ok := packet.(*packets.ConnackPacket)
	switch {
	case err != nil && !c.TLS:
		return fmt.Errorf("log in: %w; if the broker wants TLS, write tls:// before its address", err)
	case err != nil:
		return fmt.Errorf("log in: %w", err)
	case !ok:
		return errors.New("its answer to the login is not MQTT")
	case answer.ReturnCode == packets.Accepted:
		return nil
	case packets.ConnErrors[answer.ReturnCode] == nil:
		return fmt.Errorf("it refused the login with code %d", answer.ReturnCode)
	}
	return fmt.Errorf("it refused the login: %w", packets.ConnErrors[answer.ReturnCode])
}
