package ui_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibscope/ibscope/enrich/jobs"
	"github.com/ibscope/ibscope/internal/testkit/teststack"
	"github.com/ibscope/ibscope/loadtest/simulator"
)

func TestTheMapTellsJobsWithOneIDApartAndShowsEveryRun(t *testing.T) {
	p, s := teststack.New(t), teststack.NewScenario(t, 8*time.Minute, func(c *simulator.Config) { c.SteadyUtilization = 0.5 })
	p.StartWorker()
	p.Play("default", s)
	run := func(id, cluster, user string, fromMinute time.Duration, hosts ...string) jobs.Job {
		return jobs.Job{ID: id, Cluster: cluster, User: user, Name: "<b>x", Start: s.At(fromMinute * time.Minute), End: s.At(7 * time.Minute), Hosts: hosts}
	}
	_, err := p.Store.LoadJobs(t.Context(), []jobs.Job{
		run("100", "a", "ann", 1, "cn0001", "cn0005"), run("100", "b", "bob", 2, "cn0002", "cn0006", "cn0099"),
		run("5_1", "a", "eve", 1, "cn0009"), run("5_2", "a", "eve", 2, "cn0013"), run("8", "a", "zed", 1, "gpu1"),
	}, s.End)
	require.NoError(t, err)
	p.Attribute("default", s.At(0), s.At(5*time.Minute))
	b := open(t, p.Store)
	b.await("Fabric default")

	page := b.find("job 100", "<b>x of bob, cluster b.")
	ended := func(id string, fromMinute time.Duration, hosts string) []string {
		return []string{id, "unknown", minuteOf(s.At(fromMinute * time.Minute)), minuteOf(s.At(7 * time.Minute)), hosts}
	}
	assert.Equal(t, [][]string{ended("100", 2, "3")}, b.rows("Runs"), "it ended hours ago, and the map is live")
	assert.Regexp(t, `Other jobs with this id\nJob.*\n100 in a\tann`, page)
	assert.Regexp(t, `Shared with\nJob.*\n100 in a\tann`, page)
	assert.Contains(t, page, "No adapter is known for: cn0099.")
	assert.Contains(t, page, "3 minutes of it are attributed")
	assert.Regexp(t, `Hosts\s+cn0001 cn0005(?s:.*)Shared with\nJob.*\n100 in b\tbob`, b.follow("Shared with", "100 in a", "of ann, cluster a."))
	b.follow("Hosts", "cn0005", "Host cn0005")

	b.find("5", "of eve, cluster a.")
	assert.Equal(t, [][]string{ended("5_1", 1, "1"), ended("5_2", 2, "1")}, b.rows("Runs"))
	b.find("job 100 in a", "of ann, cluster a.")
	b.find("job 100 in c", `no run of job "100" is stored in cluster "c"`)
	b.find("8", "None of its hosts is on fabric default.")
	b.find("zed", "Job 8")
	b.visit("It had not started at the time shown.", "job=5_2&"+at(s.At(0)))

	// Job 100 has two pairs and a rest, whose margins of 2, 3 and 6 points make 7. Job 5_1 has a larger pair, and no margin.
	p.Query(`INSERT INTO link_user_minutes
		(fabric, time, src_guid, src_port, dst_guid, dst_port, seconds, worked_at, users.job, users.cluster, users.user, users.from_host, users.to_host,
			users.method, users.bytes, users.margin_thousandths, users.job_margin_squares)
		SELECT fabric, time, src_guid, src_port, dst_guid, dst_port, seconds, worked_at + 1, ['100', '100', '100', '5_1'], arrayWithConstant(4, 'a'), ['ann', 'ann', 'ann', 'eve'],
			['cn0001', '<i>y', '', 'cn0009'], ['cn0005', 'cn0001', '', 'cn0013'], arrayWithConstant(4, 'estimated'), [3e11, 2e11, 1e11, 4e11], [20, 30, 60, 0], [4900, 4900, 4900, 0]
		FROM link_user_minutes FINAL`)
	assert.Regexp(t, `Gb/s\t[\d.]+% ±[\d.]+\testimated`, b.visit("of ann, cluster a.", "job=100&cluster=a"))
	uplink := s.Config.Fabric.Links[0]
	page = b.visit("Between hosts", fmt.Sprint("near=", uplink.B.Node, "&far=", uplink.A.Node, "&", at(s.At(4*time.Minute))))
	assert.Regexp(t, `\n100\tann\t60.0% ±7.0\t.*\n5_1\teve\t40.0% ±unknown\t`, page)
	assert.Regexp(t, `\ncn0009 → cn0013\t5_1\t.*\ncn0001 → cn0005\t100\t30.0% ±2.0\testimated\n<i>y → cn0001\t100\t20.0% ±3.0\testimated\n`, page)
}
