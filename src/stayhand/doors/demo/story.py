"""The whole demo, scene by scene."""

from __future__ import annotations

from contextlib import ExitStack

from stayhand.core.values import Json
from stayhand.doors.cli.approvals import answered
from stayhand.doors.cli.base import say
from stayhand.doors.cli.watch import Watch
from stayhand.doors.demo import commit, lost_edit, patch, payments
from stayhand.doors.demo.stage import Stage, temporary_project
from stayhand.project import Project


def tell(*, interactive: bool) -> Json:
    with temporary_project() as project, ExitStack() as stack:
        say("A scripted agent works in a temporary project. There is no model, and the money is not real.")
        watch = None
        if interactive:
            _open_dashboard(project, stack)
            watch = stack.enter_context(Watch(project, answered))
        else:
            say("With --yes or no terminal, the demo answers by itself.")
        stage = Stage(project, watch)
        task = patch.claim(stage)
        payments.play(stage)
        patch.finish(stage, task)
        commit.play(stage)
        lost_edit.play(stage)

        stage.scene("All of it is in the signed record")
        record = project.record.verify()
        told = f"{record['events']} events, and every signature holds." if record["ok"] else record["error"]
        stage.show("record verify", record["ok"], told)
        say("\nTo guard an agent of your own: stayhand init")
        if watch:
            watch.wait_for_enter("Look around the dashboard. Enter ends the demo, and removes its project. ")
        return {"ok": record["ok"], "answeredByItself": not interactive, "steps": stage.log}


def _open_dashboard(project: Project, stack: ExitStack) -> None:
    from stayhand.doors.cli.serve import open_browser
    from stayhand.doors.web.server import in_background

    server = stack.enter_context(in_background(stack.enter_context(Project(project.root, local=True))))
    say(f"Its dashboard: {server.link()}", bold=True)
    open_browser(server.link())
