"""Ultralytics, which the tests only call: its licence is the AGPL."""

import os
from unittest import mock

import numpy as np
import pytest
import torch
import torchvision  # noqa: F401 - Ultralytics picks its NMS by whether this is imported
from PIL import Image


@pytest.fixture(scope="module")
def ultralytics(tmp_path_factory):
    """Undoes what its import changes for later tests, and keeps its settings file apart."""
    settings = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(tmp_path_factory.mktemp("ultralytics")),
    }
    if torch.cuda.is_available():
        torch.cuda.init()  # before a run on the CPU can hide the GPU
    threads = torch.get_num_threads()
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch.object(torch, "save", torch.save),
        mock.patch.object(Image, "open", Image.open),
        np.printoptions(),
    ):
        yield pytest.importorskip("ultralytics", minversion="8.4")
    torch.set_printoptions(profile="default")
    torch.set_num_threads(threads)
