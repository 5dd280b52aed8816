import io
import pickle
import random
import zipfile

import numpy as np
import orjson
import pytest

from monitor.checks.invariants import run
from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.models import archive


def altered(trained, manifest=None, **parts):
    text, stored = archive.unpack(trained.to_bytes())
    return archive.pack(orjson.dumps(orjson.loads(text) | (manifest or {})), stored | parts)


def test_a_saved_model_decides_as_before(trained, model_path, invented_test):
    loaded = ModelFile.load(model_path)
    assert loaded.version == trained.version
    assert run(loaded.engine(), invented_test.writings) == run(trained.engine(), invented_test.writings)


def test_the_file_holds_no_user_and_no_sentence(trained, invented_train):
    with zipfile.ZipFile(io.BytesIO(trained.to_bytes())) as members:
        contents = b"".join(members.read(name) for name in members.namelist()).lower()
    assert b"sourdough" in contents
    assert not any(user.encode() in contents for user in invented_train.labels)
    assert not any(writing.text.lower().encode() in contents for writing in invented_train.writings[:500])


def test_any_damage_is_refused_or_harmless(trained):
    data, chance = trained.to_bytes(), random.Random(0)
    refused = 0
    for at in [*chance.sample(range(len(data)), 200), *range(len(data) - 300, len(data))]:
        try:
            assert (
                ModelFile.from_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]).version
                == trained.version
            )
        except MonitorError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    "data", [b"", b"{}", pickle.dumps([1]), archive.pack(b"[]", {}), archive.pack(b"{}", {})]
)
def test_other_files_are_refused(data):
    with pytest.raises(MonitorError, match="not a model file"):
        ModelFile.from_bytes(data)


@pytest.mark.parametrize(
    "parts", [{"weights": np.zeros(3)}, {"prior": np.array(np.nan)}, {"fade": np.array(2.0)}]
)
def test_impossible_numbers_are_refused(trained, parts):
    with pytest.raises(MonitorError, match="damaged"):
        ModelFile.from_bytes(altered(trained, **parts))


@pytest.mark.parametrize("manifest", [{"format": 99}, {"kind": "os:system"}, {"space": "other"}])
def test_another_release_is_named_as_the_cause(trained, manifest):
    with pytest.raises(MonitorError, match="another release"):
        ModelFile.from_bytes(altered(trained, manifest))


def test_a_pickle_inside_is_never_run(trained, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    member, data = io.BytesIO(), io.BytesIO(trained.to_bytes())
    np.save(member, np.array([Touch()], object))
    with zipfile.ZipFile(data, "a") as members:
        members.writestr("extra.npy", member.getvalue())
    with pytest.raises(MonitorError):
        ModelFile.from_bytes(data.getvalue())
    assert not (tmp_path / "ran").exists()
