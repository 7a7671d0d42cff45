from tests.builders import Story


def test_the_only_project_is_shown_unasked_but_never_given_a_policy(stack, tmp_path):
    assert "no tests yet" in stack.cli("top").stdout
    stack.project(Story(neighbours=1).runs("."), "the-only-one")
    assert stack.cli("top").stdout.startswith("the-only-one: 2 tests")

    (tmp_path / "policy.toml").write_text("")
    refused = stack.cli("policy", "push", tmp_path / "policy.toml", "--as", "@lead")
    assert refused.exit_code == 2
    assert "--project" in refused.stderr
