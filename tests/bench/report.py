"""Results as Markdown tables and plots."""

import re
from pathlib import Path
from typing import Iterable, Optional

from contenders import FLOOR, OURS
from results import Result
from rows import SIZES, SWEEPS, size_name


def line_of(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def heading_of(columns: list[str]) -> str:
    return line_of(columns) + "\n|---|" + "--:|" * (len(columns) - 1)


def number(figure: Optional[float]) -> str:
    if not figure:
        return "-"
    return f"{figure:.0f}" if figure >= 100 else f"{figure:#.3g}"


def ratio_of(result: Result) -> str:
    if result.ratio is None:
        return "**failed**"
    text = f"{result.ratio:.3f}" if result.ratio < 0.1 else f"{result.ratio:.2f}"
    return text if result.holds else f"**{text}**"


def verdict_of(result: Result) -> list[str]:
    target = f"{'≥' if result.row.higher_wins else '≤'} {result.row.target}"
    return [ratio_of(result), target, "ok" if result.holds else "**missed**"]


def results_heading(names: list[str]) -> str:
    return heading_of(["Row", "Unit", *names, FLOOR, "Line (ns)", "Ratio", "Target", "Result"])


def result_line(result: Result, names: list[str]) -> str:
    row = result.row
    return line_of([row.name, row.unit, *(number(result.medians.get(name)) for name in [*names, FLOOR]),
                    f"{result.line_ns:.0f}" if result.line_ns else "-", *verdict_of(result)])


def comparison_heading(names: list[str]) -> str:
    return heading_of(["Row", "Unit", *names, "Pairs", "Ratio", "Target", "Result"])


def comparison_line(result: Result, names: list[str], pairs: int) -> str:
    return line_of([result.row.name, result.row.unit, *(number(result.medians.get(name)) for name in names), str(pairs),
                    *verdict_of(result)])


def sweep_table(results: dict[str, Result], mode: str) -> str:
    """The ratios of one transport, by size."""
    sweeps = {name.split()[1]: rows for name, rows in SWEEPS.items() if name.startswith(mode)}
    lines = [heading_of(["Size", *sweeps])]
    for index, size in enumerate(SIZES):
        found = [results.get(rows[index].name) for rows in sweeps.values()]
        if any(found):
            lines.append(line_of([size_name(size), *(ratio_of(result) if result else "-" for result in found)]))
    return "\n".join(lines) if len(lines) > 1 else ""


def launch_table(lines: list[list[str]]) -> str:
    columns = ["Ranks", "Messages of a rank", "Bytes of a rank", "Packets of the first node", "Bytes of the first node"]
    return "\n".join([heading_of(columns), *map(line_of, lines)]) if lines else ""


def plot(results: dict[str, Result], test: str, label: str, names: list[str], path: Path) -> None:
    from matplotlib import figure, rcParams, ticker  # only --write needs it

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mpid", "font.size": 9, "font.family": "sans-serif"})
    picture = figure.Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (mode, title) in zip(picture.subplots(1, 2), {"shm": "Shared memory", "tcp": "TCP"}.items()):
        sweep = [results[row.name].medians for row in SWEEPS[f"{mode} {test}"]]
        for name in names:
            axes.loglog(SIZES, [medians.get(name, float("nan")) for medians in sweep], label=name,
                        linewidth=2.2 if name == OURS else 1)
        axes.set(title=title, ylabel=label)
        axes.set_xticks([16 ** power for power in range(7)], [size_name(16 ** power) for power in range(7)])
        axes.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.minorticks_off()
        axes.grid(linewidth=0.3)
    picture.axes[0].legend()
    picture.savefig(path, metadata={"Date": None, "Creator": None})


def replace_tables(page: Path, tables: dict[str, str]) -> None:
    """Each takes the place of the table under its comment, such as <!-- rows -->."""
    text = page.read_text()
    for name, table in tables.items():
        comment = f"<!-- {name} -->\n\n"
        text, count = re.subn(rf"{comment}(\|.*\n)*", f"{comment}{table}\n", text)
        if count != 1:
            raise SystemExit(f"{page} has no comment <!-- {name} -->")
    page.write_text(text)
