"""Chooses between a profile's presets, which mostly means choosing between CUDA and the CPU."""

from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import is_true
from cindex.buildsystems.cmake.presets import Preset
from cindex.buildsystems.cmake.profiles import Profile
from cindex.context import Context
from cindex.toolchain.cuda import CudaToolkit

_SYSTEM_DIRECTORIES = ("/usr/include", "/usr/local/include", "/usr/include/*-linux-gnu")


def candidate_presets(
    context: Context, profile: Profile, toolkit: CudaToolkit | None, user_variables: dict[str, str]
) -> list[Preset]:
    """The profile's presets to try in order: one, or a CUDA preset and then its CPU fallback."""
    presets, switch = profile.presets, profile.cuda_switch
    cuda = [preset for preset in presets if uses_cuda(profile, preset)][:1]
    cpu = [preset for preset in presets if not uses_cuda(profile, preset)][:1]
    if named := [preset for preset in presets if preset.name == context.settings.preset]:
        return named
    if switch in user_variables:
        return (cuda if is_true(user_variables[switch]) else cpu) or presets[:1]
    if cuda and toolkit and not absent_cuda_headers(context, profile, toolkit, user_variables):
        return cuda + cpu
    return cpu or cuda


def check_cuda_headers(
    context: Context,
    profile: Profile,
    preset: Preset,
    toolkit: CudaToolkit | None,
    user_variables: dict[str, str],
) -> None:
    """Refuse a CUDA preset that is bound to fail, or explain why `preset` is for the CPU."""
    if not toolkit or not (
        absent := absent_cuda_headers(context, profile, toolkit, user_variables)
    ):
        return
    cause = f"{profile.name} needs {' and '.join(absent)} for CUDA, not found beside {toolkit.nvcc}"
    variables = " and ".join(each for name in absent for each in profile.cuda_headers[name][:1])
    fix = "Install what is missing" + (f", or set {variables}" if variables else "")
    is_users_choice = profile.cuda_switch in user_variables or context.settings.preset
    if is_true(user_variables.get(profile.cuda_switch, str(uses_cuda(profile, preset)))):
        raise CindexError(f"{cause}.", f"{fix}. For the CPU, give -D {profile.cuda_switch}=OFF.")
    if not is_users_choice:
        context.report.warn(f"{cause}, so CUDA is left out. {fix}.")


def absent_cuda_headers(
    context: Context, profile: Profile, toolkit: CudaToolkit, user_variables: dict[str, str]
) -> list[str]:
    """The profile's `cudaHeaders` that are in no usual place, and that no variable locates."""
    host = context.host
    prefix = dirname(dirname(toolkit.nvcc))
    directories = [*toolkit.include_directories, f"{prefix}/include", *_SYSTEM_DIRECTORIES]
    return [
        name
        for name, variables in profile.cuda_headers.items()
        if not any(each in user_variables or host.environment.get(each) for each in variables)
        and not any(host.glob(f"{directory}/{name}") for directory in directories)
    ]


def uses_cuda(profile: Profile, preset: Preset) -> bool:
    return is_true(preset.variables.get(profile.cuda_switch, ""))
