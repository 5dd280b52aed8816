"""Prints the tables of docs/recipe-results.md from `monitor compare`.

Usage: python -m benchmarks.recipe_tables FOLDER...   (each holds train/ and test/)
"""

import json
import subprocess
import sys
from pathlib import Path

PROTOCOLS = ("writing", "chunk")
# Each measure under the policy that aims at it, then the paper's rule.
COLUMNS = (
    *(("erde@5", "ERDE@5"), ("erde@50", "ERDE@50"), ("f-latency", "F_latency")),
    *(("paper", "ERDE@5"), ("paper", "ERDE@50"), ("paper", "F1")),
)
ERDE_COLUMNS = [column for column in COLUMNS if column[1].startswith("ERDE")]


def compare(folder: Path, *options: str) -> dict:
    command = [
        sys.executable,
        "-m",
        "monitor",
        "compare",
        folder / "train",
        folder / "test",
        "--json",
        *options,
    ]
    command += [f"--policy={policy}" for policy in dict(COLUMNS)]
    command += [f"--protocol={protocol}" for protocol in PROTOCOLS]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_head(labels: list[str], columns: list[tuple[str, str]]) -> None:
    print_row(*labels, *(f"`paper` {name}" if policy == "paper" else name for policy, name in columns))
    print("|" + "---|" * len(labels) + "--:|" * len(columns))


def shown(figures: dict | None, name: str) -> str:
    if figures is None:
        return "-"
    return f"{100 * figures[name]:.2f}" if name.startswith("ERDE") else f"{figures[name]:.3f}"


def print_ranking(runs: dict, recipes: list[str]) -> None:
    print_head(["Recipe"], list(COLUMNS))
    for recipe in sorted(recipes, key=lambda recipe: runs[f"{recipe} erde@50"]["ERDE@50"]):
        print_row(f"`{recipe}`", *(shown(runs.get(f"{recipe} {policy}"), name) for policy, name in COLUMNS))
    for trivial in ("alert everyone", "alert no one"):
        print_row(trivial, *(shown(runs[trivial], name) for _, name in COLUMNS))


def difference(gap: dict) -> str:
    points = f"{100 * gap['difference']:+z.2f}"
    return f"**{points}**" if gap["p"] < 0.05 else points


def main(folders: list[Path]) -> None:
    gaps = []
    for folder in folders:
        every = compare(folder, "--against=csa")
        forests = compare(folder, "--recipe=tvt-rf", "--against=csa:classifier=rf")
        for protocol in PROTOCOLS:
            print(f"## {folder.name}, {protocol} protocol\n")
            print_ranking(every["protocols"][protocol]["runs"], list(every["cpu_seconds"]))
            print()
            for recipe, document in (("tvt-nb", every), ("tvt-rf", forests)):
                found = document["protocols"][protocol]["differences"]
                cells = [difference(found[f"{recipe} {policy}"][name]) for policy, name in ERDE_COLUMNS]
                gaps.append([folder.name, protocol, f"`{recipe}`", *cells])
    print("## Does TVT beat plain CSA early?\n")
    print_head(["Corpus", "Protocol", "Recipe"], ERDE_COLUMNS)
    for row in gaps:
        print_row(*row)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]] or sys.exit(__doc__))
