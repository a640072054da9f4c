"""Where settings come from, and which flags are remembered."""

import json
import shutil

import pytest

from cindex.base.errors import CindexError
from cindex.base.files import user_directory
from cindex.base.report import Reporter
from cindex.cli import create_parser
from cindex.cli.options import load_settings_sources
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings
from cindex.workspace.settings_sources import SettingsSources, user_settings_file


def settings_of_build(project, reset=False, **flags):
    """The settings that a build with these flags would use. Remembers the flags as a build does."""
    workspace = Workspace(project.root)
    sources = SettingsSources(workspace, flags, Reporter(), reset)
    with workspace.writer_lock(print), sources.remembering():
        return sources.settings


def write_toml(project, text, encoding="utf-8"):
    (project.root / "cindex.toml").write_bytes(text.encode(encoding))


def test_flags_win_until_their_key_is_edited_or_they_are_reset(project):
    write_toml(project, "jobs = 1")
    assert [
        settings_of_build(project).jobs,
        settings_of_build(project, jobs=2).jobs,
        settings_of_build(project).jobs,
    ] == [1, 2, 2]
    write_toml(project, "jobs = 1\noffline = true")
    assert settings_of_build(project).jobs == 2
    write_toml(project, "jobs = 3")
    assert settings_of_build(project).jobs == 3
    assert [
        settings_of_build(project, jobs=4).jobs,
        settings_of_build(project, reset=True).jobs,
    ] == [4, 3]
    assert settings_of_build(project).jobs == 3


def test_defines_are_merged_key_by_key(project):
    write_toml(project, "[define]\nA = true\nB = 2")
    settings_of_build(project, define=["B=x=y", "C="])
    assert settings_of_build(project, define=["D=4"]).define == {
        "A": "ON",
        "B": "x=y",
        "C": "",
        "D": "4",
    }


def test_some_flags_are_never_remembered(project):
    settings_of_build(project, exact=True, strict=True, no_index=True, offline=True)
    again = settings_of_build(project)
    assert (again.exact, again.strict, again.no_index, again.offline) == (False, False, False, True)


def test_the_flags_of_a_failed_build_are_forgotten(project):
    settings_of_build(project, preset="good")
    sources = SettingsSources(Workspace(project.root), {"preset": "typo"}, Reporter())
    with pytest.raises(CindexError), sources.remembering():
        raise CindexError("No such preset.", "Correct it.")
    assert settings_of_build(project).preset == "good"


def test_remembered_paths_follow_a_moved_checkout(project, tmp_path):
    settings_of_build(project, build_dir=str(project.root / "out"))
    project.root = shutil.move(project.root, tmp_path.resolve() / "moved")
    assert settings_of_build(project).build_dir == str(project.root / "out")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_may_have_a_bom_crlf_or_utf16(project, encoding):
    write_toml(project, '# é\r\nbuild_dir = "出"\r\nexclude = ["a/*",]\r\n', encoding)
    settings = settings_of_build(project)
    assert (settings.build_dir, settings.exclude) == (str(project.root / "出"), ("a/*",))


def test_a_mistyped_key_gets_a_suggestion(project, capsys):
    write_toml(project, "jbos = 2")
    assert settings_of_build(project).jobs is None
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
def test_an_invalid_setting_is_refused(project, text, message):
    write_toml(project, text)
    with pytest.raises(CindexError, match=message):
        settings_of_build(project)


def test_files_in_the_checkout_cannot_name_a_program(project, capsys):
    write_toml(project, 'libclang = "./evil.so"\nquery-driver = "*"')
    planted = {"version": 1, "root": "/", "in_file": {}, "signature": "0", "flags": {"python": "x"}}
    (project.root / ".cindex").mkdir()
    (project.root / ".cindex/remembered.json").write_text(json.dumps(planted))
    settings = settings_of_build(project)
    assert (settings.libclang, settings.query_driver, settings.python) == (None, (), None)
    assert capsys.readouterr().err.count("ignored") == 3


def test_the_user_may_name_a_program(project):
    user_settings_file().parent.mkdir(parents=True)
    user_settings_file().write_text('query-driver = "/opt/*"')
    settings_of_build(project, python="python3.12")
    assert (settings_of_build(project).python, settings_of_build(project).query_driver) == (
        "python3.12",
        ("/opt/*",),
    )


def settings_of_command(project, *flags):
    """Like `settings_of_build`, but parses the flags of a real command line."""
    arguments = create_parser(["build"]).parse_args(["build", str(project.root), *flags])
    sources = load_settings_sources(arguments, Reporter())
    with sources.remembering():
        return sources.settings


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [("offline", "--offline", "--online"), ("no_infer", "--no-infer", "--auto-infer")],
)
@pytest.mark.parametrize("is_in_toml", [False, True])
def test_a_remembered_boolean_can_be_turned_off(project, name, on, off, is_in_toml):
    write_toml(project, f"{name} = true" if is_in_toml else "")
    runs = [settings_of_command(project, *flags) for flags in ([on, "-j3"], [], [off], [])]
    assert [getattr(settings, name) for settings in runs] == [True, True, False, False]
    assert runs[-1].jobs == 3


def test_released_abbreviations_still_work(project):
    settings = settings_of_command(project, "--o", "--i", "a/*", "--no-inf", "--prefi", "5")
    assert settings == Settings(offline=True, infer=("a/*",), no_infer=True, pch_budget=5)


@pytest.mark.parametrize("key", ["pch-budget", "prefix-budget"])
def test_the_pch_budget_has_two_spellings(project, key):
    write_toml(project, f"{key} = 7")
    assert settings_of_command(project).pch_budget == 7
    assert settings_of_command(project, f"--{key}", "9").pch_budget == 9
    stored = json.loads((project.root / ".cindex/remembered.json").read_bytes())
    assert stored["flags"] == {"prefix_budget": 9}


def test_flags_remembered_by_release_0_1_load_with_a_valid_signature(project, capsys):
    key = user_directory("XDG_STATE_HOME", ".local/state") / "key"
    key.parent.mkdir(parents=True)
    key.write_bytes(b"k" * 32)
    project.write(r"""
        //- cindex.toml
        jobs = 3
        prefix-budget = 7
        define.A = true
        //- .cindex/remembered.json
        {
          "version": 1,
          "root": "/tmp/tmp.fXhs0sehxx/p",
          "flags": {
            "prefix_budget": 9, "query_driver": ["/opt/*"], "offline": true, "no_infer": true,
            "define": {"B": "\u00e9"}, "jobs": 2, "exclude": ["x/*"], "project": null,
            "python": "python3", "build_dir": "/tmp/tmp.fXhs0sehxx/p/out"
          },
          "in_file": {"prefix_budget": 7, "define": {"A": "ON"}, "jobs": 3},
          "signature": "59c3fe853e52c103441667b0f05b269092b26c916180ad078c1f10ed6396a558"
        }
        """)
    expected = Settings(
        pch_budget=9,
        query_driver=("/opt/*",),
        offline=True,
        no_infer=True,
        define={"A": "ON", "B": "é"},
        jobs=2,
        exclude=("x/*",),
        python="python3",
        build_dir=str(project.root / "out"),
    )
    assert [settings_of_build(project), settings_of_build(project)] == [expected, expected]
    assert capsys.readouterr().err == ""


def test_a_remembered_path_need_not_be_utf8(project):
    flags = {"build_dir": "/out\udcff", "define": ["\udcff=\udcff"], "python": "python\udcff"}
    assert settings_of_build(project, **flags) == settings_of_build(project)


@pytest.mark.parametrize("content", ["", "[]", '{"version": 1, "flags": 3}'])
def test_damaged_remembered_flags_are_forgotten_with_a_warning(project, capsys, content):
    project.write(f"//- .cindex/remembered.json\n{content}")
    assert settings_of_build(project) == Settings()
    assert "is damaged" in capsys.readouterr().err
