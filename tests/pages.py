"""Runs the python blocks of the manual. `python tests/pages.py` redraws the pictures in docs/images."""

import contextlib
import io
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^(?P<indent> *)```(?P<language>\w*)[^\n]*\n(?P<body>.*?)^ *``` *$", re.MULTILINE | re.DOTALL)
_PICTURE = re.compile(r"!\[[^\]]*\]\(([^)\s]+)\)")


@dataclass(frozen=True)
class Example:
    line: int
    code: str
    shown: str | None
    """What the page says that the code prints."""


def examples(text):
    blocks = list(_FENCED.finditer(text))
    for block, after in zip(blocks, [*blocks[1:], None], strict=False):
        if block["language"] == "python":
            is_output = after and after["language"] == "text" and not text[block.end() : after.start()].strip()
            code = re.sub(f"(?m)^{block['indent']}", "", block["body"])
            yield Example(text.count("\n", 0, block.start("body")) + 1, code, after["body"] if is_output else None)


def agrees(shown, printed):
    """White space is free, and ... stands for anything."""
    pieces = ("".join(piece.split()) for piece in shown.split("..."))
    return re.fullmatch(".*".join(map(re.escape, pieces)), "".join(printed.split())) is not None


def run(page, directory):
    """Runs the page's examples in `directory`, and describes each that prints something other than the page shows."""
    namespace, faults = {"__name__": "__main__"}, []
    for example in examples(page.read_text(encoding="utf-8")):
        # Padded, so that a traceback gives the line of the page.
        code = compile("\n" * (example.line - 1) + example.code, str(page), "exec", dont_inherit=True)
        with contextlib.chdir(directory), contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, namespace)
        if example.shown is not None and not agrees(example.shown, printed.getvalue()):
            faults.append(f"{page.name}:{example.line} shows\n{example.shown}but prints\n{printed.getvalue()}")
    return faults


def pictures(page):
    """The files that the page shows."""
    return [page.parent / link for link in _PICTURE.findall(page.read_text(encoding="utf-8")) if "://" not in link]


def redraw():
    """A picture that a page shows is replaced by the file of that name which its examples save."""
    for page in filter(pictures, PAGES):
        with tempfile.TemporaryDirectory() as directory:
            run(page, directory)
            for picture in pictures(page):
                if page.parent.name == "docs" and (drawn := Path(directory, picture.name)).exists():
                    print(shutil.copyfile(drawn, picture))


if __name__ == "__main__":
    redraw()
