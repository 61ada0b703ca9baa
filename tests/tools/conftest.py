import pytest

from actors.arguments import conform
from actors.messages import ToolCall
from actors.ports import Invocation
from zot.tools.builtin import builtin_tools
from zot.tools.jobs import Jobs
from zot.tools.workspace import Workspace


class Bench:
    """The built-in tools in a folder of their own. `await bench.read(path="f")` runs one."""

    def __init__(self, folder, nursery):
        self.folder, self.workspace, self.jobs, self.progress = folder, Workspace(folder, {}), Jobs(nursery), []
        names = "read", "write", "edit", "bash", "grep", "find"
        self.tools = {tool.spec.name: tool for tool in builtin_tools(names, self.workspace, self.jobs, {}, [])}

    def __getattr__(self, name):
        def run(**arguments):
            tool = self.tools[name]
            self.invocation = Invocation(ToolCall("1", name, {}), conform(tool.spec, arguments), self.progress.append)
            return tool.run(self.invocation)

        return run

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path


@pytest.fixture
async def bench(tmp_path, nursery):
    (tmp_path / "work").mkdir()
    bench = Bench(tmp_path / "work", nursery)
    yield bench
    bench.workspace.close()
