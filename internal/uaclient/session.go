package uaclient

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uapolicy"
	"github.com/gopcua/opcua/uasc"
)

// policies are the ways to encrypt that the standard has not withdrawn, the best last.
var policies = []string{ua.SecurityPolicyURIBasic256Sha256, ua.SecurityPolicyURIAes128Sha256RsaOaep, ua.SecurityPolicyURIAes256Sha256RsaPss}

// maxResumptions bounds the attempts at a session that end with a broken connection, since a server may
// hang up on one that it does not know.
const maxResumptions = 3

// A session is what a client needs to go on with one over a new connection.
type session struct {
	token *ua.NodeID
	nonce []byte
	// attempts is how many more times in a row the client may try to resume it.
	attempts int
}

// An offer is the endpoint of a server that the client has chosen and verified.
type offer struct {
	*ua.EndpointDescription
	login *ua.UserTokenPolicy
	// among are all that it was chosen from.
	among []*ua.EndpointDescription
}

// Connect opens a new connection, and reports whether the server still had the session.
func (c *Client) Connect(ctx context.Context) (resumed bool, err error) {
	c.Abort()
	o, err := c.discover(ctx)
	if err != nil {
		return false, err
	}
	id := c.config.identity
	if id == nil && c.config.secure {
		if id, err = ownIdentity(); err != nil {
			return false, err
		}
	}
	if err = c.open(ctx, o, id); err == nil {
		if resumed, err = c.login(ctx, o, id); err == nil {
			return resumed, nil
		}
		if c.Connected() || c.session == nil || c.session.attempts == 0 {
			c.Close()
		}
		c.Abort()
	}
	switch {
	case is(err, ua.StatusBadUserAccessDenied, ua.StatusBadIdentityTokenInvalid, ua.StatusBadIdentityTokenRejected):
		return false, fmt.Errorf("it refuses the login: %w", err)
	case c.config.secure && (errors.Is(err, errHungUp) || is(err, ua.StatusBadSecurityChecksFailed) || strings.Contains(err.Error(), "BadCertificate")):
		return false, fmt.Errorf("%w; have it trust this client's certificate, for %q with the thumbprint %X", err, id.certificate.Subject.CommonName, sha1.Sum(id.certificate.Raw))
	}
	return false, err
}

func (c *Client) channelConfig() *uasc.Config {
	return &uasc.Config{
		SecurityPolicyURI: ua.SecurityPolicyURINone, SecurityMode: ua.MessageSecurityModeNone,
		Lifetime: uint32(time.Hour.Milliseconds()), RequestTimeout: c.setupTime(),
	}
}

// discover asks for the server's endpoints. Anyone on the way could forge the answer, so it counts
// only if its certificate is trusted.
func (c *Client) discover(ctx context.Context) (o offer, err error) {
	ch, err := openChannel(ctx, c.config, c.channelConfig(), c.timeout)
	if err != nil {
		return o, err
	}
	defer ch.hangUp()
	response, err := call[*ua.GetEndpointsResponse](ctx, ch, nil, &ua.GetEndpointsRequest{EndpointURL: c.config.endpoint}, c.setupTime())
	if err != nil {
		return o, err
	}
	return c.config.choose(response.Endpoints)
}

func (c *Config) choose(endpoints []*ua.EndpointDescription) (best offer, err error) {
	suitable := slices.DeleteFunc(slices.Clone(endpoints), func(e *ua.EndpointDescription) bool {
		if c.secure {
			return e.SecurityMode != ua.MessageSecurityModeSignAndEncrypt || !slices.Contains(policies, e.SecurityPolicyURI)
		}
		return e.SecurityMode != ua.MessageSecurityModeNone || e.SecurityPolicyURI != ua.SecurityPolicyURINone
	})
	rank := func(policy string) int { return slices.Index(policies, policy) }
	slices.SortStableFunc(suitable, func(a, b *ua.EndpointDescription) int { return rank(b.SecurityPolicyURI) - rank(a.SecurityPolicyURI) })
	switch {
	case len(suitable) == 0 && c.secure:
		return best, errors.New("it offers no signed and encrypted connection with Basic256Sha256 or better; enable one there, or set security to none")
	case len(suitable) == 0:
		return best, errors.New("it offers no connection without security")
	}
	best.EndpointDescription, best.among = suitable[0], endpoints
	if c.verifies() {
		if err := c.trust.verify(best.ServerCertificate); err != nil {
			return best, err
		}
	}
	best.login, err = c.chooseLogin(best.EndpointDescription)
	return best, err
}

// verifies reports whether the server's certificate matters. Even without security, it does for a password.
func (c *Config) verifies() bool { return c.secure || c.user != "" || c.trust.given() }

func (c *Config) chooseLogin(e *ua.EndpointDescription) (*ua.UserTokenPolicy, error) {
	kind := ua.UserTokenTypeAnonymous
	if c.user != "" {
		kind = ua.UserTokenTypeUserName
	}
	logins := slices.DeleteFunc(slices.Clone(e.UserIdentityTokens), func(t *ua.UserTokenPolicy) bool { return t.TokenType != kind })
	encrypted := slices.IndexFunc(logins, func(t *ua.UserTokenPolicy) bool { return slices.Contains(policies, t.SecurityPolicyURI) })
	switch {
	case len(logins) == 0 && c.user == "":
		return nil, errors.New("it allows no anonymous login; give a user and a password")
	case len(logins) == 0:
		return nil, errors.New("it allows no login with a password")
	case encrypted >= 0:
		return logins[encrypted], nil
	case c.secure || c.user == "":
		return logins[0], nil
	}
	return nil, errors.New("without security it would take the password unencrypted, or weakly encrypted, so that is not sent")
}

func (c *Client) open(ctx context.Context, o offer, id *identity) (err error) {
	config := c.channelConfig()
	if c.config.secure {
		config.SecurityPolicyURI, config.SecurityMode = o.SecurityPolicyURI, o.SecurityMode
		config.Certificate, config.LocalKey = id.certificate.Raw, id.key
		config.RemoteCertificate, config.Thumbprint = o.ServerCertificate, uapolicy.Thumbprint(o.ServerCertificate)
	}
	c.channel, err = openChannel(ctx, c.config, config, c.timeout)
	return err
}

func (c *Client) login(ctx context.Context, o offer, id *identity) (resumed bool, err error) {
	if c.session != nil {
		c.session.attempts--
		if err = c.activate(ctx, o); err == nil || !c.Connected() || ctx.Err() != nil {
			return err == nil, err
		}
		c.session = nil
	}
	request := &ua.CreateSessionRequest{
		ClientDescription: &ua.ApplicationDescription{
			ApplicationURI: "urn:" + applicationName, ProductURI: "urn:" + applicationName,
			ApplicationName: ua.NewLocalizedText(applicationName), ApplicationType: ua.ApplicationTypeClient,
		},
		EndpointURL: c.config.endpoint, SessionName: applicationName + " " + rand.Text()[:8],
		ClientNonce: make([]byte, nonceLength), RequestedSessionTimeout: float64(sessionLife.Milliseconds()),
	}
	rand.Read(request.ClientNonce)
	if c.config.secure {
		request.ClientCertificate, request.ClientDescription.ApplicationURI = id.certificate.Raw, id.certificate.URIs[0].String()
	}
	response, err := call[*ua.CreateSessionResponse](ctx, c.channel, nil, request, c.setupTime())
	if err != nil {
		return false, err
	}
	c.session = &session{token: response.AuthenticationToken, nonce: response.ServerNonce}
	// This proves that the server has the key of the certificate that was verified.
	if err := c.channel.secure.VerifySessionSignature(o.ServerCertificate, request.ClientNonce, response.ServerSignature.Signature); err != nil {
		return false, fmt.Errorf("its signature is not that of its certificate: %w", err)
	}
	if err := c.config.confirm(o, response.ServerEndpoints); err != nil {
		return false, err
	}
	return false, c.activate(ctx, o)
}

// activate logs in. A password is encrypted for the certificate that was verified, and no other.
func (c *Client) activate(ctx context.Context, o offer) (err error) {
	if err := c.config.checkNonce(c.session.nonce); err != nil {
		return err
	}
	secure := c.channel.secure
	request := &ua.ActivateSessionRequest{
		ClientSignature: &ua.SignatureData{}, UserTokenSignature: &ua.SignatureData{},
		UserIdentityToken: ua.NewExtensionObject(&ua.AnonymousIdentityToken{PolicyID: o.login.PolicyID}),
	}
	if c.config.secure {
		certificate, err := uapolicy.ParseCertificate(o.ServerCertificate)
		if err == nil {
			request.ClientSignature.Signature, request.ClientSignature.Algorithm, err = secure.NewSessionSignature(slices.Clone(certificate.Raw), c.session.nonce)
		}
		if err != nil {
			return err
		}
	}
	if c.config.user != "" {
		token := &ua.UserNameIdentityToken{PolicyID: o.login.PolicyID, UserName: c.config.user}
		token.Password, token.EncryptionAlgorithm, err = secure.EncryptUserPassword(o.login.SecurityPolicyURI, c.config.password, o.ServerCertificate, c.session.nonce)
		if err != nil {
			return err
		}
		request.UserIdentityToken = ua.NewExtensionObject(token)
	}
	response, err := call[*ua.ActivateSessionResponse](ctx, c.channel, c.session.token, request, c.setupTime())
	if err == nil {
		c.session.nonce, c.session.attempts = response.ServerNonce, maxResumptions
	}
	return err
}
