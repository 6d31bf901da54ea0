"""Finding literal credentials by content, and secret files by name. Every token is made up."""

import pytest
from helpers import cli, repository, skill

from whyload.privacy.credentials import ALLOW_MARK, redacted
from whyload.privacy.files import credential_line, is_secret

RANDOM = "q7Zk3Vn9" * 5
KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        "use gh" + f"p_{RANDOM[:36]} here",
        "github" + f"_pat_11{RANDOM}",
        "sk-" + f"ant-api03-{RANDOM}",
        "AK" + "IA" + RANDOM[:16].upper(),
        "gl" + f"pat-{RANDOM[:20]}",
        "xo" + f"xb-1234-5678-{RANDOM}",
        "https://hooks.slack" + f".com/services/T01/B01/{RANDOM[:24]}",
        "S" + f"G.{RANDOM[:22]}.{RANDOM}abc",
        f"{KEY_HEADER}\n{RANDOM}\n-----END",
        f'{{"k": "{KEY_HEADER}\\n{RANDOM}"}}',
        f"postgres://app:{RANDOM[:9]}@db/shop",
        f'curl -H "Authorization: Bearer {RANDOM}"',
        f"curl -s \\\n  -u admin:{RANDOM[:9]} https://h.invalid",
        f"export ACME_API_KEY={RANDOM}",
        f'["--token", "{RANDOM}"]',
        f"https://h.invalid/mcp?access_token={RANDOM}&a=b",
    ],
)
def test_a_credential_is_found_in_any_file_and_redacted(text):
    assert credential_line("a.md", f"One.\n{text}\n".encode()) in (2, 3)
    assert credential_line("a.txt", text.encode("utf-16"))
    assert RANDOM[:8].lower() not in redacted(text).lower()


@pytest.mark.parametrize(
    "text",
    [
        "gh" + "p_" + "x" * 36,
        "AK" + "IAIOSFODNN7EXAMPLE",
        "Authorization: Bearer ${GITHUB_TOKEN}",
        "token: ${{ secrets.NPM_TOKEN }}",
        "api_key: <your key>",
        "api_key: YOUR_API_KEY_1234567890abc",
        '"token": "GITHUB_TOKEN"',
        "secret: database-login",
        'curl -u "me:$TOKEN" -u user:password --user me:API_KEY',
        "curl --user me:API_KEY",
        "docker run -u 1000:1000 app",
        "max_tokens: 100000000",
        "postgres://user:password@localhost/db",
        "https://me:$TOKEN@example.com",
        f"{KEY_HEADER}\n...\n",
        f"see task-{RANDOM}",
        f"commit {'3f9a' * 10}",
    ],
)
def test_references_and_examples_are_no_credentials(text):
    assert credential_line("a.yaml", text.encode()) is None
    assert redacted(text) == text


def test_a_short_password_counts_in_settings_and_not_in_prose():
    assert credential_line("db.yaml", b"password: Hunter2024!") == 1
    assert credential_line("guide.md", b"password: Hunter2024!") is None


def test_a_false_alarm_can_be_marked():
    line = f"token={RANDOM}"
    assert credential_line("a.sh", f"{line}  # {ALLOW_MARK}\n{line}\n".encode()) == 2


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        ".env.local",
        "prod.env",
        "env.local",
        ".env~",
        "a/credentials.json",
        "app.secrets.yaml",
        ".aws/config",
        ".git/config",
        "id_rsa",
    ],
)
def test_a_secret_is_known_by_its_name(name):
    assert is_secret(name)


@pytest.mark.parametrize(
    "name", [".env.example", "secrets.md", "credentials.py", "secrets/SKILL.md", "id_rsa.pub"]
)
def test_a_name_that_only_resembles_one_is_not(name):
    assert not is_secret(name)


@pytest.mark.parametrize("command", ["init", "move Deploy --to=prompt", "canary plant"])
def test_no_diff_shows_a_credential(tmp_path, command):
    text = f"## Deploy\nSet API_TOKEN={RANDOM} first.\n"
    root = repository(tmp_path, {"CLAUDE.md": text, ".agents/skills/s/SKILL.md": skill("s")})
    output = cli(root, *command.split(), "--dry-run").stdout
    assert "API_TOKEN=[redacted]" in output
    assert RANDOM not in output


def test_a_token_that_reads_like_words_is_still_redacted():
    token = ".".join(["MqwertyuiopAsdfghjklzxcv", "Qwerty", "ZxcvbnmasdfGhjklqwertyuiopa"])
    assert redacted(token) == "[redacted]"
