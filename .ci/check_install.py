"""Install the committed tree from a wheel and from a git URL, and run the README's example outside the checkout."""

import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOT_SHIPPED = {"benchmarks", "docs", "examples", "tests", ".ci"}
GLM = "import wilkinson as wk; assert abs(wk.glm('y ~ 1', {'y': [1, 3]}, 'poisson').fitted_values[0] - 2) < 1e-9"


def run(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_contents(wheel: Path) -> None:
    tracked = run("git", "ls-files", "*.py", "*.lark", "*.csv", "py.typed", cwd=ROOT).split()
    sources = {f"wilkinson/{name}" for name in tracked if name.split("/")[0] not in NOT_SHIPPED}
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    if sources != shipped:
        sys.exit(f"the wheel lacks {sorted(sources - shipped)} and should not have {sorted(shipped - sources)}")


def main() -> None:
    example, printed = re.findall(r"```(?:python|text)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[:2]
    with tempfile.TemporaryDirectory() as folder:
        away, url = Path(folder), f"git+{ROOT.as_uri()}"
        venv.create(away / "venv", with_pip=True)
        python = away / "venv/bin/python"
        run(python, "-m", "pip", "wheel", "-q", "--no-deps", url, cwd=away)
        [wheel] = away.glob("*.whl")
        check_contents(wheel)
        for source in (wheel, url):
            run(python, "-m", "pip", "install", "-q", source, cwd=away)
            if run(python, "-c", example, cwd=away).split() != printed.split():
                sys.exit(f"installed from {source}, the README's example prints something else")
            run(python, "-c", GLM, cwd=away)
            run(python, "-m", "pip", "uninstall", "-q", "-y", "wilkinson", cwd=away)
    print("The README's example and glm run from a wheel and from a git URL.")


if __name__ == "__main__":
    main()
