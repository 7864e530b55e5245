#!/bin/bash
# Runs Slurm from the system's packages, as root, with its files in the folder that holds this script.
#   slurm.sh serve        runs the servers until standard input ends, and then removes their files
#   slurm.sh COMMAND...   runs one of Slurm's commands against them
set -euo pipefail
umask 022
dir=$(dirname "$0")
export PATH="$PATH:/usr/sbin:/sbin" SLURM_CONF="$dir/root/slurm.conf"
((EUID == 0)) || exec sudo -n env "SLURM_TIME_FORMAT=${SLURM_TIME_FORMAT:-standard}" "$0" "$@"

case $1 in
serve)
  # slurmdbd listens on every address, so it gets a network that has only loopback.
  # The namespace of processes ends the servers and their jobs together.
  mkdir "$dir/root"
  trap 'rm -rf "$dir/root"' EXIT
  exec 3<&0
  unshare --net --pid --fork --kill-child --mount-proc bash "$0" serve-inside <&3 &
  echo $! >"$dir/root/namespace.pid"
  wait $!
  exit
  ;;
serve-inside) ;;
*)
  cd "$dir/root"
  exec nsenter --target "$(cat namespace.pid)" --net "$@"
  ;;
esac

cd "$dir/root"
mkdir database state
ip link set lo up
# Without an address besides 127.0.0.1, the C library resolves no name to IPv4.
ip address add 127.0.0.2/8 dev lo
host=$(hostname -s)

cat >slurm.conf <<END
ClusterName=lab
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$PWD/munge.socket
AccountingStoreFlags=job_comment
# A busy machine must not make a node look dead.
MessageTimeout=100
BatchStartTimeout=600
SlurmdTimeout=0
ReturnToService=2
# Each node claims enough processors for all jobs at once.
SlurmdParameters=config_overrides
NodeName=cn[1-4] NodeHostname=$host NodeAddr=127.0.0.1 Port=[7001-7004] CPUs=32
PartitionName=all Nodes=ALL Default=YES State=UP
END
# Version 2 would ask the system's systemd for a scope.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
cat >slurmdbd.conf <<END
AuthInfo=socket=$PWD/munge.socket
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
PidFile=$PWD/slurmdbd.pid
MessageTimeout=100
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END
chmod 600 slurmdbd.conf

# await repeats a command until it succeeds, or until the test has ended.
await() {
  until "$@" >/dev/null 2>&1; do
    if read -rt 0; then exit 1; fi
    sleep 0.2
  done
}
accepts() { : <>"/dev/tcp/127.0.0.1/$1"; }
all_idle() { [ "$(sinfo --noheader --states=idle --format=%D)" = 4 ]; }

mungekey --create --keyfile=munge.key
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" &
mariadbd --no-defaults --user=root --datadir="$PWD/database" --socket="$PWD/mariadb.socket" --bind-address=127.0.0.1 \
  --skip-grant-tables --character-set-server=latin1 --innodb-flush-log-at-trx-commit=0 --innodb-log-file-size=16M --innodb-use-native-aio=0 &
await test -S munge.socket
await accepts 3306
slurmdbd -D &
await sacctmgr list cluster
slurmctld -D &
for node in cn{1..4}; do
  mkdir "$node"
  slurmd -D -N "$node" &
done
await all_idle
echo "Slurm is ready"
cat >/dev/null
