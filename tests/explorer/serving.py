from contextlib import contextmanager
from threading import Thread

from samethread_conformance.explorer.play import Play
from samethread_conformance.explorer.server import Explorer
from samethread_model.world import Terms


@contextmanager
def serving():
    with Explorer(Play.new(Terms())) as server:
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
