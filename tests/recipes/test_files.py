"""A damaged file is refused, or runs. It never takes a compiled loop out of bounds."""

import numpy as np
import orjson
import pytest

from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.models import archive
from monitor.models.composed.model import ComposedModel
from monitor.training.composed import ComposedRecipe, Concepts, Leads, Ss3, UnslaRules
from monitor.training.recipes import RECIPES, NamedRecipe
from monitor.training.train import train

# Between them, these have every kind of component.
VARIED = ["unsla", "uqam", "lyr", "chepe", "bow-rf", "fhdo-pv", "fhdo-lstm"]
REFUSALS = (ValueError, KeyError, TypeError)


@pytest.mark.parametrize("recipe", VARIED)
def test_an_array_that_is_missing_or_misshapen_is_refused(recipe, model_of):
    parts = model_of(recipe).trained.to_parts()
    for name, array in parts.items():
        with pytest.raises(REFUSALS):
            ComposedModel.from_parts({other: parts[other] for other in parts if other != name})
        for damaged in (array[:0], *([array[:-1]] if not name.endswith("roots") else [])):
            with pytest.raises(REFUSALS):
                ComposedModel.from_parts(parts | {name: damaged})


@pytest.mark.parametrize("field", ["roots", "tested", "above"])
@pytest.mark.parametrize("value", [-2, 10**6, 0.5])
def test_a_tree_that_points_outside_itself_is_refused(field, value, model_of):
    parts = model_of("tvt-rf").trained.to_parts()
    name = f"model.reader.members.0.head.{field}"
    with pytest.raises(ValueError):
        ComposedModel.from_parts(parts | {name: np.array([value, *parts[name][1:]])})


@pytest.mark.parametrize("field", ["paths", "path_bounds"])
@pytest.mark.parametrize("value", [-2, 10**6, 0.5])
def test_a_words_path_that_leaves_the_tree_is_refused(field, value, model_of):
    parts, name = model_of("fhdo-pv").trained.to_parts(), f"model.reader.members.0.features.members.0.{field}"
    with pytest.raises(ValueError):
        ComposedModel.from_parts(parts | {name: np.array([value, *parts[name][1:]])})


def test_a_tree_that_loops_is_refused(model_of):
    parts, name = model_of("tvt-rf").trained.to_parts(), "model.reader.members.0.head.above"
    with pytest.raises(ValueError, match="leads nowhere"):
        ComposedModel.from_parts(parts | {name: parts[name] * 0})


@pytest.mark.parametrize(
    "old, new",
    [
        (b'"Nearest"', b'"os.system"'),
        (b'"Nearest"', b'"Head"'),
        (b'"voters":25', b'"voters":100000'),
        (b'"voters":25', b'"voters":0'),
        (b'"voters":1,', b'"voters":2,'),
        (b'"Threshold":{"from_chunk":1,"p":0.9,"last":0.5}', b'"UnslaRules":{}'),
        (b'"scales":{"array":null}', b'"scales":[1,2]'),
        (b'"scales":{"array":null}', b'"scales":{}'),
        (b'"edges":{"vocabulary":null}', b'"edges":' + b"[" * 900 + b"]" * 900),
        (b'{"ComposedModel"', b'["ComposedModel"'),
    ],
    ids=lambda text: text[:30].decode(),
)
def test_a_damaged_outline_is_refused_in_one_line(old, new, model_of):
    manifest, parts = archive.unpack(model_of("lyr").to_bytes())
    outline = parts["outline"].tobytes()
    assert old in outline
    damaged = parts | {"outline": np.frombuffer(outline.replace(old, new), np.uint8)}
    with pytest.raises(MonitorError, match="damaged"):
        ModelFile.from_bytes(archive.pack(manifest, damaged))


def test_an_outline_of_another_component_is_no_model():
    with pytest.raises(TypeError):
        ComposedModel.from_parts({"outline": np.frombuffer(orjson.dumps({"Leads": {}}), np.uint8)})


def test_a_recipe_that_could_not_be_saved_or_run_is_refused(small_train):
    class Sometimes(Leads):
        pass

    for recipe, cause in (
        (ComposedRecipe((Ss3(),), Sometimes()), "with a Sometimes"),
        (ComposedRecipe((Ss3(),), UnslaRules()), "reads 5 scores"),
        (ComposedRecipe((Concepts(),), Leads()), "several columns"),
    ):
        with pytest.raises(MonitorError, match=cause):
            train(small_train, NamedRecipe("mine", recipe))


def test_models_with_other_tables_do_not_share_a_space(model_of, invented_test):
    spaces = [
        model_of("csa").model.space,
        model_of("ss3").model.space,
        train(invented_test, "ss3").model.space,
    ]
    assert len(set(spaces)) == 3


def test_only_the_recipes_that_say_so_have_a_growing_state(model_of, invented_test):
    history = max(invented_test.histories().values(), key=len)
    for recipe in RECIPES[1:]:
        engine, cautions = model_of(recipe).engine(), " ".join(model_of(recipe).trained.cautions)
        early, late = (engine.step({}, part).states[history[0].user] for part in (history[:1], history))
        assert (len(late.evidence) > len(early.evidence)) == ("state grows" in cautions) == (recipe == "lyr")
        assert ("one training user" in cautions) == (recipe in ("lyr", "uqam"))
