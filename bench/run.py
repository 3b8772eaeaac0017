"""Regenerates the tables of the manual, in an environment that also holds the peers."""

import argparse
import re
import subprocess
import sys
import venv
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PAGES = [BENCH / "README.md", *(BENCH.parent / "docs" / n for n in ("benchmarks.md", "papers.md"))]
ENVIRONMENT = BENCH / ".cache" / "env"
PYTHON = ENVIRONMENT / "bin" / "python"
# In the page, a table follows a comment that names its script and experiment.
TABLE = re.compile(r"<!-- (\w+\.\w+) -->\n(?:\|.*\n)*")


def install() -> None:
    venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    packages = ["-r", BENCH / "requirements.txt", f"{BENCH.parent}[all]"]
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *packages], check=True)


def regenerate(name: str) -> bool:
    """Run one experiment, and put its table in the page unless it fails."""
    script, experiment = name.split(".")
    command = [PYTHON, BENCH / f"{script}.py", experiment]
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    print(result.stdout, end="", flush=True)
    if result.returncode:
        return False
    table = f"<!-- {name} -->\n" + "".join(re.findall(r"(?m)^\|.*\n", result.stdout))
    for page in PAGES:
        text = TABLE.sub(lambda old: table if old[1] == name else old[0], page.read_text("utf-8"))
        page.write_text(text, "utf-8")
    return True


def main() -> None:
    tables = [name for page in PAGES for name in TABLE.findall(page.read_text("utf-8"))]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Tables: {', '.join(tables)}")
    parser.add_argument("names", nargs="*", help="tables, or scripts such as auto; by default all")
    parser.add_argument("--no-install", action="store_true", help="reuse bench/.cache/env")
    options = parser.parse_args()
    names = []
    for wanted in options.names or tables:
        names += (found := [name for name in tables if wanted in (name, name.split(".")[0])])
        if not found:
            parser.error(f"no such table: {wanted}")
    if not (options.no_install and PYTHON.exists()):
        install()
    if failed := [name for name in names if not regenerate(name)]:
        sys.exit(f"Failed, and left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
