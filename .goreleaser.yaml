# Run through .ci/release, which also installs and tries what this builds.
version: 2
project_name: rota

before:
  hooks:
    - rm -rf .generated
    - go run ./internal/cli/manpages -version v{{ .Version }} -date {{ .CommitDate }} .generated

builds:
  - main: ./cmd/rota
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    mod_timestamp: "{{ .CommitTimestamp }}"
    ldflags:
      - -s -w
      - -X {{ .ModulePath }}/internal/base/version.release=v{{ .Version }}
      - -X {{ .ModulePath }}/internal/base/version.commit={{ .FullCommit }}
      - -X {{ .ModulePath }}/internal/base/version.date={{ .CommitDate }}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    builds_info: {owner: root, group: root}
    files:
      - {src: "*.md", info: &file {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}}
      - {src: docs/*, info: *file}
      - {src: .generated/completions/*, dst: completions, info: *file}
      - {src: .generated/man/man1/*, dst: man/man1, info: *file}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Arch }}"
    maintainer: The rota project
    description: |-
      Coordinator for several AI agents
      Agents take turns in durable threads, in one workspace or across
      repositories.
    section: devel
    dependencies: [git]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: .generated/man/man1/*, dst: /usr/share/man/man1/, file_info: &public {mode: 0644}}
      - {src: .generated/completions/rota.bash, dst: /usr/share/bash-completion/completions/rota, file_info: *public}
      - {src: .generated/completions/_rota, dst: /usr/share/zsh/vendor-completions/_rota, file_info: *public}
      - {src: .generated/completions/rota.fish, dst: /usr/share/fish/vendor_completions.d/rota.fish, file_info: *public}
      - {src: "*.md", dst: /usr/share/doc/rota/, file_info: *public}
      - {src: docs/*, dst: /usr/share/doc/rota/docs/, file_info: *public}

checksum:
  name_template: checksums.txt

# There is no place to publish to yet.
release:
  disable: true
changelog:
  disable: true
