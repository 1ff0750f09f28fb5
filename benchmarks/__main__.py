"""Time annoeval beside its fastest peers, and print a Markdown table. Needs Linux and Java."""

import argparse
import re

from benchmarks.cases import CASES, SCALING
from benchmarks.measure import measure, run_cold

_LONGEST_REPEATED = 4  # Seconds. Beside more, the time to compile tells nothing new.


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def report(name, case, cold):
    seconds, megabytes, first = measure(case.ours, case.cold)
    peer = measure(case.peer).seconds if case.peer else 0
    if cold and not (first or case.cold) and seconds < _LONGEST_REPEATED:
        first = run_cold(case.ours).seconds
    targets = [
        label if met else f"**missed** {label}"
        for wanted, label, met in [
            (case.ratio, f"{case.ratio:g}x", peer >= case.ratio * seconds),
            (case.first_ratio, f"first {case.first_ratio:g}x", peer >= case.first_ratio * first),
            (case.seconds, f"{case.seconds:g} s", seconds <= case.seconds),
            (case.megabytes, f"{case.megabytes:,g} MB", megabytes <= case.megabytes),
        ]
        if wanted
    ]
    beside = f"{case.peer_name} {shown(peer)} | {peer / seconds:,.1f}x" if peer else "|"
    times = shown(seconds), shown(first) if first else ""
    cells = [name, *times, f"{megabytes:,.0f}", beside, ", ".join(targets)]
    print(f"| {' | '.join(cells)} |", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases whose name has this")
    parser.add_argument("--cold", action="store_true", help="also run each with an empty cache")
    args = parser.parse_args()
    print("| Case | Time | First | Peak MB | Peer | Ratio | Target |")
    print("|---|--:|--:|--:|--:|--:|---|")
    chosen = {name: case for name, case in CASES.items() if re.search(args.pattern, name)}
    times = {name: report(name, case(), args.cold) for name, case in chosen.items()}
    small, large, most = SCALING
    if small in times and large in times:
        growth = times[large] / times[small]
        print(f"\nTen times the images cost {growth:.1f} times the time (target: at most {most}).")


if __name__ == "__main__":
    main()
