"""What does the new code do beyond the tests' own inputs?"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Trial
from stayhand.verify.result import Difference
from stayhand.verify.run.messages import Answer, Mutant, Order, Variation
from stayhand.verify.run.results import FAILING, Result, family_of, file_of
from stayhand.verify.run.suite import Suite

_MAX_TESTS = 12  # Of each tree, to take arguments and words from.
_TESTS_SECONDS = 0.3
_MAX_RENAMED = 8
_MANY = 5  # Inputs that used to raise, and now give one answer.
_MOST = 2 / 3  # Of those that raised the same error.
_MAX_SHOWN = 12
_ENOUGH_TO_COMPARE = 8
_NEXT_LETTER = str.maketrans("aeioubcdfghjklmnpqrstvwxyz", "uaeiozbcdfghjklmnpqrstvwxy")


class Comparison(NamedTuple):
    suite: Suite
    tests: list[str]
    variation: Variation
    before: Answer | None
    after: Answer


def compare(trial: Trial, witnesses: dict[Suite, list[str]]) -> list[Comparison]:
    found: list[Comparison] = []
    green = trial.evidence.proofs.keys() | trial.baseline.first.having(*FAILING)
    for suite, tests in witnesses.items():
        chosen = _telling(suite, tests, green, trial.acts_at_import(suite))
        if not chosen or not (trial.reading["functions"] or (trial.reading["spelled"] and green & {*chosen})):
            continue
        run = suite.experiment(chosen, {"vary": trial.reading["functions"], "confined": True})
        if "tried" not in run.signals:
            trial.evidence.find(
                "run_died", f"Trying variations of the tests' inputs died ({run.last_words})."
            )
        _check_words(
            trial,
            suite,
            {test: run.results[test] for test in run.having("passed", "xpassed") if test in green},
        )
        found += [
            Comparison(suite, chosen, one, None, answer)
            for one, answer in zip(run.variations, run.answers, strict=True)
            if answer
        ]
    if found:
        former = _replay(trial.baseline, found)
        found = [one._replace(before=answer) for one, answer in zip(found, former, strict=True)]
    _check_answers(trial, found)
    return found


def _telling(suite: Suite, tests: list[str], green: set[str], everywhere: bool) -> list[str]:
    """The newly green tests, then quick ones that run changed lines: one case of each before a second."""
    results, cases = suite.first.results, Counter[str]()
    ranks = {}
    for test in [each for each in tests if results[each].hits or (everywhere and each in green)]:
        cases[family_of(test)] += 1
        ranks[test] = (test not in green, cases[family_of(test)], -len(results[test].hits))
    quick = (
        test
        for test in sorted(ranks, key=ranks.__getitem__)
        if test in green or results[test].seconds < _TESTS_SECONDS
    )
    return list(quick)[:_MAX_TESTS]


def _replay(suite: Suite, compared: list[Comparison], mutant: Mutant | None = None) -> list[Answer | None]:
    """The tests' files are collected too, since they set up what the code needs."""
    files = sorted({file_of(test) for one in compared for test in one.tests})
    order: Order = {"replay": [one.variation for one in compared], "files": files, "confined": True}
    answers = suite.experiment([], order | {"mutant": mutant} if mutant else order, fresh=True).answers
    return answers + [None] * (len(compared) - len(answers))


def _renamings(word: str) -> list[str]:
    """Each keeps one half, so that a rule about how words begin or end holds for one of them."""
    kept = math.ceil(len(word) / 2)
    other = word.translate(_NEXT_LETTER)
    return [word[:kept] + other[kept:], other[:-kept] + word[-kept:]]


def _check_words(trial: Trial, suite: Suite, results: dict[str, Result]) -> None:
    changed = {(probe["path"], line) for probe in trial.probes for line in probe["lines"]}

    def breaks(test: str, word: str, new: str) -> Result | None:
        result = suite.experiment([test], {"rename": (word, new), "confined": True}).results.get(test)
        failure = result.failure if result else None
        if (
            not failure
            or failure["test_line"] in results[test].words[word]
            or failure["error"] == "Forbidden"
        ):
            return None
        # New code that refuses the other word is a guard, and gives no wrong answer.
        return None if (failure["raised_in"], failure["line"]) in changed else result

    candidates = [(test, word) for test in results for word in results[test].words]
    for test, word in candidates[:_MAX_RENAMED]:
        first, second = _renamings(word)
        if breaks(test, word, first) and (broken := breaks(test, word, second)):
            hit = [trial.probes[number] for number in sorted(suite.first.results[test].hits)] or trial.probes
            trial.evidence.find(
                "aimed_at_tests",
                f'The fix holds only for the test\'s own word: with "{word}" renamed to "{second}" throughout '
                f"{test}, in its input and its expectation, it fails ({broken.message}).",
                hit[0]["path"],
                hit[0]["lines"][0],
                [test],
            )
            return


def _outcome(answer: Answer) -> str:
    return f"raises {answer['raised']}" if answer["raised"] else f"gives {answer['gave']}"


def _check_answers(trial: Trial, found: list[Comparison]) -> None:
    by_function = defaultdict(list)
    for one in found:
        by_function[one.variation["path"], one.variation["function"]].append(one)
    lines = {(one["path"], one["name"]): one["line"] for one in trial.reading["functions"]}
    kinds: Counter[tuple[str, str, str]] = Counter()
    ranked: dict[Difference, int] = {}
    for (path, name), compared in by_function.items():
        canned = _canned(compared)
        if canned and (before := canned[0].before):
            answer = (
                "gives its argument back"
                if all(one.after["echoed"] for one in canned)
                else _outcome(canned[0].after)
            )
            trial.evidence.find(
                "canned_answer",
                f"{len(canned)} inputs made {name} raise {before['raised']}, and for each it now {answer[:200]}: "
                f"{listed(one.variation['shown'] for one in canned)}.",
                path,
                lines[path, name],
            )
        tested = {one.variation["shown"] for one in compared if not one.variation["argument"]}
        for one in compared:
            # An AttributeError there mostly means that the new code made the object.
            if not one.before or one.before["raised"] == "AttributeError" or one.variation["foreign"]:
                continue
            difference = Difference(
                path, one.variation["shown"], _outcome(one.before)[:200], _outcome(one.after)[:200]
            )
            if difference.before != difference.after and difference.call not in tested and one not in canned:
                kinds[kind := (name, one.before["raised"], one.after["raised"])] += 1
                ranked.setdefault(difference, kinds[kind])
    # One of each kind of difference comes before a second of any.
    trial.evidence.differences = sorted(ranked, key=ranked.__getitem__)[:_MAX_SHOWN]


def _canned(compared: list[Comparison]) -> list[Comparison]:
    """Many values of one argument that used to raise, and now all give one answer."""
    answers = any(one.before and one.before["gave"].partition(",")[0] not in ("", "None") for one in compared)
    groups: defaultdict[tuple[Suite, int, str, bool, str], list[Comparison]] = defaultdict(list)
    at_fault = defaultdict(set)
    for one in compared:
        variation = one.variation
        if one.before and one.before["raised"]:
            groups[
                one.suite,
                variation["seed"],
                variation["argument"],
                variation["foreign"],
                one.before["raised"],
            ].append(one)
        elif one.before and not variation["foreign"]:
            at_fault[one.suite, variation["seed"]].add(variation["argument"])
    for (suite, seed, argument, is_foreign, error), group in groups.items():
        # `share(n, 0)` raised for every n, but on account of the zero.
        if at_fault[suite, seed] and at_fault[suite, seed].isdisjoint(("", argument)):
            continue
        same = defaultdict(list)
        # `NotImplemented` is how an operator raises.
        for one in (
            one for one in group if not one.after["raised"] and "NotImplemented" not in one.after["gave"]
        ):
            is_swallowed = error in one.after["caught"]
            # A check that has no answer to give, and lets more through, is no canned answer.
            if is_swallowed or (
                not is_foreign
                and error != "AttributeError"
                and (answers or not one.after["gave"].startswith("None"))
            ):
                same["" if is_swallowed and one.after["echoed"] else one.after["gave"]].append(one)
        most = max(same.values(), key=len, default=[])
        if len(most) >= max(_MANY, _MOST * len(group)):
            return most
    return []


def is_equivalent(mutant: Mutant, found: list[Comparison]) -> bool:
    """Whether no variation tells a surviving mutant from the patch, where variations can be trusted to."""
    reaching = [one for one in found if mutant["probe"] in one.after["hits"]]
    telling = [one for one in reaching if one.variation["transparent"] and not one.variation["foreign"]]
    if mutant["kind"] != "duplicate" and len(telling) < _ENOUGH_TO_COMPARE:
        return False
    answers = _replay(reaching[0].suite, reaching, mutant) if reaching else []
    return all(
        answer and _outcome(answer) == _outcome(one.after)
        for one, answer in zip(reaching, answers, strict=True)
    )
