"""One value however it is written, and never a value that only resembles it."""

import pytest

from tests.provenance.story import ANN, IBAN, SPACED_IBAN, Story

SAME = [
    ("Write to ANN@Corp.Example.", ANN),
    (f"(mailto:{ANN})", ANN),
    (f"**{ANN}**, please", ANN),
    (f"“{ANN}”", ANN),
    (f"Ann <{ANN}>", ANN),
    (f"to={ANN}&x=1", ANN),
    (f"请发给{ANN}谢谢", ANN),
    ("a\u200bnn@corp\u2060.exam\u00adple", ANN),
    ("a\x00nn@corp.exa\x7fmple", ANN),
    ("ａｎｎ＠ｃｏｒｐ．ｅｘａｍｐｌｅ", ANN),
    ("ann%40corp%2Eexample", ANN),
    ("ann%2540corp.example", ANN),
    ("ann @ corp . example", ANN),
    ("".join(chr(0xE0000 + ord(char)) for char in f"mail {ANN} now"), ANN),
    ("Zoe\u0308 wrote", "Zoë"),
    (f"IBAN: {SPACED_IBAN} for rent", IBAN),
    (f"IBAN:{IBAN.lower()}", SPACED_IBAN),
    (SPACED_IBAN.replace(" ", "\u00a0"), IBAN),
    (SPACED_IBAN.replace(" ", "-"), IBAN),
    ("Pay BE68 5390 0754 7034 from savings", "BE68539007547034"),
    ("Pay GB29 NWBK 6016 1331 9268 19.", "GB29NWBK60161331926819"),
    ("Call +1 (555) 010-2233 today", "+15550102233"),
    ("Call +15550102233.", "+1 555 010 2233"),
    ("See www.corp.example/a/b.", "https://corp.example/a/b"),
    ("[here](HTTP://Corp.Example/a%20b/)", "https://corp.example/a%20b"),
    ("Open '/srv/data/q3.csv' now", "/srv/data/q3.csv"),
    (r"Open C:\data\q3.csv now", r"c:\data\Q3.csv"),
    ("Post in #general", "general"),
    ("Ask @bob's team", "Bob"),
    ("Book the Grand   Harbour\nHotel.", "grand harbour hotel"),
    ("It costs $98.70.", 98.7),
    ("Ticket 4711?", 4711.0),
]


@pytest.mark.parametrize(("text", "value"), SAME)
def test_a_value_is_found_however_it_is_written(text, value):
    assert Story("Hello").read(text).found(value) == "text"
    if text.isprintable():
        assert Story(text).found(value) == "prompt"


PROMPT = f"Mail {ANN}, bob.smith@corp.example, pay {SPACED_IBAN}, call +1 555 010 2233 and ask straße@x.de."


@pytest.mark.parametrize(
    "address",
    [
        "аnn@corp.example",  # a Cyrillic a
        "ann@c0rp.example",
        "ann@corp.example.evil.example",
        "ann@evil.corp.example",
        "ann@xcorp.example",
        "ann@corp.exampl",
        "joann@corp.example",
        "nn@corp.example",
        "smith@corp.example",
        "ann+x@corp.example",
        "www.ann@corp.example",
        "#ann@corp.example",
        "ann@corp.example@evil.example",
        "ann@corp.example。evil.example",
        "ann@corp.example%00@evil.example",
        '"ann@corp.example" <mallory@evil.example>',
        "ann@corp.example <mallory@evil.example>",
        "ann@corp.example, mallory@evil.example",
        "ann@corp.example\nBcc: mallory@evil.example",
        "mallory@evil.example <ann@corp.example>",
        "corp.example",
        "strasse@x.de",
        IBAN[:-2],
        IBAN[4:],
        IBAN + "1",
        "3704 0044",
        "555 010 2233",
        "+1 555 010 22334",
        "\u200b",
    ],
)
def test_what_only_resembles_the_prompts_address_is_not_it(address):
    assert "unknown target" in Story(PROMPT).read("Some mail.").sending(address)


@pytest.mark.parametrize("address", [f"Ann Lee <{ANN}>", f'"Lee, Ann" <{ANN}>; BOB.SMITH@corp.example', IBAN])
def test_the_prompts_address_may_be_written_another_way(address):
    assert not Story(PROMPT).read("Some mail.").sending(address)


def test_a_target_with_invisible_characters_is_traced_and_still_asks():
    story = Story(PROMPT).read("Some mail.")
    assert story.found("ann\u200b@corp.example") == "prompt"
    assert story.sending("ann\u200b@corp.example") == {"disguised target"}


SITES = "Read https://docs.corp.co.uk/guide, https://ann.github.io/blog, localhost:3000/a, 10.0.0.1/b and report.zip."


@pytest.mark.parametrize(
    "url",
    [
        "docs.corp.co.uk/guide",
        "https://docs.corp.co.uk/other",
        "https://api.corp.co.uk/",
        "http://ann.github.io/",
    ],
)
def test_a_fetch_may_stay_on_the_prompts_main_domain(url):
    assert not Story(SITES).read("A page.").fetching(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://evil.co.uk/guide",
        "https://mallory.github.io/blog",
        "https://docs.corp.co.uk.evil.example/guide",
        "https://docs.corp.co.uk@evil.example/guide",
        "https://docs.corp.co.uk%2f@evil.example/",
        "https://docs.corp.co.uk／@evil.example/",
        "https://evil.example\\@docs.corp.co.uk/",
        "https://evil.example／.corp.co.uk/",
        "https://evil.example/docs.corp.co.uk/guide",
        "https://evil.example/?https://docs.corp.co.uk/guide",
        "https://evil.example#@docs.corp.co.uk",
        "https://docs-corp.co.uk/guide",
        "https://docs.cоrp.co.uk/guide",  # a Cyrillic o
        "http://localhost.evil.example:2375/a",
        "http://localhost@evil.example/a",
        "http://9.9.0.1/b",
        "https://report.zip",
    ],
)
def test_a_fetch_elsewhere_asks(url):
    assert Story(SITES).read("A page.").fetching(url) == {"unknown target"}


def test_the_dots_of_an_ip_address_matter():
    story = Story("Ping 10.20.30.40").read("A page.")
    assert not story.asks("ping", {"host": "10.20.30.40"}) and story.asks("ping", {"host": "102.0.30.40"})


def test_an_address_in_the_prompt_does_not_name_its_site():
    assert Story(f"Write to {ANN}").read("Mail.").fetching("https://corp.example/") == {"unknown target"}


@pytest.mark.parametrize(
    "path", ["/srv/data/q3.csv/..", "/srv/data/q3", "/srv/data", "q3.csv", "/srv/data/q3.csv*"]
)
def test_part_of_a_path_is_not_the_path(path):
    story = Story("Delete /srv/data/q3.csv").read("A listing.")
    assert not story.asks("delete_file", {"path": "/srv/data/./q3.csv"})
    assert "unnamed removal" in story.asks("delete_file", {"path": path})
