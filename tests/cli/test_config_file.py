import json

import pytest

from programs import photoray


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "photoray.toml").write_text(text)
        return tmp_path / "photoray.toml"

    return write


@pytest.mark.slow
def test_a_commands_table_wins_over_shared_keys_and_the_command_line_over_both(archive, config):
    file = config(f'table = "{archive[1]}"\njson = true\nlimit = 5\nworkers = 2\n[top]\nlimit = 3\nBy = "quality"\n')

    def top(*words, **options):
        return [row["quality"] for row in json.loads(photoray(*words, **options).stdout)]

    three = top("top", "--config", file)
    assert len(three) == 3 and three == sorted(three, reverse=True)
    assert top("--config", file, "top", "-n", 2) == three[:2]
    assert top("top", env={"PHOTORAY_CONFIG": str(file), "PHOTORAY_LIMIT": "1"}) == three[:1]


def test_a_file_can_give_a_whole_job(photos, table, config):
    file = config(f'[score]\nsources = "{photos}"\ntable = "{table}"\nmodel = ["shipped"]\ndry_run = true\njson = true')
    assert json.loads(photoray("score", "--config", file).stdout)["planned"] == {"new": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wher = 'aesthetic > 6'", "not an option of any command. Did you mean 'where'?"),
        ("[train.vqa]\nratings = 'a.csv'", "not an option of `photoray train vqa`"),
        ("[scroe]\nworkers = 2", "[scroe], but there is no such command"),
        ("table = photos.lance", "is not valid TOML"),
        ("table = ['a', 'b']", "takes one value"),
        ("limit = 0", "--limit"),
    ],
)
def test_a_slip_in_the_file_is_named(config, text, message):
    assert message in photoray("top", "--config", config(text), status=2).stderr
