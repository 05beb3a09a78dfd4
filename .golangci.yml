version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        # The protocol and storage packages know nothing of each other, or of the daemon.
        independent:
          files: ["**/dhcp/**", "**/tftp/**", "**/ipxe/**", "**/profiles/**", "**/store/**", "**/bmc/**", "**/api/**"]
          list-mode: lax
          allow:
            - github.com/firesteel/firesteel/profiles/internal
            - github.com/firesteel/firesteel/bmc/internal
          deny:
            - {pkg: github.com/firesteel/firesteel/dhcp, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/tftp, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/ipxe, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/profiles, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/store, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/bmc, desc: only server joins these packages}
            - {pkg: github.com/firesteel/firesteel/server, desc: only server joins these packages}
    gocyclo:
      min-complexity: 20
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowedPackages: [github.com/firesteel/firesteel/internal/testkit]}]
    staticcheck:
      dot-import-whitelist: [github.com/firesteel/firesteel/internal/testkit]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/firesteel/firesteel]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
