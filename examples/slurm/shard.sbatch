#!/bin/bash
# One task of the array: shard.sbatch PROGRAM OUT FILE.ron [OPTION]...
#SBATCH --job-name=evenfall
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
program=$1 out=$2
shift 2
exec "$program" run "$@" --shard slurm --out "$out/shards/$SLURM_ARRAY_TASK_ID" \
    --threads "${SLURM_CPUS_PER_TASK:-1}" ${SLURM_MEM_PER_NODE:+--memory "$SLURM_MEM_PER_NODE"}
