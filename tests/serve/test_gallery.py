import io
import re
import shutil
from urllib.parse import urlencode

import pytest
from PIL import Image
from playwright.sync_api import expect

import photoray
from browsers import chromium, listening
from photoray.catalog.annotations import own_ratings
from photoray.catalog.maintenance import forget
from photoray.catalog.table.table import Table
from photoray.serve.api import create_app
from photoray.serve.inference import Models
from photoray.serve.schemas import Answered
from photoray.serve.settings import Tokens
from pictures import encoded, fill, sample
from programs import rows, wait_for
from servers import FULL, SCORING, bearer, client_of, refusal, served

MARKUP = "<img src=x onerror=alert(1)> & 'co' #1?.jpg"
VERSIONS = {"model_version": "test", "precision": "test"}
PATIENCE_MS = 120_000  # another test file may be holding both cores
expect.set_options(timeout=PATIENCE_MS)


def application(scorer, table, **models):
    return create_app(Models(served(scorer), **models), finder=photoray.Finder(table), tokens=Tokens(FULL, SCORING))


@pytest.fixture
def client(scorer, photos, table):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x0110: "Secret Camera"})
    (photos / "turned.jpg").write_bytes(encoded(sample("coffee").resize((1200, 800)), exif=exif))
    (photos / "junk.jpg").write_text("junk")
    photoray.score(photos, table)
    client = client_of(application(scorer, table))
    client.headers.update(bearer(FULL))
    return client


def test_only_the_empty_page_is_open(client, photos):
    assert "default-src 'self'" in client.get("/", headers=bearer("none")).headers["content-security-policy"]
    refusal(client.get("/gallery/static/..%2Frouter.py"), 404)
    for path in ("archive", "photos", "duplicates", f"photo?uri={photos}/000.jpg", f"image?uri={photos}/000.jpg"):
        refusal(client.get(f"/gallery/api/{path}", headers=bearer("none")), 401)
        refusal(client.get(f"/gallery/api/{path}", headers=bearer(SCORING)), 403)
    rating = {"uri": f"{photos}/000.jpg", "column": "aesthetic", "value": 11}
    refusal(client.post("/gallery/api/correct", json=rating, headers=bearer(SCORING)), 403)
    assert "1 to 10" in refusal(client.post("/gallery/api/correct", json=rating), 422)
    assert "no label" in refusal(client.get("/gallery/api/photos", params={"label": "1 = 1 OR uri:x"}), 422)
    for label in ("subject:x' OR 'a' = 'a", "subject:\\' OR true --", "subject:\\"):
        assert client.get("/gallery/api/photos", params={"label": label}).json() == {"photos": [], "total": 0}


@pytest.mark.slow
def test_pictures_are_upright_bare_kept_and_only_of_the_tables_photos(client, photos, table):
    def fetch(name, size="thumbnail"):
        return client.get("/gallery/api/image", params={"uri": f"{photos}/{name}", "size": size})

    thumbnail = fetch("turned.jpg").content
    assert Image.open(io.BytesIO(thumbnail)).size == (373, 560) and b"Secret" not in thumbnail
    assert Image.open(io.BytesIO(fetch("turned.jpg", "preview").content)).size == (800, 1200)
    shutil.copy(photos / "000.jpg", photos / "turned.jpg")
    assert fetch("turned.jpg").content == thumbnail
    assert "has changed" in refusal(fetch("turned.jpg", "preview"), 404)
    fill(photos, 1, start=7)
    forget(Table(str(table)), [f"{photos}/turned.jpg"])
    for name in ("007.jpg", "junk.jpg", "turned.jpg"):
        refusal(fetch(name), 404)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def site(scorer, archive, labelled, tmp_path_factory):
    """The gallery of a labelled table with many more photos, one pair of them copies."""
    root = tmp_path_factory.mktemp("site")
    table = shutil.copytree(labelled[1], root / "table.lance")
    Table(str(table)).upsert(Table(str(archive[1])).latest().to_table(filter="uri NOT LIKE '%/00_.jpg'"))
    sample("clock_motion").save(root / MARKUP, quality=95)
    sample("clock_motion").reduce(2).save(root / "half.jpg")
    sample("rocket").rotate(180).point(lambda level: level // 8).save(root / "dark.jpg", quality=95)
    photoray.score(root / "*.jpg", table)
    asked = []

    async def ask(photo, question):
        asked.append((photo, question))
        return Answered(answer="warm", confidence=0.8, runners_up=[], reason=None, source="model", **VERSIONS)

    with listening(application(scorer, table, ask=ask)) as address:
        yield address, table, asked


@pytest.fixture
def page(browser, site):
    """Unlocked. Whatever a test does, the page raises nothing and asks no other host."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: site[0] in request.url or faults.append(request.url))
        page.goto(site[0])
        for token, hint in ((SCORING, "Enter the"), (FULL, "does not open")):
            expect(page.locator("#unlock[open]")).to_contain_text(hint)
            page.keyboard.type(f"{token}\n")
        page.wait_for_selector(".tile img[src]")
        yield page
    assert faults == []


def names(page):
    return page.locator("#results .name").all_text_contents()


@pytest.mark.slow
def test_browsing_filtering_and_going_back(page, site):
    stored = [row for row in Table(str(site[1])).latest().to_table().to_pylist() if row["status"] == "ok"]
    ranked = sorted(stored, key=lambda row: (-row["aesthetic"], row["uri"]))
    expect(page.locator("h1")).to_have_text(f"{len(ranked)} photos")
    wait_for(lambda: page.locator("#end").scroll_into_view_if_needed() or len(names(page)) == len(ranked))
    assert names(page) == [row["uri"].rpartition("/")[2] for row in ranked]

    page.get_by_role("button", name=re.compile("^animal")).click()
    page.get_by_label("Least Quality").fill("5")
    kept = [row for row in ranked if row["subject"] == "animal" and row["quality"] >= 5]
    expect(page.locator("#results .name")).to_have_text([row["uri"].rpartition("/")[2] for row in kept])
    page.reload()
    expect(page.locator("#results .tile")).to_have_count(len(kept))
    page.go_back()
    expect(page.locator("h1")).to_have_text(f"{len(ranked)} photos")


@pytest.mark.slow
def test_searching_rating_correcting_and_asking_by_keyboard(page, site):
    _, table, asked = site
    page.keyboard.type("/eine Katze\n")
    expect(page.locator("h1")).to_have_text("Closest to “eine Katze”")
    first, second = names(page)[:2]
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#photo-name")).to_have_text(first)
    expect(page.locator("#similar .tile")).to_have_count(12)
    expect(page.locator("#scores")).to_contain_text(re.compile(r"no\. \d+ of \d+.*± \d\.\d"))
    page.keyboard.type("30")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#photo-name")).to_have_text(second)
    page.keyboard.type("2")
    expect(page.locator("#scores")).to_contain_text("you gave 2")
    assert sorted(own_ratings(Table(str(table))).values()) == [2, 10]

    page.keyboard.type("lf")
    expect(page.locator("#labels .own")).to_have_count(1)
    assert rows(table)[second]["subject"] == "floral"
    page.keyboard.press("Escape")
    page.keyboard.type("aHow is the light?\n")
    expect(page.locator("#answer")).to_have_text("warm (80% sure)")
    with open(rows(table)[second]["uri"], "rb") as photo:
        assert asked == [(photo.read(), "How is the light?")]

    for key in ("Escape", "Escape"):
        page.keyboard.press(key)
    expect(page.locator(".tile:focus")).to_have_text(f"{second}★ 2")
    page.keyboard.press("Backspace")
    wait_for(lambda: page.wait_for_timeout(1) or len(own_ratings(Table(str(table)))) == 1)


@pytest.mark.slow
@pytest.mark.parametrize("width", [320, 900, 2400])
def test_a_photos_overlays_fit_it_at_any_width(page, site, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    row = rows(site[1])["sideways.jpg"]
    page.goto(f"{site[0]}#photo={row['uri']}")
    expect(page.locator("#boxes")).to_contain_text("cat")
    page.keyboard.press("g")
    picture, gaze, box = (page.locator(part).first.bounding_box() for part in ("#picture", "#gaze", "#boxes div"))
    left, top, right, _ = row["objects"][0]["box"]
    scale = picture["width"] / row["width"]
    assert gaze == picture and picture["height"] == pytest.approx(scale * row["height"], abs=1)
    assert [box["x"] - picture["x"], box["y"] - picture["y"], box["width"]] == pytest.approx(
        [scale * left, scale * top, scale * (right - left)], abs=1.5
    )
    assert page.evaluate("document.getElementById('photo').scrollWidth") <= width


@pytest.mark.slow
def test_a_photos_page_names_its_flaws_and_shows_its_crops(page, site):
    uri = rows(site[1])["dark.jpg"]["uri"]
    explanation = photoray.explain(uri, site[1], aspects=["1:1", "5:7"])
    page.goto(f"{site[0]}#{urlencode({'photo': uri})}")
    expect(page.locator("#flaws")).to_contain_text(explanation.flaws[0].advice)
    for keys, aspect in (("c", "1:1"), ("5:7\n", "5:7")):
        page.keyboard.type(keys)
        left, top, right, bottom = explanation.crops[aspect].box
        expect(page.locator("#crop-facts")).to_contain_text(f"{right - left} × {bottom - top} from {left}, {top}")
        picture, crop = (page.locator(part).bounding_box() for part in ("#picture", "#crop div"))
        scale = picture["width"] / explanation.width
        assert [crop["x"] - picture["x"], crop["width"]] == pytest.approx([scale * left, scale * (right - left)], abs=2)
        page.get_by_label("Another aspect ratio").focus()
    page.keyboard.type("<b>\n")
    expect(page.locator("#crop-facts")).to_contain_text("'5:7<b>' is no aspect ratio")
    expect(page.locator("#crop")).to_be_hidden()


@pytest.mark.slow
def test_duplicates_show_their_keeper_and_names_stay_text(page):
    page.get_by_role("link", name="Duplicates").click()
    page.wait_for_selector(".groups section")
    page.locator("#end").scroll_into_view_if_needed()
    group = page.locator(".groups section", has_text="half.jpg")
    expect(group.locator(".tile", has_text="Keep")).to_contain_text(MARKUP)
    group.locator(".tile").first.click()
    expect(page.locator("#photo-name")).to_have_text(MARKUP)
    page.wait_for_selector("#picture[src]")
