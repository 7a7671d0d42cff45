"""Pretrained encoders: fine-tuning one to give labels, and clustering by its embeddings."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from sklearn.cluster import HDBSCAN

from flakeband.errors import FlakebandError
from flakeband.events import Labelled
from flakeband.events.triage import Fact
from flakeband.failures.symptoms import Symptom, symptom
from flakeband.triage.clustering import Text
from flakeband.triage.model import Example, hints, predicted

MAX_TOKENS = 256
BATCH = 8
STACK_CHARACTERS = 500
SMALLEST_CLUSTER = 3
# The new head starts from nothing, so it learns much faster than the encoder below it.
ENCODER_RATE, HEAD_RATE = 1e-4, 5e-3


class EncoderModel:
    def __init__(self, source: str | Path, **settings: Any) -> None:
        classifier = transformers.AutoModelForSequenceClassification
        self.tokenizer, self.network = _pretrained(classifier, source, **settings)

    def __call__(self, failure: Symptom, facts: Collection[Fact]) -> list[Labelled]:
        with torch.inference_mode():
            logits = self.network(**_tokens(self.tokenizer, [_prompt(failure, facts)])).logits
        why = "learned from failures that read like this one"
        names = self.network.config.id2label
        chances = {names[n]: (chance, why) for n, chance in enumerate(logits[0].sigmoid().tolist())}
        return predicted(chances, failure, facts)

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def fine_tune(
    base: str, examples: Sequence[Example], epochs: int, report: Callable[[int, float], None]
) -> EncoderModel:
    """`report` is told each epoch's number and mean loss."""
    torch.manual_seed(0)
    labels = sorted({label for example in examples for label in example.labels})
    model = EncoderModel(
        base,
        id2label=dict(enumerate(labels)),
        label2id={label: number for number, label in enumerate(labels)},
        problem_type="multi_label_classification",
        ignore_mismatched_sizes=True,
    )
    network = model.network
    prompts = [_prompt(symptom(e.error_message, e.stack_trace), e.facts) for e in examples]
    targets = torch.tensor([[float(label in e.labels) for label in labels] for e in examples])
    # Each label holds for few examples, so "never" would otherwise be a good answer.
    holding = targets.sum(0)
    criterion = torch.nn.BCEWithLogitsLoss(
        pos_weight=((len(examples) - holding) / holding).clamp(1)
    )
    below = set(network.base_model.parameters())
    optimizer = torch.optim.AdamW(
        [
            {"params": list(network.base_model.parameters()), "lr": ENCODER_RATE},
            {"params": [p for p in network.parameters() if p not in below], "lr": HEAD_RATE},
        ]
    )
    steps = epochs * -(-len(examples) // BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.05, steps)
    network.train()
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in torch.randperm(len(examples)).split(BATCH):
            tokens = _tokens(model.tokenizer, [prompts[index] for index in batch])
            loss = criterion(network(**tokens).logits, targets[batch])
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            total += loss.item() * len(batch)
        report(epoch, total / len(examples))
    network.eval()
    return model


def cluster_by_embeddings(failures: Sequence[Text], source: str) -> list[int]:
    """HDBSCAN over mean-pooled embeddings. What it calls noise is grouped only with its equals."""
    texts = [f"{message or ''}\n{(stack or '')[:STACK_CHARACTERS]}" for message, stack in failures]
    tokenizer, network = _pretrained(transformers.AutoModel, source)
    vectors: dict[str, list[float]] = {}
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    with torch.inference_mode():
        for start in range(0, len(distinct), 32):
            tokens = _tokens(tokenizer, batch := distinct[start : start + 32])
            mask = tokens["attention_mask"].unsqueeze(-1)
            means = (network(**tokens).last_hidden_state * mask).sum(1) / mask.sum(1)
            vectors |= dict(zip(batch, means.tolist(), strict=True))
    found = [-1] * len(texts)
    if len(texts) >= SMALLEST_CLUSTER:
        method = HDBSCAN(min_cluster_size=SMALLEST_CLUSTER, metric="cosine", copy=True)
        found = method.fit_predict([vectors[text] for text in texts]).tolist()
    numbers: dict[int | str, int] = {}
    keys = [text if group < 0 else group for text, group in zip(texts, found, strict=True)]
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _prompt(failure: Symptom, facts: Collection[Fact]) -> str:
    places = " ".join(frame.function for frame in failure.frames[:3])
    return f"{' '.join(hints(failure, facts))}\n{failure.error}\n{places}"


def _tokens(tokenizer: Any, texts: list[str]) -> Any:
    return tokenizer(
        texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )


def _pretrained(kind: Any, source: str | Path, **settings: Any) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        return tokenizer, kind.from_pretrained(source, **settings).eval()
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise FlakebandError(f"cannot load the encoder {source}: {cause}") from error
