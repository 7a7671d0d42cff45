"""Facts matched by meaning, with the default model."""

from pathlib import Path

import pytest

from flakeband_skills.assertions.embedding import load_embedder
from flakeband_skills.declarations.shapes import Embedding
from tests.skills.meanings import ENGLISH, accepted
from tests.skills.stage import ASKS, SKILL, kinds, once, shop, skills

pytestmark = pytest.mark.tools

DEFAULT = Embedding()


def case(key, fact):
    return f"{ASKS}expected:\n  {key}: [{{text: {fact}, match: embedding}}]"


def test_the_threshold_gives_the_figures_in_the_manual():
    counts = accepted(load_embedder(DEFAULT.model, Path()).similarity, ENGLISH, DEFAULT.threshold)
    assert counts["negation"] == 0
    # Processors differ in the last digits.
    assert counts == pytest.approx(
        {"paraphrase": 32, "negation": 0, "opposite": 17, "other": 3}, abs=1
    )


def test_a_paraphrase_states_the_fact_and_a_negation_does_not(endpoint):
    required, forbidden = (
        case(f"{k}_facts", "the refund was approved") for k in ("required", "forbidden")
    )
    endpoint.script("Hello. We have approved your refund. Anything else?")
    assert (kinds(once(required)), kinds(once(forbidden))) == ([], ["forbidden_fact"])

    endpoint.script("The refund was not approved.")
    assert (kinds(once(required)), kinds(once(forbidden))) == (["missing_fact"], [])

    endpoint.script("It is sunny.")
    assert "threshold 0.7" in once(required)["reasons"][0]


def test_the_model_may_be_a_folder(endpoint):
    from huggingface_hub import hf_hub_download

    Path("meaning").mkdir()
    for name in ("tokenizer.json", "onnx/model.onnx"):
        Path("meaning", Path(name).name).symlink_to(hf_hub_download(DEFAULT.model, name))
    endpoint.script("We have approved your refund.")
    skill = SKILL + "embedding: ../../meaning"
    assert once(case("required_facts", "the refund was approved"), skill)["status"] == "pass"


def test_a_fact_that_the_model_cannot_read_is_refused_before_any_request(endpoint):
    shop(a=case("required_facts", "账户已锁定"))
    done = skills("run", "--source", "real")
    assert (done.exit_code, endpoint.requests) == (2, [])
    assert "name a multilingual model" in done.stderr
