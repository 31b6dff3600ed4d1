#!/usr/bin/env python3
"""Fits `weft calibrate` to every other size of a published run, and tests it on the sizes between.

The runs are those of other_hardware.csv and runs.csv, whose columns compare.py explains. Each
error stands beside that of the line through the two neighbouring sizes, which needs no model:
where that is large, the measurements themselves jump.
"""

import argparse
import csv
import json
import resource
import subprocess
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from statistics import mean, median
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = {"allreduce": "all_reduce", "allgather": "all_gather", "reducescatter": "reduce_scatter"}

Run = dict[str, str]
Row = tuple[int, float]


def log_text(run: Run, rows: list[Row]) -> str:
    ranks = int(run["gpus"]) * int(run["nodes"])
    bus_factor = 1 if run["op"] == "sendrecv" else (2 if run["op"] == "allreduce" else 1) * (ranks - 1) / ranks
    lines = [f"# Collective test starting: {PROGRAMS.get(run['op'], run['op'])}_perf"]
    for size, time_us in rows:
        algbw = size / time_us / 1e3
        lines.append(f"{size} {size // 4} float sum -1 {time_us} {algbw:.2f} {algbw * bus_factor:.2f} 0")
    return "\n".join(lines) + "\n"


def ask(command: list[str], scenario: Any, log: str) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".log") as file:
        file.write(log)
        file.flush()
        ran = subprocess.run(
            [*command, "-", file.name, "--json"],
            input=json.dumps(scenario),
            capture_output=True,
            text=True,
            check=False,
        )
    if ran.returncode:
        raise SystemExit(ran.stderr)
    return json.loads(ran.stdout)


def cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def line_errors(rows: list[Row]) -> list[float]:
    return [
        abs((low_us + (high_us - low_us) * (size - low) / (high - low)) / time_us - 1)
        for (low, low_us), (size, time_us), (high, high_us) in zip(rows[::2], rows[1::2], rows[2::2], strict=False)
    ]


def rows_of(run: Run) -> list[Row]:
    return [(int(size), float(time_us)) for size, time_us in (pair.split(":") for pair in run["times"].split())]


def predict(run: Run, scenario: Any, weft: str) -> None:
    command = [weft, "validate", f"--set=fabric.nodes={run['nodes']}"]
    errors = [abs(row["error_share"]) for row in ask(command, scenario, log_text(run, rows_of(run)))["rows"]]
    print(f"   on all {len(errors)} of {run['name']}: mean {mean(errors):.1%}, median {median(errors):.1%}", flush=True)


def report(run: Run, args: argparse.Namespace) -> Any:
    rows = rows_of(run)
    scenario = {
        "node": {"preset": run["node"], "gpus": run["gpus"]},
        "fabric": {"topology": "rail", "nodes": run["nodes"]},
        "network": {"preset": run["network"]},
    }
    settings = [f"--set={setting}" for setting in run["settings"].split() + args.set]
    started_s = cpu_s()
    fit = ask([args.weft, "calibrate", *settings], scenario, log_text(run, rows[::2]))
    spent_s = cpu_s() - started_s
    checked = ask([args.weft, "validate"], fit["scenario"], log_text(run, rows[1::2]))
    errors = [row["error_share"] for row in checked["rows"]]
    sizes, line = [abs(error) for error in errors], line_errors(rows)
    print(
        f"{run['name']:24} {fit['summary']['before']['mean_error_share']:5.1%} before; "
        f"{len(errors):2} unseen: mean {mean(sizes):5.1%}, median {median(sizes):5.1%}; "
        f"the line: {f'{mean(line):5.1%}' if line else 'none'}; {spent_s:.0f} s of CPU",
        flush=True,
    )
    if args.points:
        print("  ", *(f"{error:+.0%}" for error in errors))
        print("  ", *(f"{each['key']}={each['after']}" for each in fit["constants"] if each["status"] == "fitted"))
    return fit["scenario"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["cloud", "oci-gb300-*", "slingshot"], help="groups or runs")
    parser.add_argument("--weft", default=str(HERE.parent.parent / "build/weft"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for every run")
    parser.add_argument("--points", action="store_true", help="print every error, and the fitted constants")
    parser.add_argument("--predict", metavar="RUN", help="try each fit on this run too, of other nodes")
    args = parser.parse_args()
    known: list[Run] = []
    for name in ("other_hardware.csv", "runs.csv"):
        with (HERE / name).open(encoding="utf-8") as table:
            known += [run for run in csv.DictReader(table) if " " in run["times"]]
    runs = [run for run in known if any(fnmatch(run[key], each) for each in args.patterns for key in ("group", "name"))]
    others = [run for run in known if run["name"] == args.predict]
    if not runs or (args.predict and not others):
        wanted = args.predict if runs else " or ".join(args.patterns)
        raise SystemExit(f"no group or run of several sizes in {HERE} matches {wanted}")
    for run in runs:
        scenario = report(run, args)
        for other in others:
            predict(other, scenario, args.weft)


if __name__ == "__main__":
    main()
