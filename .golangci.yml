version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Closing what was only read, or is being given up, has no failure to act on.
      exclude-functions:
        - (io.Closer).Close
        - (net.Conn).Close
        - (net.PacketConn).Close
        - (*os.File).Close
        - (*github.com/gofrs/flock.Flock).Close
        - (*github.com/segmentio/kafka-go.Conn).Close
        - (github.com/ClickHouse/clickhouse-go/v2/lib/driver.Conn).Close
        - (github.com/ClickHouse/clickhouse-go/v2/lib/driver.Rows).Close
        - (*github.com/ibscope/ibscope/sink/store.Store).Close
        - os.Remove
    forbidigo:
      forbid:
        - pattern: \.Skip(f|Now)?$
          msg: use testfiles.Missing, which fails in CI
    depguard:
      # The stages' layering, as docs/architecture.md gives it.
      rules:
        schema:
          files: ["**/schema/**", "!$test"]
          deny: [{pkg: github.com/ibscope/ibscope, desc: the contracts import nothing of ours}]
        enrich:
          files: ["**/enrich/**", "!$test"]
          allow: [$gostd, golang.org/x/text, github.com/ibscope/ibscope/enrich, github.com/ibscope/ibscope/schema]
        stages:
          files: ["**/ingest/**", "**/sink/**", "!$test"]
          list-mode: lax
          allow: [github.com/ibscope/ibscope/internal/clients]
          deny:
            - {pkg: github.com/ibscope/ibscope/internal, desc: internal stands on the stages}
            - {pkg: github.com/ibscope/ibscope/loadtest, desc: loadtest stands on the stages}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/ibscope/ibscope]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
