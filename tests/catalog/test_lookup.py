import os
import shutil

import pytest
from PIL import Image

import photoray
from photoray.catalog.photos.lookup import stored_row
from photoray.catalog.table.table import Table
from pictures import fill


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    root = tmp_path_factory.mktemp("lookup")
    folder = fill(root / "photos", 3)
    shutil.copy(folder / "000.jpg", folder / "copy.jpg")
    (folder / "broken.jpg").write_bytes(b"no photo")
    photoray.score(folder, root / "table.lance")
    return folder, Table(str(root / "table.lance"))


@pytest.mark.parametrize("name", ["000.jpg", "copy.jpg"])
def test_a_photo_gets_its_own_row_rather_than_a_copy_s(scored, name):
    folder, table = scored
    row = stored_row(table, folder / name)
    assert row["uri"].to_pylist() == [str(folder / name)] and row["saliency"].null_count == 0


def test_the_same_bytes_are_recognised_without_a_name(scored):
    folder, table = scored
    assert stored_row(table, (folder / "001.jpg").read_bytes())["uri"].to_pylist() == [str(folder / "001.jpg")]


def test_a_changed_photo_has_no_row_even_with_its_old_size_and_time(scored):
    folder, table = scored
    path = folder / "002.jpg"
    before, data = path.stat(), bytearray(path.read_bytes())
    data[-10] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stored_row(table, path) is None


def test_what_was_never_scored_has_no_row(scored):
    folder, table = scored
    for photo in (folder / "broken.jpg", folder / "absent.jpg", folder, b"", Image.new("RGB", (9, 9))):
        assert stored_row(table, photo) is None
