"""From the commands of a build to plain clang commands, and compile_commands.json."""
