#!/bin/bash
# The job that follows the array: merge.sbatch PROGRAM OUT
#SBATCH --job-name=evenfall-merge
#SBATCH --ntasks=1
set -euo pipefail
program=$1 out=$2
exec "$program" merge "$out"/shards/* --out "$out/results"
