"""Tables of every option in nvcc's manual from CUDA 9 to 13, written as `long name/short name`.

A value follows `=` or is the next argument. Only a one-letter option may be joined to its value.
"""

_WITHOUT_VALUE = """
    cuda cubin fatbin ptx optix-ir ltoir gpu preprocess/E compile/c device-c/dc device-w/dw
    device-link/dlink link lib run generate-dependencies/M generate-nonsystem-dependencies/MM
    generate-dependencies-with-compile/MD generate-nonsystem-dependencies-with-compile/MMD
    generate-dependency-targets/MP objdir-as-tempdir/objtemp allow-unsupported-compiler
    use-local-env force-cl-env-setup profile/pg debug/g device-debug/G generate-line-info/lineinfo
    dlink-time-opt/dlto lto gen-opt-lto no-exceptions/noeh shared m64 m32
    no-host-device-initializer-list/nohdinitlist no-host-device-move-forward/nohdmoveforward
    expt-relaxed-constexpr extended-lambda expt-extended-lambda
    forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts
    forward-slash-prefix-opts dont-use-profile/noprof dryrun verbose/v fdevice-syntax-only keep
    save-temps clean-targets/clean no-align-double no-device-link/nodlink use_fast_math
    extra-device-vectorization disable-warnings/w keep-device-functions source-in-ptx/src-in-ptx
    restrict Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this
    Wno-deprecated-declarations Wno-deprecated-gpu-targets resource-usage/res-usage
    extensible-whole-program/ewp no-compress compile-as-tools-patch/astoolspatch
    list-gpu-code/code-ls list-gpu-arch/arch-ls display-error-number/err-no
    no-display-error-number/no-err-no augment-host-linker-script/aug-hls relocatable-link/r
    host-relocatable-link/r relocatable-ptx/reloc-ptx jobserver help/h version/V
"""

_WITH_VALUE = """
    output-file/o dependency-output/MF dependency-target-name/MT output-directory/odir
    compiler-bindir/ccbin archiver-binary/arbin cudart cudadevrt libdevice-directory/ldir
    target-directory/target-dir optimize/O Ofast-compile/Ofc dopt ftemplate-backtrace-limit
    ftemplate-depth x std machine/m static-global-template-stub device-entity-has-hidden-visibility
    threads/t split-compile split-compile-extended fdevice-time-trace keep-dir time
    input-drive-prefix/idp dependency-drive-prefix/ddp drive-prefix/dp gpu-architecture/arch
    relocatable-device-code/rdc maxrregcount ftz prec-div prec-sqrt fmad default-stream qpp-config
    host-linker-script/hls brief-diagnostics/brief-diag jump-table-density/jtd
    device-stack-protector compress-mode frandom-seed sanitize fdevice-sanitize cl-version
    generate-code/gencode gpu-code/code library/l library-path/L optimization-info/opt-info
    linker-options/Xlinker archive-options/Xarchive ptxas-options/Xptxas nvlink-options/Xnvlink
    fatbin-options/Xfatbin cudafe-options/Xcudafe cicc-options/Xcicc nvdisasm-options/Xnvdisasm
    run-args entries/e Werror diag-error diag-suppress diag-warn options-file/optf
    compiler-options/Xcompiler pre-include/include define-macro/D undefine-macro/U include-path/I
    system-include/isystem
"""


def _long_names_by_spelling(table: str) -> dict[str, str]:
    spellings = {}
    for option in table.split():
        long, _, short = option.partition("/")
        spellings[f"--{long}"] = spellings[f"-{short or long}"] = long
    return spellings


OPTIONS_WITHOUT_VALUE = _long_names_by_spelling(_WITHOUT_VALUE)
OPTIONS_WITH_VALUE = _long_names_by_spelling(_WITH_VALUE)

# The tables below give the effect of an option on a parse, by long name. Other options have none.

# These options take a comma-separated list. The host compiler gets one option for each item.
HOST_LIST_OPTIONS = {
    "define-macro": "-D",
    "undefine-macro": "-U",
    "include-path": "-I",
    "system-include": "-isystem",
    "pre-include": "-include",
}

# The host compiler's flag for each of these options, with `{}` for the value.
HOST_FLAG_TEMPLATES = {
    "std": "-std={}",
    "optimize": "-O{}",
    "machine": "-m{}",
    "ftemplate-depth": "-ftemplate-depth={}",
    "m32": "-m32",
    "no-exceptions": "-fno-exceptions",
    "disable-warnings": "-w",
    "Wreorder": "-Wreorder",
    "Wno-deprecated-declarations": "-Wno-deprecated-declarations",
}

# The macros that nvcc defines for a CUDA file, as `nvcc --dryrun` shows.
IMPLIED_MACROS = {
    "device-debug": "__CUDACC_DEBUG__",
    "extensible-whole-program": "__CUDACC_EWP__",
    "expt-relaxed-constexpr": "__CUDACC_RELAXED_CONSTEXPR__",
    "extended-lambda": "__CUDACC_EXTENDED_LAMBDA__",
    "expt-extended-lambda": "__CUDACC_EXTENDED_LAMBDA__",
}

IMPLY_RELOCATABLE_CODE = frozenset({"device-c", "dlink-time-opt", "lto"})
