"""A change that edits a quarantined test blocks, however little of the repository the job has."""

import os
import shutil
import subprocess
import sys

import pytest

from flakeband.events import UsualRun
from tests.sidecar.stage import FLAKE, FLAKY, Repository, answer, flakeband, junit

TEST_FILE = "tests/shop.py"
SOUND, EDITS_THE_TEST = {"cart.py": "2"}, {TEST_FILE: "broken"}
BOTH_CHANGES = pytest.mark.parametrize(
    ("files", "rule"), [(SOUND, "known_flake"), (EDITS_THE_TEST, "own_file")]
)


class Origin(Repository):
    """A remote with a default branch, from which jobs get clones as `actions/checkout` makes."""

    def __init__(self, folder, monkeypatch):
        super().__init__(folder)
        self._monkeypatch = monkeypatch
        self.commit({TEST_FILE: "1", "cart.py": "1", "lock": "1"})
        self.blob = self.git("rev-parse", f"main:{TEST_FILE}")

    def change(self, files, *, meanwhile=None):
        self.git("checkout", "-qb", "change")
        self.commit(files)
        self.commit({"notes": "the edit is not in the last commit"})
        self.git("checkout", "-q", "main")
        return self.commit(meanwhile or {"other.py": "1"})

    def merged(self):
        self.git("checkout", "-qb", "merged")
        self.git("merge", "-q", "--no-ff", "-m", "Merge", "change")
        return self.git("rev-parse", "HEAD")

    def clone(self, branch, *, depth=1, reachable=True):
        clone = Repository(self.folder.with_name("job"))
        clone.git("remote", "add", "origin", self.folder.as_uri())
        clone.git("fetch", "-q", f"--depth={depth}", "origin", branch)
        clone.git("checkout", "-q", "--detach", "FETCH_HEAD")
        if not reachable:
            clone.git("remote", "set-url", "origin", self.folder.with_name("gone").as_uri())
        (clone.folder / "a.xml").write_text(junit(flaky=FLAKE, sound=None))
        self._monkeypatch.chdir(clone.folder)
        return clone


@pytest.fixture
def origin(here, monkeypatch):
    return Origin(here / "origin", monkeypatch)


@pytest.fixture
def pull_request(origin, ci):
    def pull_request(files, meanwhile=None, **options):
        origin.change(files, meanwhile=meanwhile)
        ci(
            {},
            GITHUB_EVENT_NAME="pull_request",
            GITHUB_SHA=origin.merged(),
            GITHUB_REF="refs/pull/12/merge",
            GITHUB_HEAD_REF="change",
            GITHUB_BASE_REF="main",
        )
        return origin.clone("merged", **options)

    return pull_request


def decision():
    summary = answer("gate", "a.xml", "--runner-exit", 1)
    [decided] = summary["decisions"]["blocking"] + summary["decisions"]["excused"]
    assert summary["exit_code"] == (0 if decided["rule"] == "known_flake" else 1)
    return decided


def changed_files(gateway):
    flakeband("run", "--report", "b.xml", "--", "cp", "a.xml", "b.xml")
    return gateway.jobs[-1].changed_files


@BOTH_CHANGES
@pytest.mark.parametrize("dirty", [False, True])
def test_at_depth_1_the_base_is_fetched(gateway, pull_request, files, rule, dirty):
    gateway.excuses()
    clone = pull_request(files)
    if dirty:
        (clone.folder / "lock").write_text("written by the build")
    before = clone.git("count-objects", "-v"), clone.git("for-each-ref")
    assert decision()["rule"] == rule
    assert (clone.git("count-objects", "-v"), clone.git("for-each-ref")) == before


@pytest.mark.parametrize(
    ("files", "recorded", "rule"),
    [
        (SOUND, True, "known_flake"),
        (SOUND, False, "change_unknown"),
        (EDITS_THE_TEST, True, "change_unknown"),
    ],
)
def test_with_the_remote_away_the_recorded_blob_decides(
    gateway, origin, pull_request, files, recorded, rule
):
    gateway.excuses(test_file=TEST_FILE, test_blob=origin.blob if recorded else None)
    pull_request(files, reachable=False)
    decided = decision()
    assert decided["rule"] == rule
    if rule == "change_unknown":
        assert "does not appear to be a git repository" in decided["why"]
        assert "fetch-depth: 0" in decided["why"]


def test_a_recorded_blob_that_main_has_left_behind_blocks_nothing(gateway, origin, pull_request):
    gateway.excuses(test_file=TEST_FILE, test_blob=origin.blob)
    pull_request(SOUND, meanwhile={TEST_FILE: "someone else's edit"})
    assert decision()["rule"] == "known_flake"


@BOTH_CHANGES
def test_a_branch_is_measured_from_where_it_left_main(gateway, origin, ci, files, rule):
    gateway.excuses()
    origin.change(files, meanwhile={TEST_FILE: "someone else's edit"})
    ci({}, GITHUB_EVENT_NAME="push", GITHUB_REF="refs/heads/change")
    origin.clone("change")
    assert decision()["rule"] == rule


def test_the_default_branch_is_never_in_doubt_and_records_the_blob(gateway, origin, ci):
    gateway.excuses()
    ci({}, GITHUB_EVENT_NAME="push", GITHUB_SHA=origin.commit(SOUND))
    origin.clone("main", reachable=False)
    assert decision()["rule"] == "known_flake"
    flakeband("publish", "a.xml")
    assert {attempt.test_blob for attempt in gateway.attempts} == {origin.blob}


def test_a_test_with_no_file_in_the_repository_is_not_in_doubt(gateway, pull_request):
    gateway.excuses("vendor::flaky")
    clone = pull_request(EDITS_THE_TEST, reachable=False)
    (clone.folder / "a.xml").write_text(junit(flaky=FLAKE).replace("shop", "vendor"))
    assert decision()["rule"] == "known_flake"


@BOTH_CHANGES
@pytest.mark.parametrize("depth", [1, 50])
@pytest.mark.parametrize("system", ["merge_group", "merged results"])
def test_other_peoples_changes_are_not_the_requests(
    gateway, origin, ci, system, depth, files, rule
):
    gateway.excuses()
    start = origin.git("rev-parse", "main")
    base = origin.change(files, meanwhile={TEST_FILE: "1 "} if files is SOUND else None)
    head = origin.merged()
    if system == "merge_group":
        ci(
            {"merge_group": {"base_sha": base, "base_ref": "refs/heads/main"}},
            GITHUB_EVENT_NAME="merge_group",
            GITHUB_SHA=head,
            GITHUB_REF=f"refs/heads/gh-readonly-queue/main/pr-12-{base}",
        )
    else:
        ci(
            GITLAB_CI="true",
            CI_COMMIT_SHA=head,
            CI_MERGE_REQUEST_IID=12,
            CI_MERGE_REQUEST_TARGET_BRANCH_NAME="main",
            CI_MERGE_REQUEST_DIFF_BASE_SHA=start,
            CI_MERGE_REQUEST_TARGET_BRANCH_SHA=base,
        )
    origin.clone("merged", depth=depth)
    assert decision()["rule"] == rule
    assert changed_files(gateway) == sorted([*files, "notes"])
    assert (gateway.jobs[0].change_id, gateway.jobs[0].default_branch) == ("12", False)


def give_away(clone, monkeypatch):
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "12345", clone.folder], check=True)
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    # A hosted runner's own settings may trust every folder.
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert b"dubious ownership" in subprocess.run(["git", "status"], capture_output=True).stderr


@BOTH_CHANGES
def test_git_works_in_another_users_workspace(gateway, pull_request, monkeypatch, files, rule):
    gateway.excuses()
    give_away(pull_request(files, depth=2), monkeypatch)
    assert decision()["rule"] == rule


def test_another_users_repository_names_no_program_that_we_run(
    gateway, pull_request, monkeypatch, here
):
    clone = pull_request(SOUND, depth=50)
    for setting in ("core.fsmonitor", "filter.theirs.clean", "diff.theirs.textconv"):
        clone.git("config", setting, f"touch {here}/ran; cat")
    (clone.folder / ".git/info/attributes").write_text("* filter=theirs diff=theirs")
    (clone.folder / "cart.py").write_text("3")
    give_away(clone, monkeypatch)
    assert changed_files(gateway) == ["cart.py", "notes"]
    assert gateway.jobs[0].failures[0].test_owner == "dev@example.com"
    assert not (here / "ran").exists()


@pytest.mark.parametrize(
    ("files", "rule"), [(SOUND, "known_flake"), (EDITS_THE_TEST, "change_unknown")]
)
@pytest.mark.parametrize("fault", ["cannot run git", "bad config line"])
def test_where_git_fails_its_error_is_shown_and_the_file_itself_is_compared(
    gateway, origin, pull_request, monkeypatch, fault, files, rule
):
    gateway.excuses(test_file=TEST_FILE, test_blob=origin.blob)
    clone = pull_request(files)
    if fault == "cannot run git":
        monkeypatch.setenv("PATH", str(clone.folder))
    else:
        (clone.folder / ".git/config").write_text("[")
    assert decision()["rule"] == rule
    assert fault in flakeband("gate", "a.xml").stderr


def test_outside_git_there_is_no_change_to_doubt(gateway, pull_request):
    gateway.excuses(test_file=TEST_FILE, test_blob="0" * 40)
    shutil.rmtree(pull_request(SOUND).folder / ".git")
    assert answer("gate", "a.xml")["excused"] == [FLAKY]


def test_the_plugin_runs_a_red_test_that_the_change_may_edit(gateway, pull_request):
    gateway.rules('mode = "block"')
    gateway.lists("test_red::test", "red", test_file="test_red.py")
    pull_request({"test_red.py": "def test(): assert False"}, reachable=False)
    plugin = "-p", "flakeband.sidecar.pytest_plugin", "--flakeband"
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *plugin], env=variables, capture_output=True, text=True
    )
    assert (done.returncode, "1 failed" in done.stdout) == (1, True)
    assert "0 red tests left out" in done.stdout
    assert gateway.attempts[0].test_id == "test_red::test"


@pytest.mark.parametrize(("edited", "code"), [("test_tax.py", 0), ("cart.py", 1)])
def test_at_depth_1_a_change_may_skip_a_test_that_it_edits(gateway, pull_request, edited, code):
    gateway.excuses()
    gateway.listing.usual_runs = [UsualRun(env_id="linux", fewest_runs=1, skipped_tests=b"")]
    report = pull_request({edited: "2"}).folder / "a.xml"
    skipped = '<testcase name="tax" file="test_tax.py"><skipped/></testcase></testsuite>'
    report.write_text(report.read_text().replace("</testsuite>", skipped))
    summary = answer("gate", "a.xml", "--env", "linux")
    assert (summary["exit_code"], summary["excused"]) == (code, [FLAKY])
