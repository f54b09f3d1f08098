"""A plan whose payment times out. Running it again repeats nothing, and finishes once a person has checked.

python onboarding_plan.py
stayhand operations resolve op_... --happened
python onboarding_plan.py
"""

import stayhand

project = stayhand.Project()


def note(file: str, line: str) -> None:
    with open(file, "a") as log:
        print(line, file=log)


@project.tool(trusted=True)
def create_account(email: str) -> dict:
    note("accounts.txt", email)
    return {"id": "acct_1", "email": email}


@project.tool(trusted=True)
def charge(account: str, amount: float) -> str:
    note("payments.txt", f"{account} {amount}")
    raise TimeoutError("The bank took the money, and its reply was lost.")


@project.tool(trusted=True)
def send_welcome(to: str, account: str) -> str:
    note("mails.txt", f"{to} {account}")
    return "Sent."


EMAIL = "ada@example.com"
plan = project.plan(f"onboard {EMAIL}")
plan.step("account", create_account, {"email": EMAIL}, keep=["id"])
plan.step("charge", charge, lambda done: {"account": done["account"]["id"], "amount": 20}, after="account")
plan.step(
    "welcome",
    send_welcome,
    lambda done: {"to": EMAIL, "account": done["account"]["id"]},
    after=["account", "charge"],
)

if __name__ == "__main__":
    with project.run(agent="onboarding", prompt=f"Onboard {EMAIL} and charge the first month"):
        report = plan.run()
    for steps in (report.completed, report.failed, report.unknown, report.not_started):
        for name, step in steps.items():
            print(f"{name}: {step.state}. {step.reason or ''}")
