"""A result as Markdown, for a pull request. Whatever came from the repository stays inside code spans."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from stayhand.core.text import counted, visible
from stayhand.verify.findings import NOTE, percent
from stayhand.verify.result import Claim, Verification

MAX_ROWS = 20
_SANDBOXES = {
    "none": "none, so no variations of code that touches files, processes or the network",
    "invented": "mutants and variations only",
    "all": "every run",
}
_PLAIN_WORD = re.compile(r"\(?[A-Za-z0-9%']*[),.:;]*")


def measures(result: Verification) -> list[tuple[str, str]]:
    artefact = result.artefact
    baseline, policy, mutants, tests = artefact.baseline, artefact.policy, artefact.mutants, artefact.tests
    covered = sum(len(file.covered_lines) for file in artefact.files)
    lines = covered + sum(len(file.uncovered_lines) for file in artefact.files)
    sampled = f", sampled from {mutants.total}" if mutants.total > mutants.tried else ""

    def share(value: float | None, detail: str, floor: float) -> str:
        return "unmeasured" if value is None else f"{percent(value)} ({detail}; floor {percent(floor)})"

    killed = f"{mutants.killed} of {mutants.tried} mutants killed{sampled}"
    rows = [
        ("Baseline", f"{baseline.commit[:12]} ({'pinned' if baseline.pinned else 'not pinned'})"),
        ("Tests", f"{tests.passed:,} of {tests.ran:,} passed"),
        ("Fix proven", "yes: red became green" if result.fix_proven else "no"),
        (
            "Coverage",
            share(result.diff_coverage, f"{covered} of {lines} changed lines", policy.coverage_floor),
        ),
        ("Strength", share(result.suite_strength, killed, policy.strength_floor)),
        ("Sandbox", _SANDBOXES[artefact.sandbox]),
    ]
    if [runner.name for runner in artefact.runners if runner.name != "pytest"]:
        rows.insert(1, ("Judged by", ", ".join(f"{one.name} ({one.decision})" for one in artefact.runners)))
    if hidden := artefact.hidden_tests:
        rows.append(("Hidden", f"{hidden.failed} of {counted(hidden.ran, 'test')} failed"))
    if artefact.cached:
        rows.append(("Cache", "this is an earlier result for the same tree"))
    return rows


def notes(result: Verification) -> Iterator[tuple[str, list[str]]]:
    """Titled lists of what decides nothing, and a reviewer should know."""
    if differences := result.artefact.what_else_changed:
        yield (
            "What else changed",
            [f"{one.call} {one.after}; on the baseline it {one.before}" for one in differences],
        )
    if remarks := [found.message for found in result.artefact.findings if found.effect == NOTE]:
        yield "Notes", remarks


def notable_claims(result: Verification) -> list[Claim]:
    """All of a few claims; of many, those that say more than that nothing changed."""
    claims = result.claims
    return claims if len(claims) <= 5 else [one for one in claims if one.classification != "no_regression"]


def small_diffs(result: Verification) -> Iterator[tuple[str, list[str]]]:
    """Each file's uncovered lines, then each surviving mutant: a title, and lines marked as in a diff."""
    for file in result.artefact.files:
        lines = [line for hunk in file.hunks for line in hunk.lines if line.covered is False]
        if lines:
            shown = [f"+{line.new:>5}  {line.text}" for line in lines[:MAX_ROWS]]
            yield f"Not covered: {file.path}", shown + more(len(lines))
    for mutant in result.artefact.mutants.survivors[:MAX_ROWS]:
        before, after = mutant.before.splitlines(), mutant.after.splitlines()
        shown = [f"-{line}" for line in before if line not in after] + [
            f"+{line}" for line in after if line not in before
        ]
        yield f"Survived: {mutant.path}:{mutant.line} ({mutant.kind})", shown


def more(count: int) -> list[str]:
    return [f"… and {count - MAX_ROWS:,} more"] if count > MAX_ROWS else []


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {visible(text)} {ticks}"


def _block(language: str, lines: list[str]) -> str:
    text = "\n".join(visible(line, keep="\t") for line in lines)
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def _sentence(text: str) -> str:
    """Prose that may quote the repository, with nothing left that could be markup, a link or a mention."""
    runs = groupby(visible(text).split(" "), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(words) if is_plain else _span(" ".join(words)) for is_plain, words in runs)


def markdown(result: Verification) -> str:
    parts = [f"## Stayhand: {result.decision}", _sentence(result.reason)]
    parts.append(
        "\n".join(["| Measure | Result |", "|---|---|", *(f"| {a} | {b} |" for a, b in measures(result))])
    )
    if claims := notable_claims(result):
        rows = [
            f"- {_span(c.node_id)}: {c.classification}, by the {c.oracle}'s test" for c in claims[:MAX_ROWS]
        ]
        parts += ["### Claims", "\n".join(rows + [f"- {line}" for line in more(len(claims))])]
    if diffs := list(small_diffs(result)):
        parts.append("### What the tests miss")
        parts += [f"{_sentence(title)}\n\n{_block('diff', lines)}" for title, lines in diffs]
    for title, lines in notes(result):
        parts += [f"### {title}", "\n".join(f"- {_sentence(line)}" for line in lines)]
    if result.next_steps:
        parts += ["### Next steps", "\n".join(f"- {_sentence(step.why)}" for step in result.next_steps)]
    return "\n\n".join(parts) + "\n"
