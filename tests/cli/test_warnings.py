"""A run whose tool call failed or was denied is nowhere a plain success."""

from mcp import Client

from samethread.cli.tools import server as tools
from samethread.testing import on_a_loop

FAILED = "The tool fetch failed: no route."


def run(rig, *warnings):
    id = rig.run_now()
    rig.finish(text="All is well.", warnings=warnings)
    return id


def test_every_view_marks_it_until_a_run_has_none(cli, rig):
    rig.add()
    rig.start()
    id = run(rig, FAILED)
    for line in ("list", "runs", "show t", f"show {id}"):
        assert "ok with 1 warning" in cli(line).stdout, line
    found = [*cli.json("list"), *cli.json("runs"), cli.json("show t"), cli.json("show", id)]
    assert [each["warnings"] for each in found] == [[FAILED]] * 4
    run(rig)
    assert [each.title for each in rig.notices] == ["t: ok with warnings", "t: ok"]
    assert "warning" not in cli("list").stdout and cli.json("show t")["warnings"] == []


def test_an_agent_that_lists_tasks_is_told_in_brief(cli, rig):
    rig.add()
    rig.start()
    run(rig, FAILED, *["x" * 1000] * 20)

    @on_a_loop
    async def check():
        async with Client(tools("echo")) as client:
            (task,) = (await client.call_tool("list_tasks")).structured_content["tasks"]
        assert task["warnings"] == [FAILED, *["x" * 499 + "…"] * 2, "and 18 more"]

    check()


def test_a_follow_up_whose_key_is_unchanged_gives_notice_of_it(rig):
    rig.add(target="mine")
    rig.start()
    for warnings in [(), (), (FAILED,), ()]:
        rig.run_now()
        rig.report("same")
        rig.finish(warnings=warnings)
    assert [notice.body for notice in rig.notices] == ["found same", f"found same\n{FAILED}"]


def test_what_is_too_long_to_keep_is_not_dropped_in_silence(cli, rig):
    rig.add()
    rig.start()
    rig.run_now()
    rig.finish(text="x" * 100_001, warnings=tuple(map(str, range(150))))
    warnings = cli.json("show t")["warnings"]
    assert "first 100,000 of the answer's 100,001 characters" in warnings[0]
    assert warnings[1:] == [*map(str, range(98)), "52 more warnings are left out."]


def test_json_tells_an_interrupted_run_from_one_that_goes_on(cli, rig):
    def interrupted():
        found = [*cli.json("list"), *cli.json("runs"), cli.json("show", id)]
        return [each.get("interrupted") for each in found]

    rig.add()
    rig.start()
    id = rig.run_now()
    assert interrupted() == [None] * 3
    rig.crash()
    assert interrupted() == [True] * 3
