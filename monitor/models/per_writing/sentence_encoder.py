"""A pretrained sentence encoder on ONNX Runtime, from the Hugging Face Hub or a folder."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.errors import MonitorError

# A token seldom has more. The cut spares the tokenizer the rest of a very long text.
_CHARACTERS_A_TOKEN = 32


class SentenceEncoder(NamedTuple):
    """Says where an encoder is, and pins its contents. It is loaded once in a process, on first use."""

    source: str
    """A folder or, if there is none of that name, a repository on the Hub."""
    file: str
    """The ONNX file within it. Beside it, at the top, is `tokenizer.json`."""
    tokens: int
    """How many of a text's first tokens are read."""
    revision: str
    """The repository's commit, and empty for a folder."""
    digest: str
    """The SHA-256 of both files."""

    @classmethod
    def pinned(cls, source: str, file: str, tokens: int) -> "SentenceEncoder":
        """The encoder as it is now."""
        tokenizer, network = _fetch(source, file, revision="")
        # The Hub's cache keeps each commit's files in a folder of that name.
        revision = "" if Path(source).is_dir() else tokenizer.parent.name
        return cls(source, file, tokens, revision, _digest(tokenizer.read_bytes(), network.read_bytes()))

    def load(self) -> Callable[[str], Floats]:
        """A function from a text to its embedding: the mean of its tokens' vectors, at unit length."""
        return _load(self)


@cache
def _load(encoder: SentenceEncoder) -> Callable[[str], Floats]:
    tokenizer, network = [
        path.read_bytes() for path in _fetch(encoder.source, encoder.file, encoder.revision)
    ]
    if _digest(tokenizer, network) != encoder.digest:
        raise MonitorError(
            f"Encoder {encoder.source}: its files are not those that the model was trained with. "
            "Restore them, or train again."
        )
    try:
        embed = _embedder(tokenizer, network, encoder.tokens)
        # The longest input, so that a limit of the network's shows now and not on some later writing.
        embed("a " * encoder.tokens)
    except ImportError as error:
        raise _not_installed(error) from None
    except Exception as error:
        raise MonitorError(
            f"Encoder {encoder.source}: it does not run ({' '.join(str(error).split())[:200]}). Give an ONNX "
            f"text encoder that takes {encoder.tokens} tokens, and returns a vector for each."
        ) from None
    return embed


def _embedder(tokenizer_json: bytes, network: bytes, tokens: int) -> Callable[[str], Floats]:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    settings = Tokenizer.from_str(tokenizer_json.decode())
    settings.padding, settings.truncation = None, Truncation(max_length=tokens)
    tokenizer, options = settings.compile(), onnxruntime.SessionOptions()
    # The service scales by processes, and idle threads of ONNX Runtime's would spin.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]

    def embed(text: str) -> Floats:
        # One text at a time: in a batch, padding and quantisation make each result depend on the others.
        own = tokenizer.encode(text[: tokens * _CHARACTERS_A_TOKEN])
        inputs = {"input_ids": own.ids, "attention_mask": own.attention_mask, "token_type_ids": own.type_ids}
        (vectors,) = session.run(None, {name: np.array([inputs[name]], np.int64) for name in wanted})[0]
        mean = vectors.mean(axis=-2, dtype=np.float64)
        return np.asarray(mean / np.sqrt((mean * mean).sum()))

    return embed


def _fetch(source: str, file: str, revision: str) -> list[Path]:
    names = "tokenizer.json", file
    if Path(source).is_dir():
        if missing := [name for name in names if not Path(source, name).is_file()]:
            raise MonitorError(f"Encoder {source}: the folder has no {missing[0]}. Copy it there.")
        return [Path(source, name) for name in names]
    try:
        from huggingface_hub import hf_hub_download

        return [Path(hf_hub_download(source, name, revision=revision or None)) for name in names]
    except ImportError as error:
        raise _not_installed(error) from None
    except Exception as error:
        raise MonitorError(
            f"Encoder {source}: there is no such folder, and the Hugging Face Hub did not give its files "
            f"({type(error).__name__}). Check the name and the network, or put {' and '.join(names)} "
            "in a folder of that name."
        ) from None


def _digest(tokenizer_json: bytes, network: bytes) -> str:
    return hashlib.sha256(tokenizer_json + network).hexdigest()


def _not_installed(error: ImportError) -> MonitorError:
    return MonitorError(f"The encoder recipe needs {error.name}. Install erisk-monitor[encoder].")
