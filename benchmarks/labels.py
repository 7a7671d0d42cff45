"""Rules, trained models and the majority class, on broken programs that were not trained on.

Needs Node and Go. With the ml extra it fine-tunes an encoder too.
"""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from flakeband.learning import store, trial
from flakeband.triage.labels import by_rules
from tools.breakages import LANGUAGES, run_trial

FOLDS = 4
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    with TemporaryDirectory() as folder:
        trials = [run_trial(language, Path(folder, language)) for language in LANGUAGES]
    report({(t.language, p.breakage): e for t in trials for p, e in t.examples().items()})


def report(examples: dict) -> None:
    """One way of breaking stays in one fold, whichever languages it is written in."""
    kinds = list(dict.fromkeys(breakage for _, breakage in examples))
    trainers = {
        "majority": trial.majority,
        "rules": lambda _: by_rules,
        "light model": store.needs("light", "server").train_light,
    }
    if find_spec("torch"):
        tune = store.needs("encoder", "ml").fine_tune
        trainers["encoder"] = lambda learned: tune(ENCODER, learned, 8, lambda *_: None)
    print(f"{len(examples)} programs in {FOLDS} folds; precision/recall for each label")
    for name, train in trainers.items():
        given, truth = [], []
        for fold in range(FOLDS):
            apart = set(kinds[fold::FOLDS])
            unseen = [e for (_, kind), e in examples.items() if kind in apart]
            labeller = train([e for (_, kind), e in examples.items() if kind not in apart])
            given += trial.answers(labeller, unseen)
            truth += unseen
        scores = trial.scores(given, truth)
        cells = (f"{k} {s.precision:.2f}/{s.recall:.2f}" for k, s in scores.labels.items())
        print(f"{name:<12} mean F1 {scores.mean_f1:.2f}  {'  '.join(cells)}", flush=True)
    print("programs:", {label: score.examples for label, score in scores.labels.items()})
