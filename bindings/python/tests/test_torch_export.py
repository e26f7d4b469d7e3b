"""torch.export with dynamic shapes, and Detections as a pytree."""

import io

import cullkit
import cullkit.torch as ours
import pytest
import torch
from torch.export import Dim
from torch.utils import _pytree as pytree
from torch_calls import MODULES, dynamic_shapes
from torch_support import assert_same, random_boxes


def reloaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    return torch.export.load(io.BytesIO(file.getvalue())).module()


@pytest.mark.parametrize("kind", MODULES)
def test_a_saved_program_serves_other_sizes(device, kind):
    module, example = kind(), kind.inputs(0, device)
    loaded = reloaded(torch.export.export(module, example, dynamic_shapes=dynamic_shapes(kind)))
    for grown in range(3):
        given = kind.inputs(grown, device)
        assert_same(loaded(*given), module(*given), rtol=0, atol=0)


class Segmenter(torch.nn.Module):
    def forward(self, head, prototypes):
        found = ours.detect(head, num_classes=3, max_detections=9, return_extras=True)
        shape = 2 * prototypes.shape[2], 2 * prototypes.shape[3]
        return (
            found,
            ours.masks(prototypes, found.extras, found.boxes, shape, counts=found.counts),
            ours.paste_masks(found.extras.unflatten(2, (2, 2)), found.boxes, shape, format="bits"),
            ours.nms_padded(head[:, :4].mT, head[:, 4], 0.5),
            ours.peaks(prototypes, 5),
        )

    @staticmethod
    def inputs(grown, device):
        images, count = 2 + grown, 40 + 9 * grown
        head = torch.cat([random_boxes(images, count).mT, torch.randn(images, 7, count)], 1)
        return head.to(device), torch.randn(images, 4, 6 + grown, 9 + grown, device=device)


def assert_same_tree(found, expected):
    assert pytree.tree_structure(found) == pytree.tree_structure(expected)
    assert_same(pytree.tree_leaves(found), pytree.tree_leaves(expected), rtol=0, atol=0)


@pytest.mark.parametrize("strict", [False, True])
def test_a_saved_program_returns_detections(device, strict):
    shapes = [dict.fromkeys(axes, Dim.DYNAMIC) for axes in ([0, 2], [0, 2, 3])]
    example = Segmenter.inputs(0, device)
    loaded = reloaded(
        torch.export.export(Segmenter(), example, dynamic_shapes=shapes, strict=strict)
    )
    given = Segmenter.inputs(2, device)
    results = loaded(*given)
    assert isinstance(results[0], cullkit.Detections)
    assert len(results[0][3]) > 0
    assert_same_tree(results, Segmenter()(*given))


def test_a_compiled_or_mapped_function_returns_detections(device):
    head = Segmenter.inputs(0, device)[0]
    expected = cullkit.detect(head)
    compiled = torch.compile(lambda x: ours.detect(x), fullgraph=True, backend="aot_eager")
    assert_same_tree(compiled(head), expected)
    mapped = torch.vmap(ours.detect)(head[None])
    assert_same_tree(mapped, pytree.tree_map(lambda each: each[None], expected))


def test_a_program_takes_one_images_detections(device):
    class Doubling(torch.nn.Module):
        def forward(self, image):
            return pytree.tree_map(lambda each: each * 2, image)

    image = ours.detect(Segmenter.inputs(0, device)[0], num_classes=3, keypoints=(2, 2))[0]
    doubled = reloaded(torch.export.export(Doubling(), (image,)))(image)
    assert isinstance(doubled, cullkit.ImageDetections)
    assert doubled.extras is None
    assert_same(doubled.keypoints, image.keypoints * 2)


def test_the_saved_form_never_changes():
    found = cullkit.detect(torch.zeros(1, 6, 9))
    saved = pytree.treespec_dumps(pytree.tree_structure([found, found[0]]))
    assert '"cullkit.Detections"' in saved
    assert '"cullkit.ImageDetections"' in saved
    paths = [pytree.keystr(path) for path, _ in pytree.tree_flatten_with_path(found)[0]]
    assert paths == [".boxes", ".scores", ".classes", ".indices", ".counts"]
