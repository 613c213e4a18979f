import json
import re
from pathlib import Path

import pytest

from samethread import config

EXAMPLE = re.search(
    r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/local-agent.md").read_text(), re.S
)[1]


def load(folder, text, encoding="utf-8"):
    (folder / "config.toml").write_bytes(text.encode(encoding))
    return config.load(folder)


def test_without_a_file_there_is_no_model_and_no_tool(tmp_path):
    settings = config.load(tmp_path)
    assert (settings.model.name, settings.servers, settings.notices.desktop) == (None, (), True)


def test_the_manuals_example_also_as_windows_saves_it(tmp_path):
    clean = load(tmp_path, EXAMPLE)
    assert clean.model.name and clean.servers[0].allow and clean.skills and clean.notices.urls
    assert load(tmp_path, EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == clean
    with pytest.raises(config.ConfigError, match="not saved as UTF-8"):
        load(tmp_path, EXAMPLE, "utf-16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model = "SECRET"', r"'model' must be a table, such as \[model\]"),
        ("[Model]", "'Model' is not a setting; did you mean model?"),
        ('[model]\napikey = "SECRET"', "'model.apikey' is not a setting; did you mean api_key?"),
        ("[model]\napi_key = SECRET", "line 2"),
        ('[model]\napi_key = "SECRET\\nX"', "'model.api_key' has a space"),
        ('[model]\napi_key = "SECRET"\napi_key_env = "X"', "'model.api_key_env' cannot"),
        ('[model]\napi_key_env = "sk-SECRET"', "'model.api_key_env' must be the name"),
        ('[model]\nbase_url = "localhost:8080"', "'model.base_url' must be"),
        ('[model]\nbase_url = "http://me:SECRET@localhost"', "'model.base_url' must be"),
        ('[model.moved]\n"http://me:SECRET@a" = "http://b"', "'model.moved' must be an http"),
        ('[model.moved]\n"http://a" = true', "'model.moved' must be an http"),
        ('[model.headers]\nX-Key = "SECRET\\n"', "'model.headers' has a name or a value"),
        ("[model]\nmax_tokens = true", "'model.max_tokens' must be a whole number"),
        ("[model]\nhistory_chars = 0", "'model.history_chars' must be 1 or more"),
        ('[tools]\napproval = "SECRET"', "'tools.approval' must be one of"),
        ("[mcp.a]", "'mcp.a.command' is missing"),
        ('[mcp."a b"]', "'mcp.a b' must be named"),
        ('[mcp.a]\ncommand = ["a"]\nenv = {PORT = 1}', "'mcp.a.env.PORT' must be text"),
        ('[notices]\ncommand = "mail SECRET"', "'notices.command' must be a list"),
        ('[notices]\nurls = ["SECRET", 1]', "'notices.urls' must be a list"),
        ('[notices]\ndesktop = "no"', "'notices.desktop' must be true or false"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 1_000_001, "larger than", id="large"),
    ],
)
def test_an_error_names_the_file_and_key_but_no_value(tmp_path, text, message):
    with pytest.raises(config.ConfigError, match=f"config.toml: .*{message}") as raised:
        load(tmp_path, text)
    assert "SECRET" not in str(raised.value) and raised.value.__context__ is None


def test_secrets_are_hidden_but_paths_and_flags_are_not(tmp_path):
    settings = load(
        tmp_path,
        f"""
        model.api_key = "SECRET-key"
        mcp.a.command = ["a", "--token", "SECRET-argument"]
        mcp.a.env = {{TOKEN = "SECRET-token", ROOT = "{tmp_path}", DEBUG = "1"}}
        notices = {{urls = ["json://SECRET-url"], command = ["SECRET-command"]}}
        """,
    )
    assert "SECRET" not in repr(settings)
    text = f"SECRET-key SECRET-token json://SECRET-url {tmp_path} 1"
    assert settings.redact(text) == f"[hidden] [hidden] [hidden] {tmp_path} 1"


@pytest.mark.parametrize(
    ("arguments", "secret"),
    [
        (["--token", "open sesame"], "open sesame"),
        (["--API-Key=sesame-seed"], "sesame-seed"),
        (["run", "-e", "DB_PASSWORD=sesame-seed", "image"], "sesame-seed"),
        (["--header", "Authorization: Bearer sesame.seed"], "sesame.seed"),
        (["--config", '{"apiKey": "sesame-seed"}'], "sesame-seed"),
        (["postgresql://me:sesame@seed@db.example/main"], "sesame@seed"),
        (["https://mcp.example/sse?access_token=sesame-seed&v=2"], "sesame-seed"),
        (["https://hooks.example/services/T4a9c0e71b2d85f36"], "T4a9c0e71b2d85f36"),
        (["ghx_4a9c0e71b2d85f36"], "ghx_4a9c0e71b2d85f36"),
    ],
)
@pytest.mark.parametrize("table", ["mcp.a", "notices"])
def test_a_secret_in_a_command_is_hidden(tmp_path, table, arguments, secret):
    settings = load(tmp_path, f"{table}.command = {json.dumps(['program', *arguments])}")
    assert settings.redact(f"refused {secret}!") == "refused [hidden]!"


def test_a_commands_ordinary_arguments_are_not_hidden(tmp_path):
    command = ["python", "-m", "samethread", "--repository", "acme/storefront", "--no-auth"]
    command += ["--read-only", "--key", str(tmp_path), "postgresql://db.example:5432/production"]
    text = " ".join(command)
    assert load(tmp_path, f"mcp.a.command = {json.dumps(command)}").redact(text) == text


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("NODE_ENV", "production", None),
        ("TZ", "America/Los_Angeles", None),
        ("AWS_REGION", "eu-central-1", None),
        ("LANG", "en_US.UTF-8", None),
        ("GIT_AUTHOR_NAME", "Zo\u00eb McAllister", None),
        ("AUTH_MODE", "disabled", None),
        ("API_URL", "http://localhost:3000/api/v2", None),
        ("MODEL", "claude-haiku-4-5", None),
        ("PGPASSWORD", "swordfish", "[hidden]"),
        ("GITHUB_PAT", "swordfish", "[hidden]"),
        ("API_KEY_PROD", "swordfish", "[hidden]"),
        ("DATABASE", "postgresql://me:swordfish@db/main", "[hidden]"),
        ("NOTES", "4a9c0e71b2d8", "[hidden]"),
        ("NOTES", "xKqPzmWvRtLb", "[hidden]"),
        ("HOOK", "https://hooks.example/T4a9c0e71b2d85f36", "[hidden]"),
    ],
)
def test_a_servers_tokens_are_hidden_and_its_words_stay(tmp_path, name, value, shown):
    settings = load(tmp_path, f'mcp.a = {{command = ["a"], env = {{{name} = "{value}"}}}}')
    assert settings.redact(value) == (shown or value)


def test_a_secret_is_hidden_in_part_and_as_json_spells_it(tmp_path):
    env = """DB = "postgresql://me:swordfish@db/main", PASSWORD = 'open "sesame"'"""
    settings = load(tmp_path, f'mcp.a = {{command = ["a"], env = {{{env}}}}}')
    assert settings.redact(json.dumps(["swordfish", 'open "sesame"'])) == '["[hidden]", "[hidden]"]'
