from samethread.testing import RuntimeContract


class TestCodex(RuntimeContract):
    pass
