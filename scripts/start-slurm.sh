#!/usr/bin/env bash
# A one-node SLURM for tests, from Debian's packages, listening on loopback only. Run it as root.
#
#   scripts/start-slurm.sh         install what is missing, and start
#   scripts/start-slurm.sh stop    stop it, and delete its state
#
# Its config, key, database and logs all lie in one folder. It refuses a machine that has a SLURM config of its own.
set -euo pipefail

state=/var/tmp/casmi-eval-slurm
export SLURM_CONF=$state/slurm.conf MYSQL_UNIX_PORT=$state/mariadb.socket PATH=$PATH:/usr/sbin
link=/etc/slurm/slurm.conf # Snakemake's plugin drops SLURM_CONF from a job's environment.
daemons=(slurmd slurmctld slurmdbd mariadbd munged) # in the order to stop them

fail() {
    echo "error: $*" >&2
    exit 1
}

# By its name too, since a stale file's number may have gone to another process.
running() {
    grep -qs "($1) [^Z]" "/proc/$2/stat"
}

stop_daemons() {
    for daemon in "${daemons[@]}"; do
        pid=$(cat "$state/$daemon.pid" 2>/dev/null) && running "$daemon" "$pid" || continue
        if [[ $daemon == slurmd ]]; then scancel --partition=test || true; fi
        kill "$pid"
        for _ in {1..100}; do running "$daemon" "$pid" && sleep 0.2 || break; done
        if running "$daemon" "$pid"; then kill -9 "$pid"; fi
    done
    if [[ $(readlink "$link") == "$SLURM_CONF" ]]; then rm "$link"; fi
}

await() {
    for _ in {1..120}; do "${@:2}" &>/dev/null && return || sleep 0.5; done
    fail "$1 did not start. See the logs in $state."
}

node_is_idle() {
    [[ $(sinfo --noheader --format=%T) == idle ]]
}

[[ $# == 0 || $* == stop ]] || fail "usage: $0 [stop]"
[[ $EUID == 0 ]] || fail "run this as root: it installs packages, and slurmd starts jobs as their users."
[[ ! -e $state || (-O $state && ! -L $state) ]] || fail "$state belongs to another user. Remove it."
stop_daemons
rm -rf "$state"
[[ $# == 0 ]] || exit 0
[[ ! -e $link && ! -L $link ]] || fail "$link exists, so this machine has a SLURM of its own."

# SLURM can listen on all addresses, or on the one that the host's name has.
host=$(hostname -s)
[[ $(getent ahostsv4 "$(hostname)") == 127.* ]] ||
    fail "the name $(hostname) does not resolve to loopback, so SLURM would listen on the network. See /etc/hosts."

if ! type -P "${daemons[@]}" sbatch ss >/dev/null; then
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        slurm-wlm slurmdbd munge mariadb-server iproute2 >&2
fi

umask 022
mkdir "$state" "$state/controller" "$state/node"
trap '[[ $? == 0 ]] || stop_daemons' EXIT

cat >"$SLURM_CONF" <<EOF
ClusterName=casmi
SlurmctldHost=$host($(hostname))
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
# No cgroups, which containers do not hand out.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=$(hostname)
AccountingStoragePort=16819
AccountingStoragePass=$state/munge.socket
NodeName=$host NodeAddr=$(hostname) CPUs=$(nproc) RealMemory=$(awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=test Nodes=ALL Default=YES MaxTime=INFINITE State=UP
EOF
install -m 600 /dev/stdin "$state/slurmdbd.conf" <<EOF
DbdHost=localhost
DbdPort=16819
CommunicationParameters=NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
PidFile=$state/slurmdbd.pid
LogFile=$state/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
EOF

ln -s "$SLURM_CONF" "$link"

mungekey --create --keyfile="$state/munge.key"
munged --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
    --log-file="$state/munged.log" --seed-file="$state/munge.seed"

database=(--no-defaults --user=root --datadir="$state/mariadb" --innodb-log-file-size=16M)
mariadb-install-db "${database[@]}" --skip-test-db &>"$state/mariadb.log"
setsid mariadbd "${database[@]}" --skip-networking --socket="$MYSQL_UNIX_PORT" --pid-file="$state/mariadbd.pid" \
    </dev/null &>>"$state/mariadb.log" &
await MariaDB mariadb-admin --no-defaults --socket="$MYSQL_UNIX_PORT" ping

slurmdbd
await slurmdbd sacctmgr --noheader list cluster
slurmctld
slurmd -N "$host"
await "The node" node_is_idle

listening=$(ss -Hltn '( sport >= :16817 and sport <= :16819 )' | awk '{print $4}')
if grep -qv '^127\.' <<<"$listening"; then fail "SLURM listens beyond loopback, and is being stopped: $listening"; fi
echo "SLURM is up. Stop it with: $0 stop"
