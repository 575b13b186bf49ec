import tempfile

from scripts import CHECKOUT
from scripts.docs import GENERATORS
from tests.support import environment

with tempfile.TemporaryDirectory() as home:
    environment.isolate(home)  # a developer's own site file or URL prefix must not reach the docs
    for path, generate in GENERATORS.items():
        content = generate()
        if not path.exists() or path.read_text(encoding="utf-8") != content:
            path.write_text(content, encoding="utf-8")
            print(f"Wrote {path.relative_to(CHECKOUT)}")
