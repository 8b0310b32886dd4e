#!/usr/bin/env python3
"""Times the call centre on Evenfall, Ciw and SimPy, and checks that they agree.

    pip install -r benches/python_peers/requirements.txt
    cargo build --release
    benches/python_peers/compare.py [PATH_TO_EVENFALL]

Prints a line for each: its name, its CPU ns per call, and that over Evenfall's. Evenfall's time is
its whole process on one thread; the others' leaves out starting Python.
"""

import json
import math
import os
import subprocess
import sys
import time
from statistics import fmean, stdev

from call_centre import ROOT, with_ciw, with_simpy

OUR_DAYS, THEIR_DAYS = 2000, 100
AS_CIW_HAS_IT = ["model.stations.agents.shifts.crew=Fresh", "model.stations.agents.room=None"]


def evenfall(program):
    """CPU seconds per day, and each measure's mean and standard error."""
    command = [program, "run", ROOT / "assets/call_centre.ron", "--json", "--threads=1"]
    command += [f"--replications={OUR_DAYS}", *(f"--set={it}" for it in AS_CIW_HAS_IT)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    seconds = os.times().children_user + os.times().children_system
    measures = json.loads(output)["measures"]
    return seconds / OUR_DAYS, {it["name"]: (it["mean"], (it["half_width"] or 0) / 1.96) for it in measures}


def peer(run):
    began = time.process_time()
    days = [run(seed) for seed in range(THEIR_DAYS)]
    seconds = time.process_time() - began
    columns = {name: [day[name] for day in days] for name in days[0]}
    summary = {name: (fmean(it), stdev(it) / math.sqrt(THEIR_DAYS)) for name, it in columns.items()}
    return seconds / THEIR_DAYS, summary


def main():
    program = sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/release/evenfall"
    results = {"evenfall": evenfall(program), "ciw": peer(with_ciw), "simpy": peer(with_simpy)}
    ns = {name: seconds * 1e9 / measures["arrived"][0] for name, (seconds, measures) in results.items()}
    for name, (_, measures) in results.items():
        print(f"{name} {ns[name]:.0f} {ns[name] / ns['evenfall']:.1f}")
        for measure, (mean, error) in measures.items() if name != "evenfall" else []:
            ours, our_error = results["evenfall"][1][measure]
            if abs(mean - ours) > 4 * math.hypot(error, our_error):
                sys.exit(f"error: {name} has {measure} {mean:.4g} +- {error:.2g}, and Evenfall {ours:.4g}")


if __name__ == "__main__":
    main()
