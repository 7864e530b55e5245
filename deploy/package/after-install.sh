#!/bin/sh
set -e
getent passwd ibscope >/dev/null || useradd --system --user-group --home-dir /var/lib/ibscope --shell /usr/sbin/nologin ibscope
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart 'ibscope*.service'
fi
