import pytest

ALLOW = '[[rule]]\ntool = "pay"\ndecision = "allow"\n'


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(project, configure, paid):
    """A payment that a rule allows. Its numbers go to `paid`."""
    configure(ALLOW)

    @project.tool(wait=False, target=["n"])
    def pay(n: int) -> str:
        paid.append(n)
        return "paid"

    return pay
