package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/describe"
	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/internal/base/timerange"
	"github.com/ibscope/ibscope/schema"
	"github.com/ibscope/ibscope/sink/store"
)

// days is a flag such as 14d.
type days uint32

func (d *days) Type() string { return "days" }

func (d *days) String() string {
	if *d == 0 {
		return ""
	}
	return fmt.Sprintf("%dd", *d)
}

func (d *days) Set(text string) error {
	const day, longest = 24 * time.Hour, 50 * 366
	duration, err := timerange.ParseDuration(text)
	if err != nil || duration < day || duration%day != 0 || duration > longest*day {
		return errors.New("expected whole days, such as 30d, up to 50 years")
	}
	*d = days(duration / day)
	return nil
}

// durationOrDays is a flag such as 72h or 3d.
type durationOrDays time.Duration

func (d *durationOrDays) Type() string   { return "duration" }
func (d *durationOrDays) String() string { return time.Duration(*d).String() }

func (d *durationOrDays) Set(text string) error {
	parse := time.ParseDuration // It takes -1ms too, which is Kafka's word for no limit.
	if strings.HasSuffix(text, "d") {
		parse = timerange.ParseDuration
	}
	duration, err := parse(text)
	*d = durationOrDays(duration)
	return err
}

type migrateCommand struct {
	*cobra.Command
	print, addPartitions bool
	retention            store.Retention
	cluster              schema.Cluster
	topic                clients.TopicSettings
	topicRetention       time.Duration
	where                *serverFlags
}

func newMigrateCommand() *cobra.Command {
	c := &migrateCommand{Command: &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the tables, the views and the topic",
		Long: `Create or update the tables, the views and the topic. It is safe to repeat, and is the only command
that needs the right to create anything. It leaves out a server that it is not given.`,
		Example: `  ibscope migrate --clickhouse db1:9000 --kafka kafka1:9092
  ibscope migrate --data ./data --keep-raw 30d
  ibscope migrate --clickhouse db1:9000 --cluster main
  ibscope migrate --print > ibscope.sql`,
		Args: takes(0, 0),
	}}
	flags := c.Flags()
	flags.BoolVar(&c.print, "print", false, "print the SQL and the topic's settings, and change nothing")
	flags.StringVar(&c.cluster.Name, "cluster", "", "make the tables on every server of the ClickHouse cluster with this `name`")
	flags.BoolVar(&c.cluster.Replicated, "cluster-replicated", true, "replicate them; false is for shards of one server each, with no Keeper")
	flags.Var((*days)(&c.retention.RawDays), "keep-raw", "how long to keep raw rows (at first 14d; unchanged if not given)")
	flags.Var((*days)(&c.retention.MinuteDays), "keep-minutes", "how long to keep minutes (at first 100d; unchanged if not given)")
	flags.Var((*days)(&c.retention.HourDays), "keep-hours", "how long to keep hours (at first 1826d; unchanged if not given)")
	flags.Var((*days)(&c.retention.ErrorDays), "keep-errors", "how long to keep errors (at first 1826d; unchanged if not given)")
	flags.IntVar(&c.topic.Partitions, "partitions", 8, "a new topic's partitions, which is the most workers that can share it")
	flags.IntVar(&c.topic.Replicas, "replicas", clients.ChooseReplicas, "a new topic's replication factor; -1 is three as far as there are brokers, or their default if that is more")
	c.topicRetention = 72 * time.Hour
	flags.Var((*durationOrDays)(&c.topicRetention), "topic-retention", "how long a new topic keeps messages, which is how long workers may be away")
	flags.BoolVar(&c.addPartitions, "add-partitions", false, "raise an existing topic to --partitions, a multiple of what it has; stop the receivers first")
	c.where = addServerFlags(c.Command, takesKafka|takesClickHouse|createsData)
	c.RunE = func(*cobra.Command, []string) error { return c.run() }
	return c.Command
}

func (c *migrateCommand) run() error {
	c.completeTopic()
	if c.print {
		return c.printScript()
	}
	return c.where.with(c.Command, func(s servers) error {
		if s.store == nil && c.retention != (store.Retention{}) {
			warn(c.Command, "the --keep flags are for the database, and changed nothing; give --clickhouse")
		}
		if s.store != nil {
			if err := c.migrateDatabase(c.Context(), s.store); err != nil {
				return err
			}
		}
		if s.kafka == nil {
			return nil
		}
		return c.migrateTopic(c.Context(), s.kafka)
	})
}

func (c *migrateCommand) printScript() error {
	if c.topic.Partitions < 1 || c.topic.Replicas < 1 && c.topic.Replicas != clients.ChooseReplicas {
		return errors.New("--partitions and --replicas must be above zero")
	}
	script, err := store.MigrationScript(c.where.clickHouse.Database, c.cluster, c.retention)
	if err != nil {
		return err
	}
	say(c.Command, fmt.Sprintf("-- For Kafka. With fewer than three brokers, print this again with --replicas:\n--   %s\n--\n-- For ClickHouse, on each server:\n\n%s", c.topicCommand(), script))
	return nil
}

func (c *migrateCommand) migrateDatabase(ctx context.Context, db *store.Store) error {
	// This is only to say what changed. Whatever keeps it from being read, Migrate reports better.
	before, _ := db.CompareSchema(ctx)
	applied, err := db.Migrate(ctx, c.cluster, c.retention)
	if err != nil {
		return err
	}
	if err := db.CheckOwnWrites(ctx); err != nil {
		warn(c.Command, err.Error())
	}
	for _, migration := range applied {
		say(c.Command, fmt.Sprintf("Applied migration %d, %s.", migration.Version, migration.Name))
	}
	if len(before.ChangedViews) > 0 {
		say(c.Command, "Replaced the views that differed: "+strings.Join(before.ChangedViews, ", ")+".")
	}
	if len(before.NewerViews) > 0 {
		say(c.Command, "Kept the views that a newer ibscope wrote: "+strings.Join(before.NewerViews, ", ")+".")
	}
	tables, err := db.TableRetentions(ctx)
	if err != nil {
		return err
	}
	say(c.Command, "The schema is up to date. "+describe.Retention(tables))
	return nil
}
