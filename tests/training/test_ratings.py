import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from photoray.archive.sources.listing import Listed
from photoray.catalog.duplicates import splits
from photoray.catalog.queries.matching import PhotoFinder
from photoray.catalog.table.table import Table
from photoray.errors import PhotorayError
from photoray.training.ratings.fixations import read_fixations
from photoray.training.ratings.ratings import RatingsFile, read_ratings
from pictures import encoded, sample

# Photo 000 has the votes 1 and 2; photo 001 has 4, 5, 5 and 4.
SAME_RATINGS = {
    "means": "file,mean,sd\n000.jpg,1.5,0.5\n001.jpg,4.5,0.5\n",
    "european": "\ufeffMy ratings;;\r\n\r\nPhoto;Average Rating;Std Dev\r\n000.JPG;1,5;0,5\r\n;;\r\n001;4,5;0,5\r\n",
    "counts": "image\tvotes_1\tvotes_2\tvotes_3\tvotes_4\tvotes_5\n000.jpg\t1\t1\t\t0\t0\n001.jpg\t0\t0\t0\t2\t2\n",
    "stars": "file,5 stars,4 stars,3 stars,2 stars,1 star\n000.jpg,0,0,0,1,1\n001.jpg,2,2,0,0,0\n",
    "votes": "rater,path,stars\na,C:\\x\\000.jpg,★☆☆☆☆\nb,000.jpg,2/5\nc,000.jpg,n/a\n"
    + "a,001.jpg,4 stars\nb,001.jpg,5\n" * 2,
    "raters": "file,rater 1,rater 2,rater 3,rater 4\n000.jpg,1,2,,\n001.jpg,4,5,5,4\n",
    "weighted": "file,rating,count\n000.jpg,1,7\n000.jpg,2,7\n001.jpg,4,2\n001.jpg,5,2\n001.jpg,1,0\n",
    "repeated": ",file,mean,sd,type\n0,000.jpg,1.5,.5,photo\n1,000.jpg,1.5,.5,photo\n2,001.jpg,4.5,.5,photo\n",
    "bare": "000.jpg,1\n000.jpg,2\n001.jpg,4\n001.jpg,5\n",
}


def read(photos, text, name="ratings.csv", **options):
    (photos.parent / name).write_bytes(text.encode())
    return read_ratings(RatingsFile(str(photos.parent / name), str(photos), **options))


@pytest.mark.parametrize("layout", SAME_RATINGS)
def test_every_layout_gives_the_same_ratings(photos, layout):
    ratings = read(photos, SAME_RATINGS[layout])
    assert (ratings.scale, ratings.left_out) == ((1, 5), {})
    assert (ratings.mean.tolist(), ratings.spread.tolist()) == ([2.125, 8.875], [1.125, 1.125])


def test_a_table_can_stand_in_for_the_folder(archive, tmp_path):
    (tmp_path / "r.csv").write_text(SAME_RATINGS["european"])
    ratings = read_ratings(RatingsFile(str(tmp_path / "r.csv"), Table(str(archive[1]))))
    assert list(ratings.photos) == list(read_ratings(RatingsFile(str(tmp_path / "r.csv"), str(archive[0]))).photos)


def test_parquet_and_any_scale(photos, tmp_path):
    pq.write_table(pa.table({"uri": ["000.jpg", "001.jpg"], "liking": [-3.0, 0.0]}), tmp_path / "r.parquet")
    ratings = read_ratings(RatingsFile(str(tmp_path / "r.parquet"), str(photos), scale=(-3, 3), column="Liking"))
    assert ratings.mean.tolist() == [1, 5.5]
    assert np.isnan(ratings.spread).all()


def test_ava_gives_the_mean_population_sd_and_distribution(photos):
    ratings = read(photos, "1 000 1 0 0 0 0 0 0 0 0 3 15 22 1396\n2 999 0 0 0 0 4 0 0 0 0 0 0 0 1\n", "AVA.txt")
    assert (ratings.mean[0], ratings.spread[0]) == pytest.approx((7.75, np.std([1, 10, 10, 10])))
    assert (ratings.votes[0, [0, 9]].tolist(), ratings.left_out) == ([0.25, 0.75], {"999.jpg": "no such photo"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,rating\n000.jpg,good\n", "line 2: 'good' is not a number"),
        ("file,rating\n000.jpg,4,5\n", "line 2, has 3 cells"),
        ("file,liking\n000.jpg,4\n", "--rating-column"),
        ("file,aesthetic,rating\n000.jpg,4,3\n", "--rating-column"),
        ("file,rating\n000.jpg,4/5\n001.jpg,4/10\n", "mixes ratings"),
        ("file,rating\nelse.jpg,4\n", "such as else.jpg"),
        ("file,rating\n000.jpg,4\n001.jpg,4\n", "nothing to learn"),
        ("file,rating,split\n000.jpg,4,train\n000.jpg,5,test\n", "both train and test"),
    ],
)
def test_doubtful_ratings_name_the_cause(photos, text, message):
    with pytest.raises(PhotorayError, match=message):
        read(photos, text)


def test_a_name_is_never_matched_by_guessing():
    finder = PhotoFinder([Listed(f"/p/{name}", 1, "") for name in ("a/1.jpg", "b/1.jpg", "b/2.jpg", "b/2.png")], "/p")
    assert finder.find("D:\\old\\B\\1.JPG").uri == "/p/b/1.jpg"
    assert finder.find("2.png").uri == "/p/b/2.png"
    assert finder.find("c/2.png") == "no such photo"
    assert all("matches 2 photos" in finder.find(name) for name in ("1.jpg", "b/2"))


def test_rows_about_other_photos_change_nothing(photos):
    ratings = read(photos, "file,rating\nphotos/000.jpg,5\nolder/000.jpg,1\nphotos/001.jpg,3\nTotal,900\n")
    assert (ratings.mean.tolist(), set(ratings.left_out)) == ([10, 5.5], {"older/000.jpg", "Total"})


def test_a_few_large_groups_still_fill_every_split():
    assert set(splits.draw_splits(np.full(90, "", object), np.arange(90) % 3)) == {"train", "validation", "test"}


def test_a_split_file_is_honoured(photos, tmp_path):
    (tmp_path / "splits.csv").write_text("file,split\n000.jpg,Test\n001.jpg,val\n")
    ratings = read(photos, "file,rating\n000.jpg,1\n001.jpg,2\n002.jpg,3\n", splits=str(tmp_path / "splits.csv"))
    assert splits.draw_splits(ratings.split, np.arange(3)).tolist() == ["test", "validation", "train"]


@given(st.integers(0, 999))
def test_no_family_straddles_a_split(seed):
    family = np.random.default_rng(seed).integers(60, size=200)
    drawn = splits.draw_splits(np.full(200, "", object), family)
    assert all(len(set(drawn[family == number])) <= 1 for number in range(60))
    assert [(drawn == name).mean() for name in ("train", "validation", "test")] == pytest.approx(
        [0.75, 0.1, 0.15], abs=0.05
    )


def test_flips_copies_and_groups_are_one_family(scorer):
    cat, coffee = sample("chelsea"), sample("coffee")
    photos = [
        cat,
        ImageOps.mirror(cat),
        encoded(cat.resize((300, 200)), quality=80),
        coffee,
        sample("rocket"),
        sample("coins"),
    ]
    scenes = np.stack([result.scene_vector for result in scorer.score(photos)])
    assert splits.families(scenes, np.array(["", "", "", "x", "x", ""], object)).tolist() == [0, 0, 0, 1, 1, 2]


def test_any_number_of_copies_are_one_family():
    random = np.random.default_rng(0)
    vectors = np.tile(random.normal(size=(5, 64)), (200, 1)) + random.normal(0, 0.05, (1000, 64))
    assert splits.families(vectors, np.full(1000, "", object)).tolist() == [0, 1, 2, 3, 4] * 200


def test_uniformising_caps_full_bins_and_flips_thin_ones():
    means = np.repeat([2.0, 5.01, 5.1], [2, 9, 4])
    rows, flips = splits.uniformise(means, most=6)
    assert [(np.sum(means[rows] == m), np.sum(flips[means[rows] == m])) for m in (2.0, 5.01, 5.1)] == [
        (4, 2),
        (6, 0),
        (6, 2),
    ]
    assert len(set(zip(rows, flips, strict=True))) == len(rows)


def test_fixations_become_maps_over_the_photo(photos, tmp_path):
    (tmp_path / "gaze.csv").write_text("File;X;Y\n000.jpg;75,5;10\n000.jpg;999;10\n000.jpg;;\n")
    (gaze,) = read_fixations(str(tmp_path / "gaze.csv"), str(photos)).gazes
    density, counts = gaze.maps(100, 50)
    assert (counts.sum(), counts[10, 75], density.argmax()) == (1, 1, 10 * 100 + 75)
    assert divmod(gaze.targets(100, 50)["fixations"].argmax(), 32) == (6, 24)
