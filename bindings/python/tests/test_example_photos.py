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


def test_16_bits_are_scaled_and_any_damaged_or_narrow_file_is_skipped(tmp_path):
    pytest.importorskip("transformers", minversion="5")
    deep, png, ppm = (tmp_path / name for name in ("deep.png", "damaged.png", "damaged.ppm"))
    Image.fromarray(np.uint16([[0, 2**15, 2**16 - 1]])).save(deep)
    Image.fromarray(np.random.default_rng(0).integers(256, size=(300, 300), dtype="B")).save(png)
    png.write_bytes(png.read_bytes()[:65569].ljust(90000, b"\0"))  # from its first chunk's end
    ppm.write_bytes(b"P6 300")
    Image.new("RGB", (1, 4)).save(narrow := tmp_path / "narrow.png")
    read = runpy.run_path(EXAMPLE)["read_photos"]([png, ppm, narrow, deep], longest_side=3)
    assert list(read) == [deep] and np.asarray(read[deep])[0, :, 0].tolist() == [0, 128, 255]
