package teststack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/internal/testkit/testfiles"
)

// Alertmanager is a real one, which passes each alert on to Receiver by itself and at once.
type Alertmanager struct {
	URL      string
	Receiver *Webhook[AlertGroup]

	tb      testing.TB
	address string
	process *Process
}

// AlertGroup is what Alertmanager sends to a receiver.
type AlertGroup struct {
	Status string  `json:"status"`
	Alerts []Alert `json:"alerts"`
}

// Alert is an alert as Alertmanager shows it.
type Alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	GeneratorURL string            `json:"generatorURL"`
}

// StartAlertmanager returns once it serves.
func StartAlertmanager(tb testing.TB) *Alertmanager {
	tb.Helper()
	a := &Alertmanager{tb: tb, address: FreeAddress(tb), Receiver: StartWebhook[AlertGroup](tb)}
	a.URL = "http://" + a.address
	a.Start()
	return a
}

// Start runs it with no alerts.
func (a *Alertmanager) Start() {
	a.tb.Helper()
	config := testfiles.Write(a.tb, "alertmanager.yaml", fmt.Sprintf(`
route: {receiver: test, group_by: ['...'], group_wait: 0s, group_interval: 200ms, repeat_interval: 4h}
receivers: [{name: test, webhook_configs: [{url: %q}]}]
`, a.Receiver.URL))
	a.process = Command(a.tb, testfiles.Tool(a.tb, "prometheus-alertmanager"),
		"--config.file="+config, "--storage.path="+a.tb.TempDir(), "--web.listen-address="+a.address, "--cluster.listen-address=").Launch()
	Eventually(a.tb, "Alertmanager serves", func() bool { _, err := a.active(); return err == nil })
}

// Kill ends it, and it forgets its alerts.
func (a *Alertmanager) Kill() { a.process.Kill() }

// Active returns the alerts that are firing.
func (a *Alertmanager) Active() []Alert {
	a.tb.Helper()
	alerts, err := a.active()
	require.NoError(a.tb, err)
	return alerts
}

func (a *Alertmanager) active() (alerts []Alert, err error) {
	request, err := http.NewRequestWithContext(a.tb.Context(), http.MethodGet, a.URL+"/api/v2/alerts", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&alerts)
	return alerts, err
}

// Told returns a line for each alert that the receiver was told of: its status, and the values of some labels.
func (a *Alertmanager) Told(labels ...string) (lines []string) {
	for _, group := range a.Receiver.Received() {
		line := group.Status
		for _, label := range labels {
			line += " " + group.Alerts[0].Labels[label]
		}
		lines = append(lines, line)
	}
	return lines
}
