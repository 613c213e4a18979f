"""What becomes of conversations when `model.base_url` changes."""

import pytest

from samethread.runtime import Failed
from samethread.testing import on_a_loop
from tests.local.rig import LocalRig
from tests.support.model_server import ModelServer


@pytest.fixture
def other():
    with ModelServer() as server:
        yield server


@on_a_loop
async def test_history_goes_to_another_server_only_once_the_user_allows_it(rig, other):
    async with rig.driving() as driver:
        id = (await driver.run("private-question")).conversation
        moved = LocalRig(other, rig.folder)
        moved.configure(f'[model.moved]\n"{rig.server.url}" = "http://127.0.0.1:1/elsewhere"')
        with pytest.raises(Failed):
            await driver.runtime.say(id, "hello")
        with pytest.raises(Failed, match=f"at {rig.server.url}, but .* now {other.url}") as refusal:
            await driver.run("again", id)
        assert not other.requests and driver.runtime.store.get(id).turns == 1
        assert (await driver.run("a new conversation")).ok

        moved.configure(str(refusal.value).partition("\n\n")[2])  # The advice, as it is printed.
        assert (await driver.run("again", id)).ok and "private-question" in moved.context()
        moved.configure()
        assert (await driver.run("once more", id)).ok
        rig.configure()
        with pytest.raises(Failed, match=f"at {other.url}"):
            await driver.run("back", id)


@on_a_loop
async def test_an_address_that_never_answered_or_another_spelling_is_no_change(rig, other):
    async with rig.driving() as driver:
        LocalRig(other, rig.folder).fail()
        failed = await driver.run("first")
        rig.configure()
        assert not failed.ok and (await driver.run("second", failed.conversation)).ok
        path = rig.folder / "config.toml"
        path.write_text(path.read_text().replace("http:", "HTTP:").replace("/v1", "/v1/"))
        assert (await driver.run("third", failed.conversation)).ok
