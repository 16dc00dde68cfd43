#!/usr/bin/env bash
# Starts a one-node Slurm on loopback, with its own key and state in a scratch folder, and runs a sweep through it.
# One task is cancelled and resubmitted, and the tables must equal an undisturbed sweep's. Needs root, slurm-wlm and munge.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
autoassoc=${CARGO_TARGET_DIR:-$root/target}/release/autoassoc
scratch=$(mktemp -d)
chmod 755 "$scratch"
cd "$scratch"
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$scratch"' EXIT

node=$(hostname -s)
export SLURM_CONF=$scratch/slurm.conf
mkdir state spool
cat > slurm.conf <<CONF
ClusterName=check
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,max_array_tasks=5
MaxArraySize=50
NodeName=$node NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES State=UP Hidden=YES
CONF

wait_until() {
  for _ in $(seq 600); do
    if "$@"; then return; fi
    sleep 0.2
  done
  tail ./*.log
  echo "gave up waiting for: $*" >&2
  exit 1
}
is_up() { [ "$(sinfo --all --noheader --format=%t 2> /dev/null)" = idle ]; }
is_empty() { [ -z "$(squeue --all --noheader)" ]; }
expect() { grep -F -- "$1" || { echo "expected: $1" >&2; exit 1; }; }

mungekey --create --keyfile munge.key
munged --foreground --key-file munge.key --socket munge.socket --pid-file munge.pid --seed-file munge.seed 2> munge.log &
daemons+=($!)
wait_until test -S munge.socket
slurmctld -D 2> slurmctld.log &
daemons+=($!)
slurmd -D 2> slurmd.log &
daemons+=($!)
wait_until is_up

cat > sweep.toml <<'TOML'
seeds = 40
dataset = { kind = "wine" }
model = { bottleneck = [2, 3], activation = ["identity", "sigmoid"], weight_decay = 0.1 }
study = { kind = "census" }
TOML
out="it's 100% \$odd"
"$autoassoc" run sweep.toml --out whole --quiet > /dev/null

# Root sees hidden partitions, so another user submits, with settings that hide jobs and make every job an array.
cp "$autoassoc" autoassoc
mkdir "$out"
chown nobody "$out"
submit() {
  setpriv --reuid nobody --regid nogroup --clear-groups env SQUEUE_PARTITION=other SQUEUE_NAMES=other \
    SBATCH_ARRAY_INX=0-1 ./autoassoc submit sweep.toml --out "$out" "$@" 2>&1
}
(submit --shards 6 || true) | expect "max_array_tasks allows 5"
(submit -- --array=0-3%2 || true) | expect "--throttle"

# With the partition down, the tasks wait in the queue.
scontrol update PartitionName=main State=DOWN
array=$(submit --shards 4 --throttle 1 | expect "shards 0-3" | tr -d : | cut -d' ' -f3)
scontrol show job "$array" | expect "ArrayTaskThrottle=1"
submit | expect "no shard needs submitting"
squeue --all --array --noheader | wc -l | expect 5
scancel "${array}_2"
scontrol update PartitionName=main State=UP
wait_until is_empty
cat "$out"/slurm/merge-*.log | expect "missing or unfinished: 2/4."

submit | expect ": shards 2"
wait_until is_empty
"$root/checks/same_tables.py" whole "$out"

# A task that Slurm runs again finds its work done.
SLURM_ARRAY_TASK_ID=1 sh "$out/slurm/shard.sh" | expect "0 trained now"
