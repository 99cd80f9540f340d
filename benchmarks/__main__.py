"""Rerun the figures in the docs. Results are printed, and kept in benchmarks/out/."""

import argparse
import ast
from importlib import import_module
from pathlib import Path


def benchmarks():
    """The name and the summary of each module here that has a `run`, found without importing it."""
    modules = {path.stem: ast.parse(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("*.py"))}
    return {
        name: (ast.get_docstring(module) or "").partition("\n")[0]
        for name, module in modules.items()
        if any(isinstance(node, ast.FunctionDef) and node.name == "run" for node in module.body)
    }


def main():
    known = benchmarks()
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="benchmarks:\n" + "\n".join(f"  {name:<18}{summary}" for name, summary in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help='benchmarks from the list below, or "all"')
    names = parser.parse_args().names
    if not names:
        parser.print_help()
    if unknown := set(names) - {"all", *known}:
        parser.error(f"there is no benchmark {min(unknown)!r}; choose from {', '.join(known)}")
    for name in known if "all" in names else names:
        import_module(f"benchmarks.{name}").run()


if __name__ == "__main__":
    main()
