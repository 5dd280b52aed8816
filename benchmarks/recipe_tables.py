"""Prints the results of docs/recipes.md from `monitor compare`. Each FOLDER holds train/ and test/.

python -m benchmarks.recipe_tables FOLDER... [--recipe NAME]...
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

PROTOCOLS = ("writing", "chunk")
# Each measure under the policy that aims at it, and under the paper's rule.
FITTED = [("erde@5", "ERDE@5"), ("erde@50", "ERDE@50"), ("f-latency", "F_latency")]
PAPER = [("paper", "ERDE@50"), ("paper", "F1")]
TABLES = {"writing": FITTED, "chunk": PAPER}
ERDE_COLUMNS = [*FITTED[:2], ("paper", "ERDE@5"), ("paper", "ERDE@50")]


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
    command += [f"--policy={policy}" for policy in dict(FITTED + PAPER)]
    command += [f"--protocol={protocol}" for protocol in PROTOCOLS]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_head(labels: list[str], columns: list[str]) -> None:
    print()
    print_row(*labels, *columns)
    print("|" + "---|" * len(labels) + "--:|" * len(columns))


def shown(figures: dict, name: str) -> str:
    return f"{100 * figures[name]:.2f}" if name.startswith("ERDE") else f"{figures[name]:.3f}"


def print_results(compared: dict[Path, dict], protocol: str) -> None:
    columns = TABLES[protocol]
    tables = [document["protocols"][protocol]["runs"] for document in compared.values()]
    print_head(["Recipe"], [f"{folder.name} {name}" for folder in compared for _, name in columns])
    for recipe in next(iter(compared.values()))["cpu_seconds"]:
        if all(f"{recipe} {columns[0][0]}" in runs for runs in tables):
            cells = (shown(runs[f"{recipe} {policy}"], name) for runs in tables for policy, name in columns)
            print_row(f"`{recipe}`", *cells)
    for trivial in ("alert everyone", "alert no one"):
        print_row(trivial, *(shown(runs[trivial], name) for runs in tables for _, name in columns))


def difference(gap: dict) -> str:
    points = f"{100 * gap['difference']:+z.2f}"
    return f"**{points}**" if gap["p"] < 0.05 else points


def print_tvt_less_csa(folders: list[Path]) -> None:
    """With the same classifier. Bold marks p < 0.05 in a paired bootstrap, uncorrected."""
    print_head(["Corpus", "Protocol", "Less CSA"], [" ".join(column) for column in ERDE_COLUMNS])
    for folder in folders:
        for recipe, rival in (("tvt-nb", "csa"), ("tvt-rf", "csa:classifier=rf")):
            for protocol, table in compare(folder, f"--recipe={recipe}", f"--against={rival}")[
                "protocols"
            ].items():
                gaps = (table["differences"][f"{recipe} {policy}"][name] for policy, name in ERDE_COLUMNS)
                print_row(folder.name, protocol, f"`{recipe}`", *map(difference, gaps))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--recipe", action="append", default=[], metavar="NAME", help="Print only its rows.")
    given = parser.parse_args()
    chosen = [f"--recipe={name}" for name in given.recipe]
    compared = {folder: compare(folder, *chosen) for folder in given.folders}
    for protocol in PROTOCOLS:
        print_results(compared, protocol)
    if not chosen:
        print_tvt_less_csa(given.folders)


if __name__ == "__main__":
    main()
