"""Which uses of `__has_include` keep a parse off the cluster."""

import pytest

from cindex.indexer.cluster.computed_tests import ComputedTests

WRAPPER = "#define HAS(name) __has_include(name)\n#define ALSO HAS\n"


@pytest.mark.parametrize(
    ("line", "is_computed"),
    [
        ('#if defined(__has_include) && __has_include("a.h")', False),
        ("#if HAS(<a.h>) || ALSO(<vector>)", False),
        ("#define __has_include(name) 0", False),
        ("#define HAS_A __has_include(<a.h>)", False),
        ("// #if __has_include(NAME)", False),
        ("#if __has_include(NAME)", True),
        ("#if ALSO(NAME)", True),
        ("#if __has_include(/* unlisted */ <a.h>)", True),
        ("#define HAS_IN_SYS(name) __has_include(<sys/name>)", True),
        ('#define HAS_A __has_include("a.h")', True),
    ],
)
def test_a_name_that_a_result_does_not_list_is_found(tmp_path, line, is_computed):
    (tmp_path / "user.h").write_text(line)
    (tmp_path / "wrapper.h").write_text(WRAPPER)
    paths = [str(tmp_path / name) for name in ("user.h", "wrapper.h")]
    assert ComputedTests().any_in(paths) == is_computed
