import pytest

import cliquekit as ck


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")

    def write(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    def read(content, name="graph.clq", weights=None, **options):
        second = None if weights is None else write("weights.txt", weights)
        return ck.read_graph(write(name, content), node_weights=second, **options)

    return read
