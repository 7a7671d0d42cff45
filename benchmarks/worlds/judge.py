"""Score the output of `flakeband replay --json` against a world's truth.

    python -m benchmarks.worlds.judge TRUTH.json REPLAY.jsonl [TRUTH.json REPLAY.jsonl ...]

Counts are pooled over the pairs. The first fifth of each world's jobs is warm-up.

false_red_pct   jobs the gate blocked, of those whose only failures were flakes
masked_pct      failures with a real defect behind them that the gate let through
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

REAL = {"fault", "regression"}
NOISE = {"flaky", "sync"}


def count(truth: dict[str, Any], events: list[dict[str, Any]]) -> Counter[str]:
    blocking = {e["job_id"]: set(e["blocking"]) for e in events if e["type"] == "gate"}
    held: dict[str, bool] = {}
    n: Counter[str] = Counter()
    for event in events:
        if event["type"] == "quarantine":
            n["entries"] += event["quarantined"] and not held.get(event["test_id"], False)
            held[event["test_id"]] = event["quarantined"]
    ever_held = {e["test_id"] for e in events if e["type"] == "quarantine" and e["quarantined"]}
    n["ever_held"] = len(ever_held)

    for job in truth["jobs"][len(truth["jobs"]) // 5 :]:
        blocked = blocking[job["job_id"]]
        real = {test for test, cause in job["failed"].items() if cause in REAL}
        n["real"] += len(real)
        n["masked"] += len(real - blocked)
        if set(job["failed"].values()) <= NOISE:
            n["sound_jobs"] += 1
            n["false_red"] += bool(blocked)
    for name, test in truth["tests"].items():
        if test["kind"] == "healthy":
            n["healthy"] += 1
            n["healthy_held"] += name in ever_held
        elif test["kind"] == "flaky" and test["fixed"]:
            n["fixed"] += 1
            n["fixed_held"] += held.get(name, False)
    flagged = {e["hardware_id"] for e in events if e["type"] == "hardware"}
    n["bad_boards"] += truth["bad_board"] is not None
    n["bad_boards_found"] += truth["bad_board"] in flagged
    n["good_boards_blamed"] += len(flagged - {truth["bad_board"]})
    return n


def summarise(n: Counter[str]) -> dict[str, float]:
    def percent(part: str, whole: str) -> float:
        return round(100 * n[part] / max(n[whole], 1), 2)

    return {
        "false_red_pct": percent("false_red", "sound_jobs"),
        "masked_pct": percent("masked", "real"),
        "healthy_quarantined_pct": percent("healthy_held", "healthy"),
        "fixed_still_held_pct": percent("fixed_held", "fixed"),
        "quarantines_per_held_test": round(n["entries"] / max(n["ever_held"], 1), 2),
        "bad_boards_missed": n["bad_boards"] - n["bad_boards_found"],
        "good_boards_blamed": n["good_boards_blamed"],
    }


if __name__ == "__main__":
    paths = [Path(arg) for arg in sys.argv[1:]]
    if not paths or len(paths) % 2:
        sys.exit(__doc__)
    total: Counter[str] = Counter()
    for truth_path, replay_path in zip(paths[::2], paths[1::2], strict=True):
        replay = [json.loads(line) for line in replay_path.read_text().splitlines()]
        total.update(count(json.loads(truth_path.read_text()), replay))
    print(json.dumps(summarise(total)))
