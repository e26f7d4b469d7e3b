"""Whatever called a released function or operator can still call it."""

import functools
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import cullkit
import cullkit.torch
import pytest
import torch

RELEASED = Path(__file__).with_name("released_api.txt").read_text().splitlines()


def released(prefix):
    lines = [line.removeprefix(prefix) for line in RELEASED if line.startswith(prefix)]
    return [pytest.param(line, id=line.partition("(")[0]) for line in lines]


def by_position(parameters):
    return [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def spelt(arguments):
    return [(each.name, str(each.real_type), each.kwarg_only) for each in arguments]


@pytest.mark.parametrize("line", released("cullkit."))
def test_a_function_keeps_its_parameters(line):
    name, _, parameters = line.removesuffix(")").partition("(")
    old = list(inspect.signature(eval(f"lambda {parameters}: None")).parameters.values())
    if name.startswith("jax."):
        pytest.importorskip("cullkit.jax")  # the environments of other PyTorches have no JAX
    function = functools.reduce(getattr, name.split("."), cullkit)
    new = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    names = {each.name for each in old}
    assert [str(each) for each in new if each.name in names] == list(map(str, old))
    assert by_position(new)[: len(by_position(old))] == by_position(old)
    assert all(each.default is not each.empty for each in new if each.name not in names)


@pytest.mark.parametrize("line", released("cullkit::"))
def test_an_operator_keeps_its_schema(line):
    old = torch._C.parse_schema(f"cullkit::{line}")
    new = getattr(torch.ops.cullkit, line.partition("(")[0]).default._schema
    count = len(old.arguments)
    assert spelt(new.arguments[:count] + new.returns) == spelt(old.arguments + old.returns)
    assert all(each.has_default_value() for each in new.arguments[count:])


@pytest.mark.parametrize(("module", "name"), [("_boxes", "detect"), ("_topk", "topk")])
def test_a_model_pickled_with_release_1_0_finds_its_functions(module, name):
    stored = f"ccullkit.torch.{module}\n{name}\n.".encode()
    assert pickle.loads(stored) is getattr(cullkit.torch, name)


def test_a_program_may_have_made_detections_a_pytree_itself():
    script = """if True:
        import cullkit
        from torch.utils import _pytree
        _pytree.register_pytree_node(cullkit.Detections, lambda d: ([d.boxes], None), None)
        import cullkit.torch
        print(_pytree.tree_leaves(cullkit.Detections(*range(5))))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0]\n"


def test_a_pool_may_be_a_class_attribute():
    class Model:
        pool = cullkit.torch.avg_pool1d

    assert Model().pool(torch.tensor([[1.0, 3.0]]), 2).tolist() == [[2]]
