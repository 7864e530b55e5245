package clients

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/ibscope/ibscope/internal/base/textfile"
)

// Credentials are a user and a password, which may be in a file.
type Credentials struct {
	User         string
	Password     string
	PasswordFile string
}

// Secret returns the password, from its file if it has one.
func (c Credentials) Secret() (string, error) {
	if c.PasswordFile == "" {
		return c.Password, nil
	}
	if c.Password != "" {
		return "", errors.New("give a password or a password file, not both")
	}
	text, err := textfile.ReadVerbatim(c.PasswordFile)
	if err != nil {
		return "", fmt.Errorf("reading the password: %w", err)
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}

// TLS says how to secure a connection. Naming any file turns it on.
type TLS struct {
	Enabled bool
	// CAFile replaces the system's roots. CertFile and KeyFile are for mutual TLS.
	CAFile, CertFile, KeyFile string
}

// IsOn reports whether connections use TLS.
func (t TLS) IsOn() bool { return t != TLS{} }

// config returns nil for a plain connection.
func (t TLS) config() (*tls.Config, error) {
	if !t.IsOn() {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		pem, err := textfile.ReadVerbatim(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile == "" && t.KeyFile == "" {
		return config, nil
	}
	// Read for each connection, so that a renewed certificate needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := t.keyPair()
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate and key: %w", err)
		}
		return &certificate, nil
	}
	if _, err := config.GetClientCertificate(nil); err != nil {
		return nil, err
	}
	return config, nil
}

func (t TLS) keyPair() (tls.Certificate, error) {
	certificate, err := textfile.ReadVerbatim(t.CertFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := textfile.ReadVerbatim(t.KeyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certificate, key)
}

// withPort adds a default port to each address. It refuses a URL without repeating it,
// since one may hold a password.
func withPort(addresses []string, port string) ([]string, error) {
	complete := make([]string, len(addresses))
	for i, address := range addresses {
		if strings.ContainsAny(address, "/@") {
			return nil, errors.New("give each server as HOST:PORT; the user, password and TLS have flags of their own")
		}
		complete[i] = strings.TrimSpace(address)
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			complete[i] += ":" + port
		}
	}
	return complete, nil
}
