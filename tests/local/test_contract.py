from samethread.testing import RuntimeContract


class TestLocal(RuntimeContract):
    retirements = ("deleted", "archived")
