"""`triage`, `label` and `train`, with no server and against the embedded one."""

import json
import random
from xml.sax.saxutils import quoteattr

import pytest
from click.testing import CliRunner

from flakeband.cli import main
from tests.builders import FAULT, TEST, Story, sound
from tests.gateway.stack import AWKWARD

pytestmark = pytest.mark.slow

ROUTING = '[routing]\nlead = "@lead"\noperations = "#ops"\n'
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# A team's own errors, of which the rules know nothing.
OWN_ERRORS = {
    "INFRASTRUCTURE": "LeaseLost: the farm took back",
    "ENVIRONMENT": "Unlicensed: no seat",
}


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def report(folder, **errors):
    cases = "".join(
        f'<testcase classname="shop" name="{name}"><failure message={quoteattr(error)}/></testcase>'
        for name, error in errors.items()
    )
    (folder / "junit.xml").write_text(f"<testsuite name='s'>{cases}</testsuite>", encoding="utf-8")
    return folder / "junit.xml"


def own_errors(count):
    chance = random.Random(1)
    for number in range(count):
        label = list(OWN_ERRORS)[number % 2]
        yield label, f"{OWN_ERRORS[label]} {''.join(chance.choices('ghiklmnop', k=7))}"


def examples(folder, pairs):
    lines = (
        json.dumps({"error_message": text, "labels": [label.lower()]}) for label, text in pairs
    )
    (folder / "examples.jsonl").write_text("\n".join(lines))
    return folder / "examples.jsonl"


def labels_of(cause):
    return [(each["label"], each["source"]) for each in cause["labels"]]


def test_with_no_server_it_labels_what_text_can_tell_and_says_what_it_cannot(tmp_path):
    (tmp_path / "policy.toml").write_text(ROUTING)
    refused = "ConnectionRefusedError: port 5432"
    path = report(tmp_path, a=refused, b=refused, c=FAULT)
    shown = cli("triage", path, "--policy", tmp_path / "policy.toml").stdout
    assert "3 failures, 2 causes" in shown
    assert shown.index("Infrastructure") < shown.index("#ops") < shown.index("label    none")
    assert "Without history it cannot tell a regression from a new bug" in shown


def test_history_lines_before_a_report_tell_a_regression(tmp_path):
    history = Story().job({"shop::a": "."}).write(tmp_path / "history.jsonl")
    path = report(tmp_path, a=FAULT, b="ValueError: no currency")
    answer = json.loads(cli("triage", history, path, "--json").stdout)
    found = {cause["tests"][0]: cause["labels"][0]["label"] for cause in answer["causes"]}
    assert (found, answer["notes"]) == ({"shop::a": "REGRESSION", "shop::b": "NEW_BUG"}, [])


def test_a_bad_report_is_named_and_is_not_called_free_of_failures(tmp_path):
    (tmp_path / "junit.xml").write_text("<testsuite><testcase")
    result = cli("triage", tmp_path / "junit.xml")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "junit.xml" in result.stderr


def test_a_correction_changes_the_job_its_route_and_later_jobs(stack):
    project = stack.project()
    project.push(ROUTING).raise_for_status()
    story = sound(runs=2).job({AWKWARD: "F"}, FAULT)
    project.publish(story)
    [cause] = project.get("job", id="job-3")["causes"]
    assert (labels_of(cause), cause["tests"]) == ([("NEW_BUG", "rules")], [AWKWARD])

    done = project.cli("label", cause["cause_id"], "environment", "--as", "@cart")
    assert "Environment (100%): set by @cart" in done.stdout
    assert "\x1b" not in done.stdout
    project.publish(story.job({TEST: "F"}, FAULT))
    for job in "job-3", "job-4":
        [cause] = json.loads(project.cli("triage", "--job", job, "--json").stdout)["causes"]
        assert labels_of(cause) == [("ENVIRONMENT", "person")]
        assert [route["to"] for route in cause["routes"]] == ["#ops"]
    assert [each["jobs"] for each in project.get("causes", days=3660)["items"]] == [2]


def test_a_correction_shows_in_the_log_until_it_is_withdrawn(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAKEBAND_STATE_DIR", str(tmp_path / "state"))
    story = sound(runs=2).job({TEST: "F"}, FAULT)
    project, path = stack.project(story), report(tmp_path, a=FAULT, b="disk on fire")
    [cause] = project.get("job", id="job-3")["causes"]
    name = cause["cause_id"]
    assert "nobody has corrected" in project.cli("label", name, "--withdraw", "--as", "@qa").stderr

    project.cli("label", name, "Test bug", "--as", "@qa")
    project.publish(story.job({TEST: "F"}, FAULT))
    assert project.cli("gate", path).stdout.count("Test bug: set by @qa") == 1

    project.cli("label", name, "--withdraw", "--as", "@qa")
    stack.settle()
    assert "Test bug" not in project.cli("gate", path).stdout
    for job in "job-3", "job-4":
        assert labels_of(*project.get("job", id=job)["causes"]) == [("REGRESSION", "rules")]
    assert project.get("label-examples")["items"] == []
    assert "withdrew the labels" in project.get("audit")["items"][0]["detail"]


def test_an_unknown_job_or_cause_and_a_bad_model_are_refused(stack):
    project = stack.project(sound(runs=1))
    assert project.ask("job", id="nope").status_code == 404
    assert "no cause nope" in project.cli("label", "nope", "FLAKY", "--as", "@cart").stderr
    for body in {"kind": "light", "weights": "{}"}, {"kind": "encoder", "model_id": "../x"}:
        sent = {"model_id": "m", "actor": "@cart"} | body
        assert stack.http.put(f"{project.path}/label-model", json=sent).status_code == 422


def test_a_verdict_is_an_example(stack):
    project = stack.project(sound().runs("f...." * 3))
    project.order("verdict", TEST, verdict="observe", root_cause="env_issue").raise_for_status()
    stack.settle()
    [example] = project.get("label-examples")["items"]
    assert example["labels"] == ["ENVIRONMENT", "FLAKY"]


def corrected_project(stack, story):
    *pairs, _ = own_errors(25)
    for _, error in pairs:
        story.job({TEST: "F"}, error)
    project = stack.project(story)
    for cause in project.get("causes", days=3660)["items"]:
        [label] = [label for label, text in OWN_ERRORS.items() if text in cause["summary"]]
        body = {"cause_id": cause["cause_id"], "labels": [label], "actor": "@cart"}
        project.post("cause/labels", **body).raise_for_status()
    return project


def next_labels(project, story, word):
    project.publish(story.job({TEST: "F"}, f"{OWN_ERRORS['INFRASTRUCTURE']} {word}"))
    return labels_of(project.get("job", id=f"job-{story.jobs}")["causes"][0])


def test_a_model_that_learns_from_corrections_labels_later_jobs(stack):
    story = sound(runs=1)
    project = corrected_project(stack, story)
    trained = json.loads(project.cli("train", "--json", "--as", "@cart").stdout)
    assert (trained["trained_on"], trained["measured_on"]) == (18, 6)
    assert trained["scores"]["trained"]["mean_f1"] > trained["scores"]["in use"]["mean_f1"]
    assert next_labels(project, story, "kiwi")[0] == ("INFRASTRUCTURE", "model")

    assert "does not beat what is in use" in project.cli("train", "--as", "@cart").stdout
    assert project.get("label-model")["model_id"] == trained["adopted"]
    project.cli("train", "--reset", "--as", "@cart")
    assert next_labels(project, story, "lime") == [("REGRESSION", "rules")]


def test_triage_goes_on_by_the_rules_where_the_encoder_is_missing(stack):
    story = sound(runs=1)
    project = stack.project(story)
    body = {"kind": "encoder", "model_id": "absent", "actor": "@cart"}
    stack.http.put(f"{project.path}/label-model", json=body).raise_for_status()
    assert next_labels(project, story, "kiwi") == [("REGRESSION", "rules")]


def test_a_model_is_trained_from_a_file_and_stored_as_json(tmp_path):
    out = tmp_path / "model"
    trained = cli("train", "--examples", examples(tmp_path, own_errors(24)), "--out", out)
    assert "precision, recall" in trained.stdout
    assert json.loads((out / "model.json").read_text())["version"] == 1
    path = report(tmp_path, a=OWN_ERRORS["ENVIRONMENT"])
    assert "Environment" in cli("triage", path, "--model", out).stdout

    (out / "model.json").write_text('{"version": 2}')
    assert "not a model that this version reads" in cli("triage", path, "--model", out).stderr


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (list(own_errors(5)), "there are 5 labelled failures, and training needs 20"),
        ([("FLAKY", "x")] * 30, "all have one label"),
        ([("GREMLIN", "x")], "line 1: Invalid enum value 'GREMLIN'"),
    ],
)
def test_examples_that_teach_nothing_are_refused(tmp_path, pairs, cause):
    result = cli("train", "--examples", examples(tmp_path, pairs), "--dry-run")
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.tools
def test_a_fine_tuned_encoder_labels_later_jobs(stack):
    story = sound(runs=1)
    project = corrected_project(stack, story)
    flags = [
        "--encoder",
        ENCODER,
        "--epochs",
        5,
        "--models",
        stack.directory / "models",
        "--as",
        "@cart",
    ]
    trained = project.cli("train", "--json", *flags)
    losses = [float(line.split()[-1]) for line in trained.stderr.splitlines() if "loss" in line]
    assert losses[-1] < losses[0]
    folder = stack.directory / "models" / json.loads(trained.stdout)["adopted"]
    assert {path.suffix for path in folder.iterdir()} <= {".json", ".safetensors", ".txt"}
    assert next_labels(project, story, "kiwi")[0] == ("INFRASTRUCTURE", "model")


@pytest.mark.tools
def test_embeddings_cluster_failures_that_read_alike(tmp_path):
    path = examples(tmp_path, own_errors(12))
    lines = cli("cluster", path, "--json", "--method", "embeddings").stdout.splitlines()
    assert [json.loads(line)["cluster"] for line in lines] == [0, 1] * 6
