"""examples/detect_photos.py, as a user would run it."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from test_networks_transformers import detr, photos

EXAMPLE = Path(__file__).parents[3] / "examples/detect_photos.py"
TURNED_LEFT = {0x0112: 6}  # EXIF's orientation


def test_photos_get_pictures_and_a_bad_file_is_reported(device, tmp_path, monkeypatch, capsys):
    detr(pytest.importorskip("transformers", minversion="5"))  # skips without the model
    street, match = photos()
    exif = Image.Exif()
    exif.update(TURNED_LEFT)
    street.rotate(90, expand=True).save(tmp_path / "scene.jpg", exif=exif)
    match.convert("L").save(tmp_path / "scene.png")
    (tmp_path / "broken.png").write_text("no picture")
    (tmp_path / "notes.txt").write_text("no photo")
    original = (tmp_path / "scene.jpg").read_bytes()

    options = ["--out", str(tmp_path), "--size", "320", "--device", str(device)]
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(tmp_path), *options])
    with pytest.raises(SystemExit, match="True"):
        runpy.run_path(EXAMPLE, run_name="__main__")

    said, warned = capsys.readouterr()
    summary, *stages = said.splitlines()
    assert "Drew 2 of 3 photos" in summary and "1 bus" in summary and " person" in summary
    assert [line.split()[0] for line in stages] == [
        "load",
        "read",
        "resize",
        "network",
        "cullkit",
        "draw",
    ]
    assert f"Skipped {tmp_path / 'broken.png'}" in warned and "3/3" in warned
    assert (tmp_path / "scene.jpg").read_bytes() == original
    assert Image.open(tmp_path / "scene-2.jpg").size == street.size
    drawn_on_grey = np.asarray(Image.open(tmp_path / "scene-3.jpg"))
    assert (np.ptp(drawn_on_grey, axis=2) > 60).sum() > 5000
