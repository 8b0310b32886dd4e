"""assets/call_centre.ron in Ciw and in SimPy. Each function runs one day and returns its measures.

Ciw brings a fresh crew at each shift and cannot tie its waiting room to the servers on duty, so
both follow the scenario with `crew: Fresh` and no `room`.
"""

import csv
import heapq
import itertools
import math
import random
from pathlib import Path
from statistics import fmean

import ciw
import simpy

ROOT = Path(__file__).resolve().parents[2]
with open(ROOT / "assets/networks/calls.csv") as file:
    RATES = [(float(row["from"]), float(row["rate"]) / 60) for row in csv.DictReader(file)]
SHIFTS = [(0, 9), (120, 13), (240, 11), (480, 7)]
# Priority, share of calls, mean and standard deviation of handling, mean patience.
CLASSES = {"business": (0, 0.2, 5, 3, 3), "private": (1, 0.8, 3.5, 2.5, 5)}
REFERRED, SPECIALISTS, GAMMA = 0.1, 3, (4, 2)
LONG_AFTER_CLOSING = 5000


def lognormal(mean, sd):
    """The mean and standard deviation of the logarithm."""
    variance = math.log(1 + (sd / mean) ** 2)
    return math.log(mean) - variance / 2, math.sqrt(variance)


def measures(waits, reneged, specialist_waits):
    calls = len(waits) + reneged
    return {
        "arrived": calls,
        "agents.wait": fmean(waits),
        "agents.reneged": reneged,
        "agents.served_within": sum(wait <= 0.5 for wait in waits) / calls,
        "specialists.served": len(specialist_waits),
        "specialists.wait": fmean(specialist_waits),
    }


def with_ciw(seed):
    ciw.seed(seed)
    ends = [time for time, _ in RATES[1:]]

    def by_class(make):
        return {name: make(*terms) for name, terms in CLASSES.items()}

    def calls(_, share, *__):
        return [ciw.dists.PoissonIntervals([share * rate for _, rate in RATES[:-1]], ends, ends[-1]), None]

    shift_ends = [time for time, _ in SHIFTS[1:]] + [2 * LONG_AFTER_CLOSING]
    network = ciw.create_network(
        arrival_distributions=by_class(calls),
        service_distributions=by_class(
            lambda *terms: [ciw.dists.Lognormal(*lognormal(*terms[2:4])), ciw.dists.Gamma(*GAMMA)]
        ),
        reneging_time_distributions=by_class(lambda *terms: [ciw.dists.Exponential(1 / terms[4]), None]),
        routing=by_class(lambda *_: [[0.0, REFERRED], [0.0, 0.0]]),
        priority_classes=by_class(lambda priority, *_: priority),
        number_of_servers=[ciw.Schedule([servers for _, servers in SHIFTS], shift_ends), SPECIALISTS],
    )
    simulation = ciw.Simulation(network)
    simulation.simulate_until_max_time(LONG_AFTER_CLOSING)
    records = simulation.get_all_records()
    served = [record for record in records if record.record_type == "service"]
    waits = [[it.waiting_time for it in served if it.node == node] for node in (1, 2)]
    return measures(waits[0], len(records) - len(served), waits[1])


def with_simpy(seed):
    random.seed(seed)
    env = simpy.Environment()
    specialists = simpy.PriorityResource(env, SPECIALISTS)
    waits, reneged, specialist_waits = [], [], []
    # A SimPy resource has a fixed capacity, so the agents are a count and a heap.
    line, tickets, agents = [], itertools.count(), {"crew": 0, "free": 0}

    def answer():
        while agents["free"] and line:
            *_, answered, hung_up = heapq.heappop(line)
            if not hung_up.processed:
                agents["free"] -= 1
                answered.succeed(agents["crew"])

    def roster():
        for time, servers in SHIFTS:
            yield env.timeout(time - env.now)
            agents.update(crew=time, free=servers)
            answer()

    def call(priority, _, mean, sd, patience):
        arrived, answered, hung_up = env.now, env.event(), env.timeout(random.expovariate(1 / patience))
        heapq.heappush(line, (priority, next(tickets), answered, hung_up))
        answer()
        yield answered | hung_up
        if not answered.triggered:
            reneged.append(arrived)
            return
        waits.append(env.now - arrived)
        yield env.timeout(random.lognormvariate(*lognormal(mean, sd)))
        agents["free"] += answered.value == agents["crew"]
        answer()
        if random.random() < REFERRED:
            arrived = env.now
            with specialists.request(priority) as request:
                yield request
                specialist_waits.append(env.now - arrived)
                yield env.timeout(random.gammavariate(*GAMMA))

    def calls():
        for (_, rate), (end, _) in itertools.pairwise(RATES):
            while (gap := random.expovariate(rate)) < end - env.now:
                yield env.timeout(gap)
                is_business = random.random() < CLASSES["business"][1]
                env.process(call(*CLASSES["business" if is_business else "private"]))
            yield env.timeout(end - env.now)

    env.process(roster())
    env.process(calls())
    env.run()
    return measures(waits, len(reneged), specialist_waits)
