name: ibscope
arch: ${GOARCH}
version: ${VERSION}
section: net
maintainer: The ibscope project
license: Apache-2.0
description: How busy every InfiniBand link is, whether it is healthy, and who is using it
recommends: [infiniband-diags]
overrides:
  deb: {depends: [libc6, ca-certificates, passwd]}
  rpm: {depends: [glibc, ca-certificates, shadow-utils]}
scripts:
  postinstall: deploy/package/after-install.sh
  preremove: deploy/package/before-remove.sh
contents:
  - {src: "${STAGE}/ibscope", dst: /usr/bin/ibscope, expand: true}
  - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: deploy/package/ibscope.env, dst: /etc/ibscope/ibscope.env, type: config|noreplace, file_info: {mode: 0600}}
  - {src: "${STAGE}/share", dst: /usr/share/ibscope, type: tree, expand: true}
  - {src: "${STAGE}/docs", dst: /usr/share/doc/ibscope, type: tree, expand: true}
  - {src: LICENSE, dst: /usr/share/doc/ibscope/copyright}
