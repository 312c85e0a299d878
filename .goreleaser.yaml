# Builds the archives and the Debian packages into dist/: goreleaser release --snapshot --clean
version: 2
project_name: mercer

before:
  hooks:
    - mkdir -p completions
    - sh -c 'for shell in bash zsh fish powershell; do CGO_ENABLED=0 go run ./cmd/mercer completion $shell >completions/mercer.$shell || exit; done'
    - mv completions/mercer.powershell completions/mercer.ps1
    - sh -c 'go run ./tools/notices -systems linux,darwin,windows -- ./cmd/mercer ./cmd/mercer-cluster ./cmd/svm-... >NOTICES.txt'

builds:
  - &command
    id: mercer
    main: ./cmd/mercer
    binary: mercer
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true] # Go records the tag or the commit, for --version.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - { <<: *command, id: mercer-cluster, main: ./cmd/mercer-cluster, binary: mercer-cluster }
  - { <<: *command, id: svm-train, main: ./cmd/svm-train, binary: svm-train }
  - { <<: *command, id: svm-predict, main: ./cmd/svm-predict, binary: svm-predict }
  - { <<: *command, id: svm-scale, main: ./cmd/svm-scale, binary: svm-scale }

archives:
  - wrap_in_directory: true
    formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files: [LICENSE, NOTICES.txt, README.md, CHANGELOG.md, docs, completions]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Mercer Authors
    section: science
    description: |-
      Support vector machines and other kernel methods
      The mercer command trains, tunes, scores and exports kernel machines.
      Replacements for LIBSVM's commands are in /usr/lib/mercer/bin.
    # Debian's libsvm-tools has /usr/bin/svm-*, so only mercer goes on the PATH. It finds mercer-cluster beside itself.
    bindir: /usr/lib/mercer/bin
    contents:
      - { src: ../lib/mercer/bin/mercer, dst: /usr/bin/mercer, type: symlink }
      - { src: completions/mercer.bash, dst: /usr/share/bash-completion/completions/mercer }
      - { src: completions/mercer.zsh, dst: /usr/share/zsh/vendor-completions/_mercer }
      - { src: completions/mercer.fish, dst: /usr/share/fish/vendor_completions.d/mercer.fish }
      - { src: LICENSE, dst: /usr/share/doc/mercer/copyright }
      - { src: NOTICES.txt, dst: /usr/share/doc/mercer/NOTICES.txt }
      - { src: "*.md", dst: /usr/share/doc/mercer/ }
      - { src: docs, dst: /usr/share/doc/mercer/docs }

changelog:
  disable: true # CHANGELOG.md is written for users.

release:
  disable: true # There is nowhere to publish to.
