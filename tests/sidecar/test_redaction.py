import pytest
from hypothesis import given
from hypothesis import strategies as st

from flakeband.sidecar.redaction import MARK, redactor
from tests.sidecar.stage import flakeband, junit

SECRET = "Zx9" + "q7Lm" * 6
redact = redactor({})


@pytest.mark.parametrize(
    "form",
    [
        "password={}&user=a",
        "DB_PASSWORD: {}",
        '{{"api_key": "{} and more"}}',
        "{{'client_secret': b'{}'}}",
        'body: {{\\"accessToken\\":\\"{}\\"}}',
        "Authorization: Basic {}",
        "got Bearer {}",
        "Set-Cookie: session={}",
        "postgres://app:{}@db/shop",
        "https://{}@git.example/a.git",
        "['deploy', '--token', '{}']",
        "GET /blob?sv=1&sig={}",
        "POST https://hooks.slack.com/services/T0/B0/{}",
        "curl -u me:{} x",
        "<password>{}</password>",
        "bad credentials ghp_{}",
        "eyJhbGciOiJ9.{}.sig",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n",
    ],
)
def test_a_secret_is_taken_out(form):
    text = redact(form.format(SECRET))
    assert SECRET[3:] not in text
    assert MARK in text


@pytest.mark.parametrize(
    "text",
    [
        "assert token == 'a'",
        "KeyError: 'password'",
        "at shop::token::parse (token.rs:12)",
        "expected task-list to be sk-learn",
        "GET http://localhost:8080/a?page=2 failed",
        "tests/test_token.py::test_token",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


@given(st.text(), st.text())
def test_the_value_of_a_secret_variable_never_survives(before, after):
    assert SECRET not in redactor({"DEPLOY_KEY": SECRET})(before + SECRET + after)


def test_no_secret_reaches_the_server_the_log_or_the_summary(gateway, here, monkeypatch):
    monkeypatch.setenv("BENCH_PASSWORD", SECRET)
    (here / "report").write_text(junit(a=f"login with {SECRET} refused"))
    done = flakeband("run", "--summary", "s.md", "--report", "a.xml", "--", "cp", "report", "a.xml")
    for text in (repr(gateway.batches), done.output, (here / "s.md").read_text()):
        assert f"login with {MARK} refused" in text
        assert SECRET not in text
