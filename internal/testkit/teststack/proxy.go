package teststack

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tap sees each chunk of one connection before it is passed on, and returns false to cut the
// connection instead. It may block. Its two directions call it concurrently.
type Tap func(fromClient bool, chunk []byte) bool

// Proxy passes TCP connections on to a server on loopback.
type Proxy struct {
	Address string

	mu    sync.Mutex
	down  bool
	conns map[net.Conn]bool
}

// StartProxy calls newTap, which may be nil, for each connection.
func StartProxy(tb testing.TB, server string, newTap func() Tap) *Proxy {
	tb.Helper()
	return proxyFrom(tb, listenOnLoopback(tb), server, relayChunks(newTap))
}

func listenOnLoopback(tb testing.TB) net.Listener {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	return listener
}

// StartTLSProxy puts TLS in front of a plain server.
func StartTLSProxy(tb testing.TB, server string, config *tls.Config) *Proxy {
	tb.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	require.NoError(tb, err)
	return proxyFrom(tb, listener, server, relayChunks(nil))
}

// relay carries one connection, and returns when that is to be closed.
type relay func(client, server net.Conn)

func proxyFrom(tb testing.TB, listener net.Listener, server string, carry relay) *Proxy {
	tb.Helper()
	p := &Proxy{Address: listener.Addr().String(), conns: map[net.Conn]bool{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, server, carry)
		}
	}()
	tb.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	return p
}

// SetDown cuts every connection and refuses new ones, or takes them again.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
	if down {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	}
}

func (p *Proxy) admit(client net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[client] = true
	return !p.down
}

func (p *Proxy) serve(client net.Conn, address string, carry relay) {
	defer client.Close()
	if !p.admit(client) {
		return
	}
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	carry(client, server)
}

func relayChunks(newTap func() Tap) relay {
	if newTap == nil {
		newTap = func() Tap { return func(bool, []byte) bool { return true } }
	}
	return func(client, server net.Conn) {
		tap := newTap()
		pass := func(from, to net.Conn) {
			defer from.Close()
			defer to.Close()
			for chunk := make([]byte, 64<<10); ; {
				n, err := from.Read(chunk)
				if err != nil || !tap(from == client, chunk[:n]) {
					return
				}
				if _, err := to.Write(chunk[:n]); err != nil {
					return
				}
			}
		}
		go pass(server, client)
		pass(client, server)
	}
}
