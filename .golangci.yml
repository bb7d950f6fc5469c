version: "2"

run:
  timeout: 8m

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - wastedassign
  settings:
    # Imports run one way: app may use everything, web may use store, and the rest stand alone.
    depguard:
      rules:
        agent:
          files: ["${config-path}/agent/**", "!$test"]
          deny:
            - { pkg: picoclaw-lite/app, desc: app plugs the parts together }
            - { pkg: picoclaw-lite/store, desc: declare the small interface that you need }
            - { pkg: picoclaw-lite/web, desc: declare the small interface that you need }
        store:
          files: ["${config-path}/store/**", "!$test"]
          deny:
            - { pkg: picoclaw-lite/agent, desc: store stands alone }
            - { pkg: picoclaw-lite/app, desc: store stands alone }
            - { pkg: picoclaw-lite/web, desc: store stands alone }
        web:
          files: ["${config-path}/web/**", "!$test"]
          deny:
            - { pkg: picoclaw-lite/agent, desc: declare the small interface that you need }
            - { pkg: picoclaw-lite/app, desc: app plugs the parts together }
    staticcheck:
      # Errors are read by users, so some are whole sentences.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Print and Remove
    rules:
      - path: _test\.go
        linters: [errcheck, unparam]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
