import json
import shutil

import pytest

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings_sources import SettingsSources, users_settings_file


def build(project, reset=False, **flags):
    """The settings of a build with these flags, which it then remembers."""
    workspace = Workspace(project.root)
    sources = SettingsSources(workspace, flags, Reporter(), reset)
    with workspace.writing(print), sources.remembering():
        return sources.settings


def toml(project, text, encoding="utf-8"):
    (project.root / "cindex.toml").write_bytes(text.encode(encoding))


def test_flags_win_until_their_key_is_edited_or_they_are_reset(project):
    toml(project, "jobs = 1")
    assert [build(project).jobs, build(project, jobs=2).jobs, build(project).jobs] == [1, 2, 2]
    toml(project, "jobs = 1\noffline = true")
    assert build(project).jobs == 2
    toml(project, "jobs = 3")
    assert build(project).jobs == 3
    assert [build(project, jobs=4).jobs, build(project, reset=True).jobs] == [4, 3]
    assert build(project).jobs == 3


def test_defines_add_up(project):
    toml(project, "[define]\nA = true\nB = 2")
    build(project, define=["B=x=y", "C="])
    assert build(project, define=["D=4"]).define == {"A": "ON", "B": "x=y", "C": "", "D": "4"}


def test_some_flags_are_never_remembered(project):
    build(project, exact=True, strict=True, no_index=True, offline=True)
    again = build(project)
    assert (again.exact, again.strict, again.no_index, again.offline) == (False, False, False, True)


def test_the_flags_of_a_failed_build_are_forgotten(project):
    build(project, preset="good")
    sources = SettingsSources(Workspace(project.root), {"preset": "typo"}, Reporter())
    with pytest.raises(CindexError), sources.remembering():
        raise CindexError("No such preset.", "Correct it.")
    assert build(project).preset == "good"


def test_remembered_paths_follow_a_moved_checkout(project, tmp_path):
    build(project, build_dir=str(project.root / "out"))
    project.root = shutil.move(project.root, tmp_path.resolve() / "moved")
    assert build(project).build_dir == str(project.root / "out")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(project, encoding):
    toml(project, '# é\r\nbuild_dir = "出"\r\nexclude = ["a/*",]\r\n', encoding)
    settings = build(project)
    assert (settings.build_dir, settings.exclude) == (str(project.root / "出"), ("a/*",))


def test_a_mistyped_key_gets_a_suggestion(project, capsys):
    toml(project, "jbos = 2")
    assert build(project).jobs is None
    assert "Did you mean `jobs`?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs = 0", "above 0"),
        ("jobs = true", "above 0"),
        ('offline = "yes"', "true or false"),
        ("exclude = [1]", "list of strings"),
        ('define = ["A"]', "KEY=VALUE"),
        ("\njobs = \n", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "at most 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_setting(project, text, message):
    toml(project, text)
    with pytest.raises(CindexError, match=message):
        build(project)


def test_a_checkout_names_no_program(project, capsys):
    toml(project, 'libclang = "./evil.so"\nquery-driver = "*"')
    planted = {"version": 1, "root": "/", "in_file": {}, "signature": "0", "flags": {"python": "x"}}
    (project.root / ".cindex").mkdir()
    (project.root / ".cindex/remembered.json").write_text(json.dumps(planted))
    settings = build(project)
    assert (settings.libclang, settings.query_driver, settings.python) == (None, (), None)
    assert capsys.readouterr().err.count("ignored") == 3


def test_the_user_may_name_a_program(project):
    users_settings_file().parent.mkdir(parents=True)
    users_settings_file().write_text('query-driver = "/opt/*"')
    build(project, python="python3.12")
    assert (build(project).python, build(project).query_driver) == ("python3.12", ("/opt/*",))
