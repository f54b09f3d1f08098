import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stayhand.core.masking import MASK, mask

SECRET = "hunter2xyzzy"


@pytest.mark.parametrize(
    "value",
    [
        *(
            {name: SECRET}
            for name in ("password", "apiKey", "X-API-Key", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD")
        ),
        *(
            {name: SECRET}
            for name in ("client_secret", "accessToken", "pin", "auth", "password2", "token_value")
        ),
        {"outer": [{"credentials": {"user": "a", "word": SECRET}}]},
        {"headers": [["Authorization", SECRET]]},
        {"headers": [{"name": "Cookie", "value": SECRET}]},
        ["mysql", "--password", SECRET, "db"],
        f"mysql --password {SECRET} db",
        f"https://user:{SECRET}@example.com/x",
        f"postgresql://user:p@ss{SECRET}@db/x",
        f"redis://:{SECRET}@db",
        f"https://example.com/?a=1&api_key={SECRET}&b=2",
        f"https://example.com/?key={SECRET}",
        f"https://example.com/#access_token={SECRET}",
        f"https://example.com/?next=%2Fa%3Ftoken%3D{SECRET}",
        f"https://hooks.slack.com/services/T0/B0/{SECRET}",
        f"Authorization: Basic {SECRET}",
        f"curl -H 'Authorization: Bearer {SECRET}' x",
        f"curl -u ada:{SECRET} x",
        f"Cookie: a=1; sid={SECRET}",
        f"sent Bearer {SECRET} twice",
        f"export GITHUB_TOKEN='{SECRET} with spaces'",
        f"Server=db;Password={SECRET};",
        json.dumps({"password": SECRET}),
        json.dumps({"body": json.dumps({"deeper": json.dumps({"token": [SECRET]})})}),
        '{"pass\\u0077ord": "' + SECRET + '"}',
        f'{{"token": "{SECRET}", "token": ""}}',
        f'failed for {{"token": "{SECRET}", "cut',
        f'failed for "{{\\"token\\": \\"{SECRET}\\"}}"',
        f"failed for {{'password': '{SECRET}'}}",
        *(
            f"use {prefix}{SECRET}0123456789"
            for prefix in ("sk-", "sk_live_", "ghp_", "xoxb-", "AIza", "glpat-")
        ),
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\nab-c\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
    ids=str,
)
def test_a_secret_is_masked(value):
    masked = mask({"argument": value})
    assert SECRET not in json.dumps(masked)
    assert MASK in json.dumps(masked)


@pytest.mark.parametrize(
    "value",
    [
        {"iban": "DE89370400440532013000", "amount": 98.7, "author": "Ada", "max_tokens": 5, "key": "user:1"},
        {"idempotency_key": "k1", "page_token": "p2", "shipping": "fast", "bypass": "a", "use_token": True},
        "https://example.com:8443/a@b?q=tokens&page=2",
        "git@example.com:team/repo.git",
        "Please reset my password before Friday: thanks. The task-list-for-the-next-quarter is long.",
        '{ "spaced" :  [1, 2.50] }',
        "3f786850e387550fdab836ed7e6dc881de23001b",
    ],
    ids=str,
)
def test_everything_else_stays_exact(value):
    assert mask(value) == value


def test_only_the_secret_part_of_a_url_goes():
    assert mask("https://a:b@example.com/p?token=t&x=1") == f"https://a:{MASK}@example.com/p?token={MASK}&x=1"


def test_a_tool_can_name_its_secrets():
    value = {"card": {"Holder-Code": 7}, "url": "https://example.com/?holder_code=7", "other": 7}
    assert mask(value, ["card.holder_code"]) == {
        "card": {"Holder-Code": MASK},
        "url": f"https://example.com/?holder_code={MASK}",
        "other": 7,
    }


@pytest.mark.parametrize(
    "piece", ["a", "a:", "://a:", "token=", '"', "[", "\\", "-", "--a ", "eyJ", "A", "Bearer "]
)
def test_hostile_text_finishes(piece):
    # Were any pattern quadratic, this would take hours and meet the suite's timeout.
    assert isinstance(mask({piece * 200_000: "x", "text": "=/" + piece * 200_000})["text"], str)


JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(JSON)
def test_the_original_is_untouched_and_a_secret_beside_anything_goes(value):
    given = {"a": value, "b": json.dumps([value, {"password": SECRET}])}
    before = json.dumps(given)
    assert SECRET not in json.dumps(mask(given))
    assert json.dumps(given) == before
