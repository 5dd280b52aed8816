"""Writing a corpus in the plain layout: JSON Lines beside a truth file."""

from pathlib import Path

from monitor.corpora.corpus import Corpus
from monitor.corpora.user_lists import user_line


def save_corpus(corpus: Corpus, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "writings.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(f"{writing.model_dump_json(exclude_none=True)}\n" for writing in corpus.writings)
    truth = "".join(f"{user_line(user, int(label))}\n" for user, label in corpus.labels.items())
    (folder / "risk_golden_truth.txt").write_text(truth, encoding="utf-8")
    return folder
