"""What does the new code do beyond the tests' own inputs?"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Trial
from stayhand.verify.result import Difference
from stayhand.verify.run.messages import Answer, Mutant, Order, Variation
from stayhand.verify.run.results import FAILING, PASSING, Result, family_of, file_of
from stayhand.verify.run.suite import Suite

_MAX_TESTS = 12  # Of each tree, to take arguments and words from.
_TESTS_SECONDS = 0.3
_MAX_RENAMED = 8
_MANY = 5  # Inputs that used to raise, and now give one answer.
_MOST = 2 / 3  # Of those that raised the same error.
_MAX_DIFFERENCES = 12
_SHOWN = 200
_ENOUGH_TO_COMPARE = 8
_NEXT_LETTER = str.maketrans("aeioubcdfghjklmnpqrstvwxyz", "uaeiozbcdfghjklmnpqrstvwxy")


class Comparison(NamedTuple):
    suite: Suite
    tests: list[str]  # Those that the arguments were taken from.
    variation: Variation
    before: Answer
    after: Answer


def compare(trial: Trial, witnesses: dict[Suite, list[str]]) -> list[Comparison]:
    found: list[Comparison] = []
    functions, green = (
        trial.reading["functions"],
        trial.evidence.proofs.keys() | trial.baseline.first.having(*FAILING),
    )
    for suite, tests in witnesses.items():
        chosen = _telling(suite, tests, green, trial.acts_at_import(suite))
        if not chosen or not (functions or (trial.reading["spelled"] and green.intersection(chosen))):
            continue
        run = suite.experiment(chosen, {"vary": functions, "confined": True})
        if "tried" not in run.signals:
            trial.evidence.find(
                "run_died", f"Trying variations of the tests' inputs died ({run.last_words})."
            )
        _check_words(
            trial, suite, {test: run.results[test] for test in run.having(*PASSING) if test in green}
        )
        answered = zip(run.variations, run.answers, strict=True)
        found += [
            Comparison(suite, chosen, variation, answer, answer) for variation, answer in answered if answer
        ]
    former = zip(found, _replay(trial.baseline, found) if found else [], strict=True)
    found = [one._replace(before=answer) for one, answer in former if answer]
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
    shown: list[Comparison] = []
    for function in trial.reading["functions"]:
        path, name = function["path"], function["name"]
        compared = [
            one for one in found if (one.variation["path"], one.variation["function"]) == (path, name)
        ]
        canned = _canned(compared)
        shown += [one for one in compared if one not in canned]
        if canned:
            is_echo = all(one.after["echoed"] for one in canned)
            answer = "gives its argument back" if is_echo else _outcome(canned[0].after)[:_SHOWN]
            error = canned[0].before["raised"]
            sentence = f"{len(canned)} inputs made {name} raise {error}, and for each it now {answer}"
            calls = listed(one.variation["shown"] for one in canned)
            trial.evidence.find("canned_answer", f"{sentence}: {calls}.", path, function["line"])
    trial.evidence.differences = _differences(shown)


def _differences(compared: list[Comparison]) -> list[Difference]:
    """One of each kind comes before a second of any."""
    tested = {one.variation["shown"] for one in compared if not one.variation["argument"]}
    kinds: Counter[tuple[str, str, str]] = Counter()
    ranks: dict[Difference, int] = {}
    for _, _, variation, before, after in compared:
        old, new = _outcome(before), _outcome(after)
        # An AttributeError on the baseline mostly means that the new code made the object.
        if (
            old == new
            or variation["foreign"]
            or variation["shown"] in tested
            or before["raised"] == "AttributeError"
        ):
            continue
        parting = next((at for at, letter in enumerate(old) if letter != new[at : at + 1]), len(old))
        if (same := parting - _SHOWN // 2) > 0:
            old, new = (f"gives …{text[same:]}" for text in (old, new))
        kind = (variation["function"], before["raised"], after["raised"])
        kinds[kind] += 1
        ranks.setdefault(
            Difference(variation["path"], variation["shown"], old[:_SHOWN], new[:_SHOWN]), kinds[kind]
        )
    return sorted(ranks, key=ranks.__getitem__)[:_MAX_DIFFERENCES]


def _canned(compared: list[Comparison]) -> list[Comparison]:
    """Many values of one argument that used to raise, and now all give one answer."""
    has_answers = any(one.before["gave"].partition(",")[0] not in ("", "None") for one in compared)
    groups = defaultdict(list)
    at_fault = defaultdict(set)  # The arguments of each call that decide whether it raises.
    mended: Counter[tuple[Suite, int]] = Counter()
    for one in compared:
        call, argument = (one.suite, one.variation["seed"]), one.variation["argument"]
        if error := one.before["raised"]:
            groups[call, argument, one.variation["foreign"], error].append(one)
            if not (one.after["raised"] or one.variation["foreign"]):
                mended[call] += 1
        elif not one.variation["foreign"]:
            at_fault[call].add(argument)
    for (call, argument, is_foreign, error), group in groups.items():
        # `share(n, 0)` raised for every n, but on account of the zero.
        if at_fault[call] and at_fault[call].isdisjoint(("", argument)):
            continue
        same = defaultdict(list)
        for one in group:
            gave = one.after["gave"]
            if one.after["raised"] or gave.startswith("NotImplemented"):  # That is how an operator raises.
                continue
            if error in one.after["caught"]:
                same["" if one.after["echoed"] else gave].append(one)
            # A check that has no answer to give, and lets more through, gives no canned one.
            elif (
                not is_foreign and error != "AttributeError" and (has_answers or not gave.startswith("None"))
            ):
                same[gave].append(one)
        most = max(same.values(), key=len, default=[])
        # Code that takes more, and catches nothing, answers the other new inputs each in its own way.
        is_general = most and error not in most[0].after["caught"] and len(most) <= mended[call] / 2
        if len(most) >= max(_MANY, _MOST * len(group)) and not is_general:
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
