"""The scanners of C and C++ text never crash on a damaged source."""

from fuzzing import fuzz

from cindex.buildsystems.include_scan import includes_of
from cindex.indexer.cxx.pch.predicted_includes import PredictedIncludeGraph, ScannedFiles
from cindex.indexer.cxx.pch.unit_includes import UnitIncludes
from cindex.indexer.cxx.search_path import FileSystemCache, SearchPath
from cindex.libclang.probes import PreprocessorEnvironment
from cindex.outputs.headers.preamble import SyntheticPreamble
from cindex.scan.comments import DocComments

SOURCE = r"""#ifndef GUARD
#define GUARD
#define JOIN(a, b) a##b
#define NAME <sample>
#if defined(A) && JOIN(1, 0) / (2 << 1) > 0x1u || __has_include("sample")
#include NAME
#elif !B ? 1 : 'c'
#pragma pop_macro("NAME")
#else
#undef JOIN
#endif
/** Text. */ namespace n { const char* s = R"x(")x"; // More.
#include "sample"
}
#endif
"""


def scan_source(text, file):
    search = SearchPath(
        [], PreprocessorEnvironment([], [str(file.parent)], [], {"B": " 1"}), FileSystemCache()
    )
    prediction = PredictedIncludeGraph(search, ScannedFiles())
    UnitIncludes(prediction, [prediction.add_source(str(file))])
    includes_of(str(file))
    comments = DocComments(file.read_bytes())
    for line in range(1, text.count("\n") + 2):
        comments.for_declaration(line, 20, "variable")
    preamble = SyntheticPreamble(text, text.count("\n"), {6: "<sample>"})
    preamble.text(with_code=True)
    preamble.empty_macro_definitions(text)


def test_a_damaged_source_crashes_no_scanner(tmp_path):
    fuzz(scan_source, SOURCE, tmp_path)
