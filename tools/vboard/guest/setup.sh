#!/bin/sh
# Runs once inside the new root file system.
set -eu

useradd --create-home --uid 1000 --shell /bin/bash user
useradd --create-home --uid 1001 --shell /bin/bash outsider
mkdir -p /share /var/lib/systemd/linger
touch /var/lib/systemd/linger/user
echo vboard >/etc/hostname
echo '127.0.0.1 localhost vboard' >/etc/hosts
systemd-machine-id-setup

cat >/etc/systemd/system/vboard-agent.service <<UNIT
[Unit]
Description=Runs the host's commands
After=systemd-logind.service

[Service]
ExecStart=/usr/bin/python3 /root/agent.py

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable vboard-agent.service

# These only cost emulated time.
systemctl mask systemd-binfmt.service proc-sys-fs-binfmt_misc.automount ldconfig.service \
    systemd-udev-trigger.service getty.target timers.target
