package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/ibscope/ibscope/internal/base/clients"
	"github.com/ibscope/ibscope/sink/store"
)

// grantsOn returns the statements that give a grant, which on a cluster is needed on the local table too.
func (e *examination) grantsOn(ctx context.Context, grant Grant) string {
	cluster, _ := e.Store.Cluster(ctx) // An error is reported by the check of the schema.
	statements := "GRANT " + grant.On(e.Store.Database())
	if local := cluster.StoredIn(grant.Table); local != grant.Table {
		statements += "; GRANT " + Grant{grant.Privilege, local}.On(e.Store.Database())
	}
	return statements
}

// missingRights are the statements that would give a user what it lacks.
type missingRights struct{ required, optional []string }

func (e *examination) missingGrants(ctx context.Context, role Role) (missing missingRights, err error) {
	cluster, _ := e.Store.Cluster(ctx) // A user who may not read the layout is told so below.
	for _, grant := range role.GrantsOn(cluster) {
		statement := "GRANT " + grant.On(e.Store.Database())
		switch granted, err := store.Value[uint8](ctx, e.Store, "CHECK "+statement, nil); {
		case err != nil:
			return missing, err
		case granted != 0:
		case isOptional(grant.Table):
			missing.optional = append(missing.optional, statement)
		default:
			missing.required = append(missing.required, statement)
		}
	}
	return missing, nil
}

func (e *examination) missingACLs(ctx context.Context, role Role) (missing missingRights, err error) {
	for _, resource := range []struct {
		name   string
		needs  []kafka.ACLOperationType
		rights func(context.Context) (clients.Rights, error)
	}{{"topic " + e.Kafka.Topic, role.Topic, e.Kafka.TopicRights}, {"group " + e.Kafka.Group, role.Group, e.Kafka.GroupRights}} {
		for _, operation := range resource.needs {
			var rights clients.Rights
			err := whileElecting(ctx, func() (err error) {
				rights, err = resource.rights(ctx)
				return err
			})
			if err != nil {
				return missing, err
			}
			if !rights.Allow(operation) {
				missing.required = append(missing.required, fmt.Sprintf("allow %s on %s", operation, resource.name))
			}
		}
	}
	return missing, nil
}

// checkAccess reports whether this user has all that the role needs, on the servers that were given.
func (e *examination) checkAccess(ctx context.Context, role Role) {
	const check = "access"
	for _, server := range []struct {
		name          string
		given, needed bool
		missing       func(context.Context, Role) (missingRights, error)
	}{{"kafka", e.Kafka != nil, role.Topic != nil, e.missingACLs}, {"clickhouse", e.Store != nil, role.Grants != nil, e.missingGrants}} {
		if !server.needed {
			continue
		}
		if !server.given {
			e.note(check, Skipped, role.Name+" also needs "+server.name, "Give --"+server.name)
			continue
		}
		switch missing, err := server.missing(ctx, role); {
		case e.failed(check, err, "Check --"+server.name+", the user, password and TLS settings, and that migrate has run"):
		case len(missing.required) > 0:
			e.note(check, Failure, fmt.Sprintf("this %s user lacks what %s needs", server.name, role.Name),
				strings.Join(slices.Concat(missing.required, missing.optional), "; "))
		case len(missing.optional) > 0:
			e.note(check, Warning, fmt.Sprintf("%s works as this %s user, but a feature is off for lack of a grant", role.Name, server.name),
				strings.Join(missing.optional, "; "))
		default:
			e.note(check, OK, fmt.Sprintf("this %s user has what %s needs", server.name, role.Name), "")
		}
	}
}

// CheckAccess looks only at whether the users may do what a role needs.
func (p Patient) CheckAccess(ctx context.Context, role Role) Report {
	ctx, cancel := context.WithTimeout(ctx, hopTimeout)
	defer cancel()
	e := &examination{Patient: p}
	e.checkAccess(ctx, role)
	if e.Store != nil && role.catchesUp && !e.Failed() {
		e.checkQuorum(ctx)
	}
	return e.Report
}
