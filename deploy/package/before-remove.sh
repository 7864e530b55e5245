#!/bin/sh
# dpkg says "remove", and rpm that 0 copies will be left. The data and the user stay.
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
  systemctl stop 'ibscope*.service'
fi
