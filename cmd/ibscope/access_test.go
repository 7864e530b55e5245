package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/answers/doctor"
	"github.com/ibscope/ibscope/internal/embedded/engine"
	"github.com/ibscope/ibscope/internal/testkit/testfiles"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/schema"
)

const secret = "hush-s3cret"

// lockedSite is servers that demand TLS and credentials, with a user for each role.
type lockedSite struct {
	t              *testing.T
	server, client teststack.Certificate
	// The brokers' and the database's addresses, with and without a demand for a client certificate.
	saslBroker, mutualBroker, database, mutualDatabase string
}

// roleLess names the user who has all of a role but its nth grant.
func roleLess(role doctor.Role, n int) string { return fmt.Sprintf("%s_less_%d", role.Name, n) }

func newLockedSite(t *testing.T) *lockedSite {
	t.Helper()
	s := &lockedSite{
		t: t, server: teststack.NewCertificate(t, "server"), client: teststack.NewCertificate(t, "worker"),
		saslBroker: teststack.FreeAddress(t), mutualBroker: teststack.FreeAddress(t),
	}
	s.startKafka()
	var users []engine.User
	for _, role := range doctor.Roles() {
		grants := []string{"GRANT USAGE ON *.*"}
		for _, grant := range role.Grants {
			grants = append(grants, "GRANT "+grant.On(schema.DefaultDatabase))
		}
		users = append(users, engine.User{Name: role.Name, Password: secret, Grants: grants})
		for n := range role.Grants {
			users = append(users, engine.User{Name: roleLess(role, n), Password: secret, Grants: slices.Delete(slices.Clone(grants), n+1, n+2)})
		}
	}
	// The engine has no TLS port of its own, so a proxy stands in for the server's.
	plain := teststack.StartClickHouse(t, "", users...).Settings.Addresses[0]
	identity, err := tls.LoadX509KeyPair(s.server.Cert, s.server.Key)
	require.NoError(t, err)
	clients := x509.NewCertPool()
	require.True(t, clients.AppendCertsFromPEM([]byte(testfiles.Read(t, s.client.Cert))))
	s.database = teststack.StartTLSProxy(t, plain, &tls.Config{Certificates: []tls.Certificate{identity}}).Address
	s.mutualDatabase = teststack.StartTLSProxy(t, plain, &tls.Config{
		Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}).Address
	return s
}

func (s *lockedSite) startKafka() {
	var plainUsers string
	var acls []kafka.ACLEntry
	for _, role := range doctor.Roles() {
		plainUsers += fmt.Sprintf(" user_%s=%q", role.Name, secret)
		allow := func(kind kafka.ResourceType, name string, operations []kafka.ACLOperationType) {
			for _, operation := range operations {
				acls = append(acls, kafka.ACLEntry{
					ResourceType: kind, ResourceName: name, ResourcePatternType: kafka.PatternTypeLiteral,
					Principal: "User:" + role.Name, Host: "*", Operation: operation, PermissionType: kafka.ACLPermissionTypeAllow,
				})
			}
		}
		allow(kafka.ResourceTypeTopic, schema.DefaultTopic, role.Topic)
		allow(kafka.ResourceTypeGroup, "ibscope", role.Group)
	}
	const scram = "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;"
	broker := teststack.StartKafka(s.t, teststack.KafkaConfig{
		Listeners: []teststack.KafkaListener{{Name: "SASL", Protocol: "SASL_SSL", Address: s.saslBroker}, {Name: "MUTUAL", Protocol: "SSL", Address: s.mutualBroker}},
		Properties: []string{
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
			"ssl.keystore.type=PEM", "ssl.keystore.location=" + s.server.KeyAndCert, "ssl.truststore.type=PEM", "ssl.truststore.location=" + s.client.Cert,
			"listener.name.mutual.ssl.client.auth=required", "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
			"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", "listener.name.sasl.scram-sha-256." + scram, "listener.name.sasl.scram-sha-512." + scram,
			"listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required" + plainUsers + ";",
		},
		FormatArguments: []string{"-S", "SCRAM-SHA-256=[name=ingest,password=" + secret + "]", "-S", "SCRAM-SHA-512=[name=doctor,password=" + secret + "]"},
	})
	admin, err := broker.Settings.Open()
	require.NoError(s.t, err)
	defer admin.Close()
	response, err := admin.CreateACLs(s.t.Context(), &kafka.CreateACLsRequest{ACLs: acls})
	require.NoError(s.t, err)
	require.NoError(s.t, errors.Join(response.Errors...))
}

// ibscope requires that the command never prints the secret, whatever else becomes of it.
func (s *lockedSite) ibscope(args ...string) *teststack.Process {
	process := teststack.Ibscope(s.t, args...).Setenv("IBSCOPE_KAFKA_TLS_CA="+s.server.Cert, "IBSCOPE_CLICKHOUSE_TLS_CA="+s.server.Cert, "IBSCOPE_LOG_LEVEL=debug")
	s.t.Cleanup(func() { assert.NotContains(s.t, process.Out.String()+process.Err.String(), secret) })
	return process
}

func (s *lockedSite) kafkaAs(user, mechanism string) []string {
	return []string{"--kafka", s.saslBroker, "--kafka-sasl", mechanism, "--kafka-user", user, "--kafka-password-file", testfiles.Write(s.t, "secret", secret+"\r\n")}
}

func (s *lockedSite) databaseAs(user string) []string {
	return []string{"--clickhouse", s.database, "--clickhouse-user", user, "--clickhouse-password", secret}
}

func (s *lockedSite) mutualWorker() []string {
	return append(s.databaseAs("worker")[2:], "--clickhouse", s.mutualDatabase, "--clickhouse-tls-cert", s.client.Cert, "--clickhouse-tls-key", s.client.Key,
		"--kafka", s.mutualBroker, "--kafka-tls-cert", s.client.Cert, "--kafka-tls-key", s.client.Key)
}

func TestServersThatDemandTLSAndCredentialsWithTheLeastRights(t *testing.T) {
	s := newLockedSite(t)
	s.ibscope("migrate", "--partitions=2", "--keep-raw=20d").With(s.kafkaAs("migrate", "plain")...).With(s.databaseAs("migrate")...).Succeeds()
	worker := s.ibscope("worker", "--http=127.0.0.1:0", "--batch-wait=200ms", "--checkpoint-every=1s").With(s.mutualWorker()...).Launch()
	receiver := s.ibscope("ingest", "--listen=127.0.0.1:0", "--http=127.0.0.1:0").With(s.kafkaAs("ingest", "scram-sha-256")...).Launch()
	s.ibscope(loadSmallTree(t)...).With(s.databaseAs("topology")...).Succeeds()
	traffic := newLiveTraffic(t, receiver)
	traffic.sendPolls(22)
	analyse := func(query string) string { return s.ibscope("sql", query).With(s.databaseAs("analyst")...).Succeeds() }
	teststack.Eventually(t, "all is stored", func() bool { return analyse("SELECT count() FROM port_samples") == fmt.Sprint(64*21) })
	teststack.RequireSame(t, traffic.truth(), teststack.Numbers[uint64](t, analyse(teststack.TotalsSQL["port_samples, sent"])), "raw rows")
	assert.Zero(t, teststack.Metric(t, worker, "ibscope_worker_insert_errors_total"))
	teststack.Eventually(t, "top has the rollups", func() bool {
		return strings.Contains(s.ibscope("top").With(s.databaseAs("analyst")...).Succeeds(), "Busiest links")
	})
	assert.Contains(t, s.ibscope("sql", "TRUNCATE TABLE raw_samples").With(s.databaseAs("analyst")...).Fails(), "Not enough privileges")
	s.ibscope("doctor").With(s.kafkaAs("doctor", "scram-sha-512")...).With(s.databaseAs("doctor")...).Succeeds()

	s.requireMissingRightsNamed()
	s.requireStrangersRefused()
}

func (s *lockedSite) requireMissingRightsNamed() {
	manual := testfiles.Read(s.t, testfiles.Root(s.t, "docs/access.md"))
	for _, role := range doctor.Roles() {
		s.ibscope("doctor", "--as", role.Name).With(s.kafkaAs(role.Name, "plain")...).With(s.databaseAs(role.Name)...).Succeeds()
		for n, grant := range role.Grants {
			check := s.ibscope("doctor", "--as", role.Name).With(s.databaseAs(roleLess(role, n))...)
			run := check.Fails
			// A site that gave only the first release's grants must pass.
			if slices.ContainsFunc(schema.Tables(), func(table schema.Table) bool { return table.Name == grant.Table && table.Optional }) {
				run = check.Succeeds
			}
			assert.Regexp(s.t, "(?m)→ GRANT "+regexp.QuoteMeta(grant.On(schema.DefaultDatabase))+"$", run())
			documented := regexp.MustCompile(fmt.Sprintf(`GRANT [A-Z, ]*%s[A-Z, ]* ON (ibscope\.)?%s TO %s;`, grant.Privilege, regexp.QuoteMeta(grant.Table), role.Name))
			assert.True(s.t, documented.MatchString(manual), "the manual lacks %s", documented)
		}
	}
	assert.Contains(s.t, s.ibscope("doctor", "--as=worker").With(s.kafkaAs("doctor", "plain")...).Fails(), "→ allow Read on group ibscope")
	assert.Contains(s.t, s.ibscope("doctor", "--as=worker").With(s.kafkaAs("analyst", "plain")...).Fails(), "→ allow Read on topic ibscope.samples.v1; allow Read on group ibscope")
	assert.Contains(s.t, s.ibscope("doctor", "--as=ingest").With(s.kafkaAs("worker", "plain")...).Fails(), "→ allow Write on topic ibscope.samples.v1")
	said := s.ibscope("doctor").With(s.kafkaAs("analyst", "plain")...).With(s.databaseAs("topology")...).Fails()
	assert.Contains(s.t, said, "Read and Describe on topic ibscope.samples.v1")
	assert.Contains(s.t, said, "GRANT SELECT ON ibscope.*")
}

func (s *lockedSite) requireStrangersRefused() {
	for _, args := range [][]string{
		{"--kafka", s.mutualBroker},
		{"--kafka", s.saslBroker, "--kafka-sasl=plain", "--kafka-user=doctor", "--kafka-password", secret + "!"},
		{"--kafka", s.saslBroker, "--kafka-sasl=scram-sha-512", "--kafka-user=doctor", "--kafka-password", secret + "\x07"},
		append(s.kafkaAs("doctor", "plain"), "--kafka-tls-ca", s.client.Cert),
		append(s.databaseAs("doctor")[2:], "--clickhouse", s.mutualDatabase),
		append(s.databaseAs("doctor"), "--clickhouse-password", secret+"!"),
		append(s.databaseAs("doctor"), "--clickhouse-tls-ca", s.client.Cert),
	} {
		said := s.ibscope("doctor").With(args...).Fails()
		assert.NotRegexp(s.t, `(?m)^ok `, said, "%v", args)
		assert.Regexp(s.t, `(?m)^failure +(kafka|clickhouse) |a character that SCRAM forbids`, said, "%v", args)
	}
}
