import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from stayhand import GuardExceededError
from tests.tasks.support import BOT, OTHER, add, head, refused, state_of, task_in


def bounds(limit):
    return [limit[name] for name in ("maxPending", "maxChildren", "maxDepth", "mode")]


def test_advisory_warns_and_enforce_refuses(project):
    project.limits.set(max_pending=1)
    assert project.limits.check() == {"passed": True, "warnings": []}
    assert project.tasks.add("First")["warnings"] == []
    check, second = project.limits.check(), project.tasks.add("Second")
    assert not check["passed"] and "max_pending is 1" in check["warnings"][0]
    assert second["warnings"] == project.tasks.show(second["id"])["metadata"]["warnings"] == check["warnings"]
    project.limits.set(enforce=True)
    before = head(project)
    with pytest.raises(GuardExceededError) as caught:
        add(project, actor=BOT)
    assert pickle.loads(pickle.dumps(caught.value)).code == "GUARD_EXCEEDED"
    assert (head(project), project.limits.check()["passed"]) == (before, False)


def test_pending_is_every_state_but_done_and_canceled(project):
    for state in ("DRAFT", "READY", "IN_PROGRESS", "BLOCKED", "IN_REVIEW", "DONE", "CANCELED"):
        task_in(project, state)
    assert project.limits.set(max_pending=6, enforce=True)["use"]["pending"] == 5
    add(project)
    with refused("GUARD_EXCEEDED"):
        add(project, draft=True)


def test_children_are_direct_ones_and_roots_are_at_depth_zero(project):
    project.limits.set(max_children=1, max_depth=2, enforce=True)
    root, _ = add(project), add(project)
    grandchild = add(project, parent=add(project, parent=root))
    with refused("GUARD_EXCEEDED", "max_children"):
        add(project, parent=root)
    with refused("GUARD_EXCEEDED", "max_depth", "depth 3"):
        add(project, parent=grandchild)
    project.limits.set(max_depth=0)
    assert project.limits.check()["passed"]


def test_a_parent_scope_covers_its_whole_subtree_and_nothing_else(project):
    top, outside = add(project), add(project)
    child = add(project, parent=top)
    project.limits.set(scope=f"parent:{top}", max_pending=2, max_children=1, max_depth=2, enforce=True)
    grandchild = add(project, parent=child)
    assert [len(project.limits.check(id)["warnings"]) for id in (top, child, grandchild, outside)] == [
        2,
        2,
        2,
        0,
    ]
    assert project.limits.show()[0]["use"] == {"pending": 2, "children": 1, "depth": 2}
    project.tasks.done(grandchild, "n")
    assert len(project.limits.check(top)["warnings"]) == 1


def test_the_config_the_global_and_the_parent_limit_each_keep_their_mode(project, configure):
    configure("[limits]\nmax_pending = 1")
    top = add(project)
    project.limits.set(max_pending=3, enforce=True)
    project.limits.set(scope=f"parent:{top}", max_children=0)
    assert [(each["source"], each["scope"], each["mode"]) for each in project.limits.show()] == [
        ("config", "global", "advisory"),
        ("set", "global", "enforce"),
        ("set", f"parent:{top}", "advisory"),
    ]
    assert len(project.tasks.add("Child", parent=top)["warnings"]) == 2
    add(project)
    with refused("GUARD_EXCEEDED", "max_pending is 3"):
        add(project)
    assert project.limits.clear() == {"cleared": ["global", f"parent:{top}"]}
    configure('[limits]\nmode = "enforce"\nmax_pending = 1')
    project.limits.set(max_pending=100, actor=BOT)
    with refused("GUARD_EXCEEDED", "stayhand.toml"):
        add(project)


def test_a_second_set_keeps_what_it_does_not_name(project):
    project.limits.set(max_pending=5, enforce=True)
    assert bounds(project.limits.set(max_depth=2)) == [5, None, 2, "enforce"]
    assert bounds(project.limits.set(max_pending=9, enforce=False)) == [9, None, 2, "advisory"]


def test_a_bad_scope_or_number_is_refused(project):
    for scope in ("", "team", "parent", "parent:", "global:x", 7):
        with refused("BAD_INPUT"):
            project.limits.set(scope=scope, max_pending=1)
        with refused("BAD_INPUT"):
            project.limits.clear(scope)
    for number in (-1, 1.5, "3", True, 10**30, float("nan"), None):
        with refused("BAD_INPUT"):
            project.limits.set(max_pending=number)
    with refused("UNKNOWN_TASK"):
        project.limits.set(scope="parent:tsk_none", max_pending=1)
    assert project.limits.show() == []


def test_limits_hold_for_reopening(project):
    top = add(project)
    done = task_in(project, "DONE", parent=top)
    for scope, most in (("global", 1), (f"parent:{top}", 0)):
        project.limits.set(scope=scope, max_pending=most, enforce=True)
        assert project.tasks.guard(done, "reopen", reason="r")["code"] == "GUARD_EXCEEDED"
        with pytest.raises(GuardExceededError):
            project.tasks.move(done, "reopen", reason="r")
        project.limits.clear(scope)
    assert state_of(project, done) == "DONE"
    project.limits.set(max_pending=1)
    assert project.tasks.move(done, "reopen", reason="r")["warnings"]


def test_limits_hold_for_a_subtree_that_moves(project):
    target, moved = add(project), add(project)
    add(project, parent=target)
    leaves = [add(project, parent=moved) for _ in range(3)]
    for scope, limit in [
        ("global", {"max_depth": 1}),
        ("global", {"max_children": 1}),
        (f"parent:{target}", {"max_pending": 4}),
        (f"parent:{target}", {"max_children": 2}),
        (f"parent:{moved}", {"max_depth": 1}),
    ]:
        project.limits.set(scope=scope, enforce=True, **limit)
        with refused("GUARD_EXCEEDED", *limit):
            project.tasks.edit(moved, parent=target)
        project.limits.clear()
    project.limits.set(scope=f"parent:{target}", max_pending=5, enforce=True)
    project.limits.set(max_pending=1, enforce=True)
    project.tasks.edit(moved, parent=target)
    assert project.tasks.show(leaves[0])["depth"] == 2
    assert project.tasks.edit(leaves[0], parent=target)["depth"] == 1  # within a full scope, nothing grows
    assert project.record.verify()["ok"]


def test_an_agent_tightens_a_persons_limit_and_never_loosens_it(project):
    project.limits.set(max_pending=5, enforce=True)
    assert bounds(project.limits.set(max_pending=3, max_depth=4, actor=BOT)) == [3, None, 4, "enforce"]
    assert bounds(project.limits.set(max_pending=5, max_depth=9, actor=BOT)) == [5, None, 9, "enforce"]
    for change, actor in (({"max_pending": 6}, BOT), ({"enforce": False}, BOT), ({"max_depth": 10}, OTHER)):
        with refused("PERSON_REQUIRED"):
            project.limits.set(actor=actor, **change)
    for scope in (None, "global"):
        with refused("PERSON_REQUIRED", "--own"):
            project.limits.clear(scope, actor=BOT)
    project.limits.clear(own=True, actor=BOT)
    assert bounds(project.limits.show()[0]) == [5, None, None, "enforce"]
    project.limits.set(max_pending=1, actor=BOT)
    assert bounds(project.limits.set(max_pending=50)) == [50, None, None, "enforce"]


def test_an_agent_clears_its_own_limit(project):
    assert project.limits.set(max_pending=0, enforce=True, which="bot")["setBy"] == ["bot"]
    assert project.limits.clear(which="bot") == {"cleared": ["global"]}
    assert project.limits.check()["passed"]


def test_of_twenty_threads_exactly_five_get_in(project):
    def attempt(_):
        try:
            return add(project, actor=BOT)
        except GuardExceededError:
            return None

    for round in range(1, 6):
        project.limits.set(max_pending=5 * round, enforce=True)
        with ThreadPoolExecutor(20) as pool:
            assert len(list(filter(None, pool.map(attempt, range(20))))) == 5
    assert project.record.verify()["ok"]


def test_of_twenty_processes_exactly_five_get_in(project, spawn):
    project.limits.set(max_pending=5, enforce=True)
    source = """
        import os, sys
        from stayhand import GuardExceededError, Project
        import stayhand.tasks.board, stayhand.tasks.local
        wait, go = os.pipe()
        for _ in range(20):
            if not os.fork():
                os.close(go)
                project = Project()
                project.tasks.counts()
                os.read(wait, 1)
                try:
                    project.tasks.add("Racing")
                    os.write(1, b"+")
                except GuardExceededError:
                    os.write(1, b"-")
                os._exit(0)
        os.close(go)
        for _ in range(20):
            os.wait()
    """
    assert sorted(spawn(source, stdin=subprocess.DEVNULL).stdout.read()) == ["+"] * 5 + ["-"] * 15
    assert project.tasks.counts()["READY"] == 5
