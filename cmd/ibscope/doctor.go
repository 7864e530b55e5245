package main

import (
	"github.com/spf13/cobra"

	"github.com/ibscope/ibscope/internal/answers/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Follow the data hop by hop, and say what is wrong",
		Long:  "Follow the data hop by hop, and say what is wrong and what to do. It exits with 1 if data does not flow.",
		Example: `  ibscope doctor --data ./data
  ibscope doctor --kafka kafka1:9092 --clickhouse db1:9000 --receiver collector1:9343
  ibscope doctor --as worker --clickhouse db1:9000 --clickhouse-user worker --clickhouse-password-file secret`,
		Args: takes(0, 0),
	}
	var patient doctor.Patient
	cmd.Flags().StringSliceVar(&patient.Receivers, "receiver", nil, "receivers' --http addresses, as `host:port`,...; dns+host:port is every address of that name")
	addFabricFlag(cmd.Flags(), &patient.Fabric, "", "look at this fabric's data only")
	as := cmd.Flags().String("as", "", "check only that the users have the grants and ACLs of a `role`, such as ingest or worker")
	var roles []string
	for _, role := range doctor.Roles() {
		roles = append(roles, role.Name)
	}
	completeWith(cmd, "as", roles...)
	asJSON, where := addJSONFlag(cmd.Flags()), addServerFlags(cmd, takesKafka|takesClickHouse)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		role, err := doctor.FindRole(*as)
		if err != nil && *as != "" {
			return err
		}
		return where.with(cmd, func(s servers) error {
			if s.stack != nil {
				patient.Disk = diskOf(s.stack)
				if address := s.stack.Receiver(); address != "" && len(patient.Receivers) == 0 {
					patient.Receivers = []string{address}
				}
			}
			patient.Kafka, patient.Store = s.kafka, s.store
			var report doctor.Report
			if *as == "" {
				report = patient.Examine(cmd.Context())
			} else {
				report = patient.CheckAccess(cmd.Context(), role)
			}
			return answerCheck(cmd, *asJSON, report, !report.Failed())
		})
	}
	return cmd
}
