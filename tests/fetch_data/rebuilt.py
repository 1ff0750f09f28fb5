"""How to make each file that has no URL of its own."""

import hashlib
import io
import json
import shutil
import zipfile
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from annoeval.datasets.card_files import load_card
from annoeval.datasets.msrc import CLASSES
from annoeval.errors import InputError
from annoeval.store.archives import DAMAGE, members
from annoeval.store.fetch import PinnedFile, fetch

COCO, MSRC = "captions/coco-test", "datasets/msrc-v2"
IAPR, NLTK = "datasets/iapr-annotations-transcribed/", "metrics/nltk_data/"
BITMAP_FOLDER = "MSRC_ObjCategImageDatabase_v2/GroundTruth"
NLTK_PACKAGES = (
    "https://raw.githubusercontent.com/nltk/nltk_data/"
    "550b6625bcef1f2abff2ff770a5a0d272c9c6b2a/packages"
)
NLTK_SHA256 = {
    "punkt_tab": "e57f64187974277726a3417ca6f181ec5403676c717672eef6a748a7b20e0106",
    "averaged_perceptron_tagger_eng": (
        "6025f530624335c67d6547d44757b357b4e79bae030a0383e9887a92c1718f0b"
    ),
}


class Rebuilder:
    def __init__(self, folder, pins, mirror, offline):
        self.folder, self.pins, self.mirror, self.offline = folder, pins, mirror, offline
        self._bitmaps, self._iapr = {}, {}

    def is_exact(self, name):
        """Whether it must have the pinned bytes. The rest depend on a library, or were retyped."""
        return name == f"{COCO}/references.json" or name.endswith(".derived.tsv")

    def build(self, name):
        recipes = {
            f"{COCO}/references.json": self._coco_references,
            f"{COCO}/puret-official-scores.json": self._official_scores,
            f"{MSRC}/*.zip": self._bitmap_archive,
            f"{MSRC}/*.members.*": self._bitmap_checksums,
            f"{MSRC}/image-labels.*": self._pixel_counts,
            "datasets/vizwiz-captions/*": self._vizwiz_excerpt,
            f"{IAPR}*": lambda: self._iapr_annotation(name),
            f"{NLTK}*": lambda: self._nltk_member(name),
        }
        return next(make for pattern, make in recipes.items() if fnmatchcase(name, pattern))()

    def _fetch(self, pinned, check=None):
        return fetch(pinned, self.mirror, self.offline, check)

    def _json(self, name):
        return json.loads((self.folder / name).read_bytes())

    def _references(self):
        by_name = self._json(f"{COCO}/references-by-file-name.json")
        return [(int(name[-16:-4]), name, captions) for name, captions in by_name.items()]

    def _coco_references(self):
        images, annotations = [], []
        for image, name, captions in self._references():
            images.append({"id": image, "file_name": name})
            for text in captions:
                annotations.append({"id": len(annotations) + 1, "image_id": image, "caption": text})
        return json.dumps({"images": images, "annotations": annotations}).encode()

    def _official_scores(self):
        from conformance.toolkit import toolkit_scores

        if not shutil.which("java"):
            raise InputError("the official toolkit makes this file, and needs Java")
        ids, _, references = zip(*self._references(), strict=True)
        predictions = {row["image_id"]: row["caption"] for row in self._json(f"{COCO}/puret.json")}
        found = toolkit_scores([predictions[image] for image in ids], references)
        scores = {name: total for name, (total, _) in found.items()}
        per_image = {name: each for name, (_, each) in found.items()}
        return json.dumps({"scores": scores, "image_ids": ids, "per_image": per_image}).encode()

    def _msrc_splits(self):
        lists = [self.folder / MSRC / f"splits/{n}.txt" for n in ("Train", "Validation", "Test")]
        pairs = ((name[:-4], path.stem) for path in lists for name in path.read_text().split())
        return dict(sorted(pairs))

    def _msrc_bitmaps(self):
        """They lie beside the one that is pinned. The checksum of their checksums covers them."""

        def check(path):
            if not path.read_bytes().startswith(b"BM"):
                raise InputError("not a bitmap")

        base = self.pins[f"{MSRC}/1_1_s_GT.bmp"].urls[0].rpartition("/")[0]
        for image in self._msrc_splits():
            if image not in self._bitmaps:
                pinned = PinnedFile(name=f"{image}_GT.bmp", urls=[f"{base}/{image}_GT.bmp"])
                self._bitmaps[image] = self._fetch(pinned, check).read_bytes()
        return self._bitmaps

    def _bitmap_checksums(self):
        rows = [
            f"{BITMAP_FOLDER}/{image}_GT.bmp\t{len(data)}\t{hashlib.sha256(data).hexdigest()}\n"
            for image, data in self._msrc_bitmaps().items()
        ]
        return "".join(["member\tbytes\tsha256\n", *rows]).encode()

    def _bitmap_archive(self):
        pinned = self.pins[f"{MSRC}/GroundTruth.members.derived.tsv"]
        if hashlib.sha256(self._bitmap_checksums()).hexdigest() != pinned.sha256:
            raise InputError("the bitmaps are not those on record")
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zipped:
            for image, data in self._msrc_bitmaps().items():
                entry = zipfile.ZipInfo(f"{BITMAP_FOLDER}/{image}_GT.bmp")
                zipped.writestr(entry, data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    def _pixel_counts(self):
        """By Pillow, so that they can check our own reader."""
        from PIL import Image

        rows = ["image\tsplit\tclass:pixels\n"]
        for image, split in self._msrc_splits().items():
            colours = Image.open(io.BytesIO(self._msrc_bitmaps()[image])).convert("RGB").getcolors()
            counts = {CLASSES.get(int(bytes(rgb).hex(), 16)): count for count, rgb in colours}
            cells = [f"{name}:{counts[name]}" for name in sorted(filter(None, counts))]
            rows.append(f"{image}\t{split}\t{' '.join(cells)}\n")
        return "".join(rows).encode()

    def _vizwiz_excerpt(self):
        whole = json.loads(self._fetch(load_card("vizwiz-captions").files["val.json"]).read_bytes())
        chosen = range(23473, 23480)
        whole["images"] = [each for each in whole["images"] if each["id"] in chosen]
        whole["annotations"] = [each for each in whole["annotations"] if each["image_id"] in chosen]
        return json.dumps(whole).encode()

    def _iapr_annotation(self, name):
        wanted = {f"iaprtc12/{n.removeprefix(IAPR)}" for n in self.pins if n.startswith(IAPR)}

        def read(archive):
            try:
                found = members(archive, lambda path: str(path) in wanted)
                files = {str(path): file.read() for path, file in found}
            except DAMAGE as error:
                raise InputError(f"a damaged archive ({error})") from error
            if files.keys() != wanted:
                raise InputError("it lacks some annotation files")
            self._iapr = files

        if not self._iapr:
            self._fetch(load_card("iapr-tc12").files["iaprtc12.tgz"], read)
        return self._iapr[f"iaprtc12/{name.removeprefix(IAPR)}"]

    def _nltk_member(self, name):
        kind, package, *inside = PurePosixPath(name.removeprefix(NLTK)).parts
        url = f"{NLTK_PACKAGES}/{kind}/{package}.zip"
        archive = self._fetch(
            PinnedFile(name=f"{package}.zip", sha256=NLTK_SHA256[package], urls=[url])
        )
        with zipfile.ZipFile(archive) as zipped:
            return zipped.read("/".join([package, *inside]))
