package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tsdlplatform/tsdl-platform/agents"
	"github.com/tsdlplatform/tsdl-platform/agents/builtin/internal/tlsparam"
)

// server holds the parameters of the connection.
type server struct {
	URL      string `param:"url" required:"true" destination:"address" doc:"The database, as in postgres://user@host:5432/plant. It may end in ?sslmode= with disable, prefer, require or verify-full."`
	User     string `param:"user" destination:"true" doc:"The user to log in as, if url names none."`
	Password string `param:"password" secret:"true" doc:"The user's password. Give it with env, to keep it out of the model."`
	tlsparam.Params
}

// maxMessage bounds what the server may send at once. It has only short answers to give.
const maxMessage = 4 << 20

// blank sets all that pgconn would otherwise take from the variables PG* and from files in the home folder.
const blank = `host=localhost port=5432 dbname=none user=none password=none passfile='' connect_timeout=0
	sslmode=disable sslkey='' sslcert='' sslcertmode=allow sslrootcert='' sslpassword='' sslsni=1 sslnegotiation=postgres
	target_session_attrs=any min_protocol_version=3.0 max_protocol_version=3.0 channel_binding=prefer require_auth=''`

var environment sync.Mutex

// blankConfig calls the parser, as pgconn insists. No setting overrides PGSERVICE, so that is unset meanwhile.
func blankConfig() (*pgconn.Config, error) {
	environment.Lock()
	defer environment.Unlock()
	if service := os.Getenv("PGSERVICE"); service != "" {
		os.Unsetenv("PGSERVICE")
		defer os.Setenv("PGSERVICE", service)
	}
	return pgconn.ParseConfig(blank)
}

// config reads the parameters, but for the unknown ones. No error repeats any of the URL.
func (s *server) config(files agents.Files, unknown []string) (*pgconn.Config, error) {
	settings, err := s.Load(files, unknown)
	if err != nil || slices.Contains(unknown, "url") {
		return nil, err
	}
	config, err := blankConfig()
	if err != nil {
		return nil, err
	}
	config.RuntimeParams, config.MaxProtocolMessageBodyLen = map[string]string{"client_encoding": "UTF8"}, maxMessage
	options, err := s.readURL(config)
	if err == nil {
		err = s.secure(config, options, settings)
	}
	if err == nil && config.User == "" && !slices.Contains(unknown, "user") {
		err = errors.New("it names no user; write postgres://USER@host/database, or give the parameter user")
	}
	if err != nil {
		return nil, agents.BadParam("url", "%v", err)
	}
	return config, nil
}

// readURL returns the options that follow the database's name.
func (s *server) readURL(config *pgconn.Config) (url.Values, error) {
	bad := errors.New("it is not like postgres://user@host:5432/database; give a password with special characters in the parameter password")
	u, err := url.Parse(strings.TrimSpace(s.URL))
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Fragment != "" || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, bad
	}
	port, badPort := strconv.ParseUint(cmp.Or(u.Port(), "5432"), 10, 16)
	options, badOptions := url.ParseQuery(u.RawQuery)
	if badPort != nil || port == 0 || badOptions != nil || u.Hostname() == "" || strings.ContainsAny(u.Hostname(), ",/") {
		return nil, bad
	}
	password, _ := u.User.Password()
	config.Host, config.Port, config.Database = u.Hostname(), uint16(port), strings.TrimPrefix(u.Path, "/")
	config.User, config.Password = cmp.Or(s.User, u.User.Username()), cmp.Or(s.Password, password)
	if strings.ContainsRune(config.User+config.Database, 0) {
		return nil, bad
	}
	return options, nil
}

// secure gives the modes the meaning that they have for psql, but always checks a certificate if there is a ca.
func (s *server) secure(config *pgconn.Config, options url.Values, settings tlsparam.Settings) error {
	for name := range options {
		if name != "sslmode" && name != "channel_binding" {
			return errors.New("its only options are sslmode and channel_binding; files for TLS go in the parameters ca, cert and key")
		}
	}
	config.ChannelBinding = cmp.Or(options.Get("channel_binding"), "prefer")
	if !slices.Contains([]string{"disable", "prefer", "require"}, config.ChannelBinding) {
		return errors.New("channel_binding must be disable, prefer or require")
	}
	tls := settings.Config()
	tls.ServerName = cmp.Or(tls.ServerName, config.Host)
	mode := options.Get("sslmode")
	switch {
	case mode == "" && s.Given(), mode == "verify-full":
	case mode == "require":
		tls.InsecureSkipVerify = s.CA+s.ServerName == ""
	case !slices.Contains([]string{"", "prefer", "disable"}, mode):
		return errors.New("sslmode must be disable, prefer, require or verify-full")
	case s.Given():
		return fmt.Errorf("ca, cert, key and server-name need TLS, so sslmode cannot be %s", mode)
	case mode == "disable":
		tls = nil
	default:
		tls.InsecureSkipVerify = true
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	}
	config.TLSConfig = tls
	return nil
}
