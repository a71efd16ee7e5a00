"""Writes the README's pictures of the demo. Run it as `python -m scripts.screenshots`; it needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import ViewportSize, sync_playwright

from indexer.cli.demo import index_shop, open_shop

IMAGES = Path(__file__).parent.parent / "docs/images"
PAGES = {"search.png": "/?q=table", "console.png": "/admin"}
WINDOW = ViewportSize(width=1240, height=764)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as directory, open_shop(Path(directory)) as demo:
        for line in index_shop(demo):  # before Playwright takes this thread's event loop
            print(line)
        with (
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        ):
            page = browser.new_page(viewport=WINDOW, color_scheme="light", locale="en-US")
            for name, path in PAGES.items():
                page.goto(demo.search + path, wait_until="networkidle")
                page.screenshot(path=IMAGES / name)
                print(f"Wrote {IMAGES / name}")


if __name__ == "__main__":
    main()
