"""The check of layers refuses what docs/architecture.md forbids."""

import layers
import pytest
from layers import SUPERVISOR


def findings(path: str, header: str) -> list[str]:
    return list(layers.findings_in_text(path, f'#include "{header}"\n', layers.read_layers()))


@pytest.mark.parametrize("path, header", [
    ("main.cpp", "node/node.hpp"), ("lead/a.cpp", "lead/hangs/b.hpp"), ("node/pmi/a.cpp", "node/program/b.hpp"),
    ("node/elf/a.cpp", "common/b.hpp"), ("common/a.cpp", "common/b.hpp")])
def test_the_supervisor_may_include_what_is_below(path: str, header: str) -> None:
    assert findings(SUPERVISOR + path, SUPERVISOR + header) == []


@pytest.mark.parametrize("path, header", [
    ("node/pmi/a.cpp", "node/node.hpp"), ("common/a.cpp", "lead/nodes/b.hpp"),  # up
    ("lead/a.cpp", "node/node.hpp"), ("node/pmi/a.cpp", "node/hangs/b.hpp"),  # sideways
    ("lead/a.cpp", "node/elf/b.hpp"), ("node/a.cpp", "lead/nodes/b.hpp"),  # down, but into another role
    ("lead/a.cpp", "lead/unlisted/b.hpp")])
def test_the_supervisor_may_not_include_upwards_sideways_or_across_roles(path: str, header: str) -> None:
    [finding] = findings(SUPERVISOR + path, SUPERVISOR + header)
    assert finding.endswith(f"may not include {SUPERVISOR}{header}")


@pytest.mark.parametrize("path, header", [
    ("mpid/event/a.cpp", "mpid/protocol/b.hpp"), ("mpid/launch/a.cpp", "mpid/placement/b.hpp"),
    ("mpid/daemon/a.cpp", SUPERVISOR + "common/b.hpp"), (SUPERVISOR + "common/a.cpp", "mpid/daemon/b.hpp"),
    ("libmpi/support/a.cpp", "mpid/event/b.hpp"), ("libmpi/support/a.cpp", "libmpi/coll/b.hpp"),
    ("libmpi/rma/a.cpp", "libmpi/transport/verbs/b.hpp"), ("libmpi/p2p/a.cpp", "libmpi/transport/shm/b.hpp")])
def test_other_folders_keep_to_their_layers_too(path: str, header: str) -> None:
    [finding] = findings(path, header)
    assert finding.endswith(f"may not include {header}")


@pytest.mark.parametrize("path, words", [("loose.cpp", "only main.cpp"), ("lead/unlisted/a.cpp", "no layer")])
def test_a_file_outside_the_listed_folders_is_refused(path: str, words: str) -> None:
    [finding] = findings(SUPERVISOR + path, "mpid/base/fd.hpp")
    assert words in finding
