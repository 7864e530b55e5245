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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

func TestZooKeeperAcceptsTheReplicatedTables(t *testing.T) {
	t.Parallel()
	const jar = "/usr/share/java/zookeeper.jar"
	if _, err := os.Stat(jar); err != nil {
		testfiles.Missing(t, "ZooKeeper, as "+jar)
	}
	address := teststack.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	servers := []*teststack.ClickHouse{teststack.StartClickHouse(t, ""), teststack.StartClickHouse(t, "")}
	teststack.JoinCluster(2, "<zookeeper><node><host>127.0.0.1</host><port>"+port+"</port></node></zookeeper>", servers...)
	p := teststack.Open(t, teststack.Unmigrated(t).KafkaSettings, servers[0].Settings)
	_, err := p.Store.Migrate(t.Context(), schema.Cluster{Name: "main"}, store.Retention{})
	require.ErrorContains(t, err, "must be replicated")

	config := testfiles.Write(t, "zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%s\nadmin.enableServer=false\nforceSync=no\n", t.TempDir(), port))
	teststack.Command(t, testfiles.Tool(t, "java"), "-cp", jar, "org.apache.zookeeper.server.ZooKeeperServerMain", config).Launch()
	teststack.Eventually(t, "ZooKeeper serves", func() bool { return zooKeeperServes(t.Context(), address) })
	for range 2 {
		_, err = p.Store.Migrate(t.Context(), schema.Cluster{Name: "main", Replicated: true}, store.Retention{})
		require.NoError(t, err)
	}
	assert.Equal(t, "1", p.Query("SELECT countIf(engine LIKE 'Replicated%') = countIf(engine = 'Distributed') AND countIf(engine = 'Distributed') > 10 FROM system.tables WHERE database = currentDatabase()"))
	assert.Contains(t, p.Query("SHOW CREATE TABLE rollup_hours_local"), " replicated_deduplication_window = 20000")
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
