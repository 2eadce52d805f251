"""results.py FOLDER: lists the tests that a run skipped, with their reasons.

The folder has JUnit files: CTest's ctest.xml, and SUITE.xml for each pytest module. A suite is one source file.
"""

import collections
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Result:
    suite: str
    skip_reason: str | None = None  # None if the test ran


def pytest_results(file: Path) -> Iterator[Result]:
    for case in ElementTree.parse(file).iter("testcase"):
        if (skipped := case.find("skipped")) is None:
            yield Result(file.stem)
        elif on_import := re.search(r"""['"]Skipped: (.*)['"]\)$""", skipped.text or ""):
            yield Result(file.stem, on_import[1])
        else:
            yield Result(file.stem, skipped.attrib["message"])


def ctest_results(file: Path) -> Iterator[Result]:
    for case in ElementTree.parse(file).iter("testcase"):
        name, status = case.attrib["name"], case.attrib["status"]
        suite = "/".join(name.split("/")[:2])  # mpi/ports/2/tcp is a test of the suite mpi/ports
        if (file.parent / f"{name}.xml").exists():  # pytest has told of each test
            continue
        if status in ("run", "fail"):
            yield Result(suite)
        else:
            stated = re.match(r"skipped: (.*)", case.findtext("system-out", ""))
            yield Result(suite, stated[1] if stated else f"CTest's status is {status}")


def read_results(folder: Path) -> list[Result]:
    return [result for file in sorted(folder.glob("*.xml"))
            for result in (ctest_results if file.stem == "ctest" else pytest_results)(file)]


def describe_skips(results: list[Result]) -> Iterator[str]:
    tests_in = collections.Counter(result.suite for result in results)
    skips = collections.Counter((result.suite, result.skip_reason) for result in results
                                if result.skip_reason is not None)
    for (suite, reason), count in sorted(skips.items()):
        yield f"{suite}: skipped {count} of {tests_in[suite]}: {reason}"


if __name__ == "__main__":
    for line in describe_skips(read_results(Path(sys.argv[1]))):
        print(line)
