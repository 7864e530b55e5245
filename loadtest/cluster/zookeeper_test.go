package cluster_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
)

// startZooKeeper returns the settings by which a server finds it.
func startZooKeeper(t *testing.T) string {
	t.Helper()
	const jar = "/usr/share/java/zookeeper.jar"
	if _, err := os.Stat(jar); err != nil {
		testfiles.Missing(t, "ZooKeeper, as "+jar)
	}
	address := teststack.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	config := testfiles.Write(t, "zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\nadmin.enableServer=false\nforceSync=no\n", t.TempDir(), port))
	teststack.Command(t, testfiles.Tool(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", jar, "org.apache.zookeeper.server.ZooKeeperServerMain", config).Launch()
	teststack.Eventually(t, "ZooKeeper serves", func() bool { return zooKeeperServes(t.Context(), address) })
	return "<zookeeper><node><host>127.0.0.1</host><port>" + port + "</port></node></zookeeper>"
}

// zooKeeperServes asks for the server's status, because ZooKeeper opens its port before it takes clients.
func zooKeeperServes(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	// While it starts, it can leave a connection open and never answer.
	if err := conn.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return false
	}
	if _, err := io.WriteString(conn, "srvr"); err != nil {
		return false
	}
	status, err := io.ReadAll(conn)
	return err == nil && strings.Contains(string(status), "Mode: standalone")
}
