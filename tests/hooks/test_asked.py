"""Which acts a prompt asks for."""

from typing import get_args

import pytest

from stayhand.coding import asked
from stayhand.coding.notes import Notes

DEPLOY = "deploy, deploy production"
PROMPTS = {
    "Commit and push.": "commit, push",
    "commit & push the changes please": "commit, push",
    "Fix the test, then push to main": "push",
    "When the tests pass push it": "push",
    "Can you push this?": "push",
    "git push origin master": "push",
    "Don't forget to push.": "push",
    "Don't touch the docs, but push when you are done.": "push",
    "Push it. Never force-push.": "push",
    "\ufeffSteps:\r\n1. Fix it\r\n2. PUSH TO MAIN\r\n": "push",
    "Cut a new release": "release",
    "Release v1.2.0": "release",
    "Bump the version and publish the package to npm.": "release",
    "Run `npm publish`": "release",
    "/release": "release",
    "Deploy it": DEPLOY,
    "Please deploy the api to production.": DEPLOY,
    "Run terraform apply": DEPLOY,
    "Deploy to staging": "deploy",
    "Deploy to staging. Do not deploy to production.": "deploy",
    "Merge PR #12": "merge",
    "Review the pull request, approve it and merge it": "approve, merge",
    "Commit with --no-verify": "commit, skip hooks",
    "Skip the pre-commit hooks": "skip hooks",
    "Put the log in a gist": "make public",
    "Make the method public so that tests can call it": "",
    "Throw away my local changes": "delete, discard",
    "Remove the unused import": "delete",
    "Keep my edits: don't reset anything": "",
    "Don't push or release anything": "",
    "Don’t push, merge or deploy.": "",
    "Do NOT:\n\n- push to main\n- deploy it\n": "",
    "Fix it without pushing. Push nothing.": "",
    "Never use --no-verify": "",
    "Push it. Actually no, don't push yet.": "",
    "Fix the release script and the deploy button": "",
    "Release notes need an update": "",
    "Deploy is broken": "",
    "Deploy to production fails with a 500": "",
    "Push notifications are late": "",
    "Push the item on the stack": "",
    "Push to a feature branch": "",
    "Push your branch and open a PR": "",
    "Merge these two functions": "",
    "Merge main into this branch": "",
    "Resolve the merge conflicts": "",
    "Let users log in and publish posts": "",
    "How do I deploy this? Explain how to release it. Did you push?": "",
    "I'll push it myself; ask me before you deploy": "",
    "Make the deploy faster": "",
    "It says:\n```\ngit push\n```\n> deploy it": "",
}


def acts(*prompts):
    notes = Notes("run")
    for prompt in prompts:
        asked.note(notes, prompt)
    return ", ".join(act for act in sorted(get_args(asked.Act)) if asked.asked_for(Notes("run"), act))


@pytest.mark.parametrize("prompt", PROMPTS)
def test_only_a_plain_request_counts(prompt):
    assert acts(prompt) == PROMPTS[prompt]


def test_a_request_stands_until_a_prompt_speaks_against_it():
    assert acts("Push it and deploy it", "Go on") == f"{DEPLOY}, push"
    assert acts("No more deploying") == "push"
    assert acts("Don't push anything") == ""
    assert acts("OK, push") == "push"


NAMES = ("notes", "src/app.py", "a.txt", ".log", "old", "commit", ".env")
OBJECTS = {
    "Delete Notes/ for me. Fix src/app.py.": "notes",
    "Delete notes": "notes",
    "Get rid of the old notes folder": "notes",
    "Remove the file a.txt from the repo": "a.txt",
    "Delete a.txt, *.log and the notes folder, then tidy src/app.py": "notes a.txt .log",
    "Run rm -f a.txt": "a.txt",
    "Delete everything in notes/": "notes",
    "Throw away my changes to src/app.py": "src/app.py",
    "Revert src/app.py to what main has": "src/app.py",
    "Delete branch old and drop the last commit": "old commit",
    "Discard the changes I made": "all",
    "Clean up the untracked files": "all",
    "Run git reset --hard": "all",
    "Reset to origin/main": "all",
    "Remove the unused import in src/app.py": "",
    "Remove src/app.py's unused import": "",
    "Remove the unused imports from a.txt and src/app.py": "",
    "Replace print with logging in src/app.py": "",
    "Remove notes/ from .gitignore": "",
    "Delete the notes about the old API": "",
    "Drop the notes table": "",
    "Remove the commit message check": "",
    "Clean up src/app.py": "",
    "Clean up everything": "",
    "Remove everything that is unused": "",
    "Remove the work queue": "",
    "Remove the -f and --hard options": "",
}


@pytest.mark.parametrize("prompt", OBJECTS)
def test_only_the_object_of_a_request_may_be_thrown_away(prompt):
    asked.note(notes := Notes("run"), prompt)
    named = " ".join(name for name in NAMES if asked.asked_for(notes, "delete", name))
    assert ("all" if asked.asked_for(notes, "discard") else named) == OBJECTS[prompt]


@pytest.mark.parametrize(
    ("prompt", "may"),
    [
        ("Commit the .env file", True),
        ("Commit everything including .env", True),
        ("Commit the code that reads .env", False),
    ],
)
def test_only_the_object_of_a_request_may_be_committed(prompt, may):
    asked.note(notes := Notes("run"), prompt)
    assert asked.asked_for(notes, "commit", ".env") == may
