import subprocess
import sys
from datetime import datetime

import lance
import pyarrow as pa
import pytest

from photoray.catalog.queries.conditions import scanner
from photoray.errors import UsageError

TRICKY = """ "subject" = taken_at > '2020-05-01' """


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    rows = {
        "uri": ["a", "b", "c"],
        "subject": ["animal", "uri", TRICKY],
        "taken_at": [datetime(2020, 5, 1, 9), datetime(2020, 5, 31, 18, 30), None],
        "width": [4, 2, 3],
        "height": [3, 3, 3],
        "objects": [[{"name": "person"}], [{"name": "cat"}], []],
        "flaws": [["soft"], [], ["dark"]],
    }
    return lance.write_dataset(pa.table(rows), tmp_path_factory.mktemp("conditions"))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (""" "subject" = 'animal' """, "a"),
        (""" lower("subject") NOT IN ("animal") AND "taken_at" IS NOT NULL """, "b"),
        (""" subject = "uri" """, "b"),
        ("subject = '{}'".format(TRICKY.replace("'", "''")), "c"),
        ("taken_at = '2020-05-01'", "a"),
        ("taken_at > '2020-05-01'", "b"),
        ("taken_at between '2020-05-01' and '2020-05-31'", "ab"),
        (""" "taken_at"<"2020-05-31T18:00" """, "a"),
        ("taken_at >= '2020-05-31 18:30:00' OR taken_at < timestamp '2020-05-02'", "ab"),
        ("taken_at BETWEEN '2020-05-01 10:00' AND '2020-05-31'", "b"),
        ("taken_at BETWEEN '2020-05-01' AND '2020-05-31 18:00'", "a"),
        ("taken_at NOT BETWEEN '2020-05-01 10:00' AND '2020-05-31'", "a"),
        ("taken_at IN ('2020-05-01', '2020-05-31 18:30')", "ab"),
        ("taken_at NOT IN ('2020-05-01', '2020-05-31 18:31')", "b"),
        ("'2020-05-31' >= taken_at", "ab"),
        (""" "2020-05-01" < "taken_at" """, "b"),
        ("(TAKEN_AT) <> ('2020-05-31')", "a"),
        ("taken_at <= date '2020-05-31'", "ab"),
        ("taken_at IS DISTINCT FROM '2020-05-31'", "ac"),
        ("CAST(taken_at AS date) = '2020-05-31'", "b"),
        ("coalesce(taken_at, timestamp '2020-05-31 01:00:00') = '2020-05-31'", "bc"),
        ("taken_at > '2020-05-31 18:29:59.5'", "b"),
        ("date_part('day', taken_at) = 31", "b"),
        ("CAST(taken_at AS string) LIKE '2020-05-3%'", "b"),
        ("any_match(objects, o -> o.name = 'person')", "a"),
        ("""any_match(objects, o -> o.name = "cat")""", "b"),
        ("""array_has(flaws, "soft") OR array_has_any(flaws, ['dark'])""", "ac"),
        ("array_length(flaws) = 0", "b"),
        (""" "width" > "height" AND `width` / 2 == 2 """, "a"),
        (""" 'animal' = "subject" """, "a"),
        (r"regexp_like(subject, '^\w+l$') AND subject NOT ILIKE 'U%' -- a remark", "a"),
        ("NOT (width > 2) IS TRUE", "b"),
        ("starts_with(subject, 'an') OR uri || 'x' = 'cx';", "ac"),
        ("substr(subject, 1, 2) = 'ur' AND length(uri) = 1", "b"),
    ],
)
def test_conditions_mean_what_people_expect(dataset, where, expected):
    assert "".join(scanner(dataset, ["uri"], where).to_table()["uri"].to_pylist()) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (""" "subjet" != "animal" """, "no column subjet"),
        ("subject = animal", "single quotes"),
        ("light = 'backlight'", "photoray label"),
        ("taken_at > '2020-13-01'", "2020-13-01"),
        ("taken_at > '2020-05-01 10:00+02:00'", "time zone"),
        ("true) OR (true", "not a valid"),
        ("width > 2 height > 2", "not a valid"),
        ("width > 2; height > 2", "one condition"),
        ("SELECT 1", "one condition"),
        ("-- nothing", "one condition"),
        ("subject = 'open", "quote"),
        pytest.param("(" * 2000 + "true" + ")" * 2000, "not a valid", id="deep"),
    ],
)
def test_mistakes_name_their_cause(dataset, where, message):
    with pytest.raises(UsageError, match=message):
        scanner(dataset, ["uri"], where)


@pytest.mark.parametrize(
    "where",
    ["true OR true", "true --", "true /* ) OR ( */", r"uri != '\' OR uri = ') OR (true --'", """uri != "')" """],
)
def test_a_condition_cannot_undo_ours(dataset, where):
    assert scanner(dataset, ["uri"], where, "uri = 'b'").to_table()["uri"].to_pylist() == ["b"]


def test_sqlglot_is_imported_only_for_a_condition(dataset):
    code = f"""
import sys, lance
from photoray.catalog.queries.conditions import scanner
scanner(lance.dataset({dataset.uri!r}), ["uri"], None, "width > 0").to_table()
assert "sqlglot" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
