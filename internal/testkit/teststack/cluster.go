package teststack

import (
	"fmt"
	"net"
	"slices"
	"testing"
)

// JoinCluster restarts servers as the cluster "main", with the replicas of each shard in turn, and with further settings.
func JoinCluster(replicas int, serverXML string, servers ...*ClickHouse) {
	var shards string
	for shard := range slices.Chunk(servers, replicas) {
		shards += "<shard>"
		for _, server := range shard {
			_, port, _ := net.SplitHostPort(server.Settings.Addresses[0])
			shards += fmt.Sprintf("<replica><host>127.0.0.1</host><port>%s</port><user>%s</user><password>%s</password></replica>", port, server.Settings.User, server.Settings.Password)
		}
		shards += "</shard>"
	}
	for i, server := range servers {
		server.Reconfigure(fmt.Sprintf("<remote_servers><main>%s</main></remote_servers><macros><shard>%d</shard><replica>r%d</replica></macros>%s", shards, i/replicas, i, serverXML))
	}
}

// StartBalancer returns an address on loopback that gives each new connection to the next server in turn.
func StartBalancer(tb testing.TB, servers ...*ClickHouse) string {
	tb.Helper()
	listener, p := listenOnLoopback(tb), &Proxy{conns: map[net.Conn]bool{}}
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, servers[turn%len(servers)].Settings.Addresses[0], relayChunks(nil))
		}
	}()
	tb.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	return listener.Addr().String()
}
