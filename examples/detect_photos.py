"""Finds the objects in photos with a pretrained DETR, and draws their labelled boxes.

Needs cullkit, torch, torchvision, transformers, timm, pillow and tqdm.
"""

import argparse
import collections
import colorsys
import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cullkit
import torch
import transformers
from PIL import Image, ImageDraw, ImageFont, ImageOps
from tqdm import tqdm


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path, help="files, or folders of them")
    parser.add_argument("--out", type=Path, default=Path("detected"), help="the pictures' folder")
    parser.add_argument("--model", default="facebook/detr-resnet-50", help="a hub name or folder")
    parser.add_argument("--threshold", type=float, default=0.9, help="the least score to draw")
    parser.add_argument("--size", type=int, default=800, help="the input's shorter side")
    parser.add_argument("--batch", type=int, default=4, help="how many photos go at once")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    if min(arguments.size, arguments.batch) < 1:
        parser.error("--size and --batch must be positive")
    return arguments


def name_pictures(given: list[Path], out: Path) -> dict[Path, Path]:
    """Each photo's picture, which takes the place of no photo and of no other picture."""
    kinds = Image.registered_extensions()
    photos = [
        photo.resolve()
        for path in given
        for photo in (sorted(path.iterdir()) if path.is_dir() else [path])
        if photo == path or photo.suffix.lower() in kinds
    ]
    taken, pictures = set(photos), {}
    for photo in dict.fromkeys(photos):
        picture, number = out.resolve() / f"{photo.stem}.jpg", 1
        while picture in taken:
            number += 1
            picture = picture.with_name(f"{photo.stem}-{number}.jpg")
        taken.add(picture)
        pictures[photo] = picture
    return pictures


def read_photos(paths: list[Path], longest_side: int) -> dict[Path, Image.Image]:
    """Reports and leaves out any that cannot be read, or shrunk to the longest side."""
    photos = {}
    for path in paths:
        try:
            with Image.open(path) as stored:
                photo = ImageOps.exif_transpose(stored)
            if max(photo.size) > longest_side * min(photo.size):
                raise ValueError(f"{photo.width} x {photo.height} is too narrow for the network")
            if photo.mode.startswith("I;16"):  # convert would clip it to white
                photo = photo.convert("I").point(lambda level: level / 256)
            photos[path] = photo.convert("RGB")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            tqdm.write(f"Skipped {path}: {error}", sys.stderr)
    return photos


def draw(photo: Image.Image, found: cullkit.ImageDetections, names: dict[int, str]) -> None:
    unit = max(2, round(max(photo.size) / 250))
    pen, font = ImageDraw.Draw(photo), ImageFont.load_default(9 * unit)
    rows = zip(found.boxes.tolist(), found.classes.tolist(), found.scores.tolist(), strict=True)
    for box, label, score in reversed(list(rows)):  # the best ends up on top
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * 0.618, 0.55, 1))
        text = f" {names[label]} {score:.0%} "
        width, height = font.getlength(text), 11 * unit
        left, top = max(0, min(box[0], photo.width - width)), max(0, box[1] - height)
        pen.rectangle(box, outline=colour, width=unit)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left, top), text, fill="black", font=font)


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.seconds: dict[str, float] = collections.defaultdict(float)

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.device.type == "cuda":  # only so that each stage gets its own time
            torch.cuda.synchronize(self.device)
        self.seconds[stage] += time.perf_counter() - start


@torch.inference_mode()
def main() -> None:
    arguments = read_arguments()
    pictures = name_pictures(arguments.photos, arguments.out)
    if not pictures:
        sys.exit("Those folders hold no photos.")
    timed = Stopwatch(torch.device(arguments.device))
    transformers.logging.set_verbosity_error()
    with timed("load the model"):
        try:
            processor = transformers.DetrImageProcessor.from_pretrained(arguments.model)
            model = transformers.DetrForObjectDetection.from_pretrained(arguments.model)
        except OSError as error:
            sys.exit(f"Cannot load {arguments.model}: {error}")
        model.to(timed.device)
    names = {int(label): name for label, name in (model.config.id2label or {}).items()}
    sides = {"shortest_edge": arguments.size, "longest_edge": arguments.size * 5 // 3}
    arguments.out.mkdir(parents=True, exist_ok=True)

    paths, drawn, objects = list(pictures), 0, collections.Counter[str]()
    with tqdm(total=len(paths), unit="photo") as progress:
        for first in range(0, len(paths), arguments.batch):
            batch = paths[first : first + arguments.batch]
            with timed("read"):
                photos = read_photos(batch, sides["longest_edge"])
            if photos:
                with timed("resize"):
                    inputs = processor(list(photos.values()), size=sides, return_tensors="pt")
                with timed("network"):
                    head = model(**inputs.to(timed.device))
                with timed("cullkit"):
                    found = cullkit.detect(
                        head.logits,
                        boxes=head.pred_boxes,  # as shares of each photo's sides
                        layout="channels_last",
                        softmax=True,
                        background_class="last",
                        score_threshold=arguments.threshold,
                        iou_threshold=0.7,  # DETR needs no NMS, but does repeat a few boxes
                        scale=[(1 / each.width, 1 / each.height) for each in photos.values()],
                        clip=[each.size for each in photos.values()],
                    )
                with timed("draw and save"):
                    for (path, photo), own in zip(photos.items(), found, strict=True):
                        draw(photo, own, names)
                        photo.save(pictures[path], quality=90)
                        objects.update(names[i] for i in own.classes.tolist())
            drawn += len(photos)
            progress.update(len(batch))

    listed = ", ".join(f"{count} {name}" for name, count in objects.most_common())
    print(
        f"Drew {drawn} of {len(paths)} photos in {arguments.out}, and found {listed or 'nothing'}."
    )
    for stage, seconds in timed.seconds.items():
        print(f"{stage:<15}{seconds * 1000:>10.2f} ms")
    sys.exit(drawn < len(paths))


if __name__ == "__main__":
    main()
