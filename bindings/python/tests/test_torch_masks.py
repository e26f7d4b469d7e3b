"""cullkit.torch's masks and paste_masks give the plain package's results, however they are run."""

import cullkit
import cullkit.torch as ours
import numpy as np
import pytest
import torch
from mask_formulas import BOXES, COEFFICIENTS, PROTOTYPES, SHAPE, SMALL_MASKS
from torch._subclasses import FakeTensorMode
from torch_support import assert_same, layouts, opcheck

UNDO = cullkit.letterbox((48, 64), [(37, 30), (20, 53)])


def tensors_on(device, slots=6):
    arrays = PROTOTYPES, COEFFICIENTS[:, :slots], SMALL_MASKS[:, :slots], BOXES[:, :slots], [5, 2]
    return tuple(torch.tensor(each, device=device) for each in arrays)


def every_form(module, prototypes, coefficients, small, boxes, counts):
    return [
        module.masks(prototypes, coefficients, boxes, SHAPE, network_shape=(48, 64), **UNDO),
        module.masks(prototypes, coefficients, boxes, [9, 11], counts=counts, format="labels"),
        module.masks(prototypes[0], coefficients[0], boxes[0], SHAPE, scale=0.5, counts=2),
        module.paste_masks(small, boxes, prototypes.shape[2:], counts=[1, 3], format="bits"),
        module.paste_masks(small[0, :, None], boxes[0], SHAPE, threshold=0.25, format="labels"),
    ]


class Model(torch.nn.Module):
    def forward(self, *given):
        return every_form(ours, *given)


def check(run, given):
    assert_same(list(run(*given)), every_form(cullkit, *given))


def test_eagerly(device):
    check(Model(), tensors_on(device))
    opcheck(lambda: Model()(*tensors_on(device)))


@pytest.mark.parametrize("options", [{}, {"dynamic": True, "backend": "aot_eager"}])
def test_compiled(device, options):
    compiled = torch.compile(Model(), fullgraph=True, **options)
    for slots in (6, 4) if options else (6,):
        check(compiled, tensors_on(device, slots))


def test_exported(device):
    check(torch.export.export(Model(), tensors_on(device)).module(), tensors_on(device))


@pytest.mark.parametrize("slots", [6, 0])
def test_fake_tensors(device, slots):
    given = tensors_on(device, slots)
    with FakeTensorMode() as mode:
        fakes = Model()(*map(mode.from_tensor, given))
    assert layouts(fakes) == layouts(every_form(cullkit, *given))


def test_under_vmap(device):
    prototypes, coefficients, _, boxes, counts = tensors_on(device)

    def run(prototypes, coefficients, boxes, counts):
        return ours.masks(prototypes, coefficients, boxes, SHAPE, counts=counts)

    given = prototypes, coefficients, boxes, counts
    assert_same(torch.vmap(run)(*given), run(*given))


def test_a_shape_of_numpy_integers():
    *_, small, boxes, _ = tensors_on("cpu")
    for shape in (np.array(SHAPE), tuple(np.int32(SHAPE))):
        assert_same(ours.paste_masks(small, boxes, shape), cullkit.paste_masks(small, boxes, SHAPE))


@pytest.mark.parametrize("place", ["cpu", "meta"])
def test_refusals(place):
    prototypes, coefficients, small, boxes, _ = tensors_on(place)
    with pytest.raises(RuntimeError, match="coefficients: expected"):
        ours.masks(prototypes, coefficients[..., 1:], boxes, SHAPE)
    with pytest.raises(RuntimeError, match=r"shape: expected \(height, width\)"):
        ours.paste_masks(small, boxes, (*SHAPE, 3))
