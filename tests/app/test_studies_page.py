"""The page Studies, the launcher and the command that starts the server."""

import configparser
import os
import shlex
import subprocess
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

import cosmopolis
from tests.app.browser import assert_accessible
from tests.screens import start_process
from tests.studies import write_study


def test_a_study_is_created_from_a_template_by_keyboard_and_a_taken_name_is_refused(page, root):
    write_study(root / "<b>Pilot & co")
    write_study(root / "2026" / "Broken", "viewings = 'many'")
    page.goto("/")
    expect(page.locator(".study-card h2")).to_have_text(["2026/Broken", "<b>Pilot & co"])
    page.get_by_role("button", name="Cyclic maze").press("Enter")
    for name, message in (("../up", "cannot be a directory's name"), ("2026", "already has '2026'")):
        page.get_by_role("textbox", name="Name").fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(message)
    assert_accessible(page)
    page.keyboard.press("Escape")
    assert_accessible(page)
    assert page.evaluate("[...document.images].filter((image) => image.complete && !image.naturalWidth).length") == 0
    page.get_by_role("button", name="Cyclic maze").press("Enter")
    page.keyboard.type("Maze é\n")
    expect(page.locator(".study-name")).to_have_text("Maze é")
    assert cosmopolis.load_study(root / "Maze é").settings.name == "Cyclic maze"
    assert not (root.parent / "up").exists()


def test_an_openstreetmap_file_becomes_a_study_and_the_changes_are_shown(page, root, tmp_path):
    page.goto("/")
    page.get_by_role("button", name="From an OpenStreetMap file").click()
    page.get_by_label("OpenStreetMap file").set_input_files(
        {"name": "village.osm", "mimeType": "text/xml", "buffer": b"no XML"}
    )
    page.get_by_role("button", name="Create the study").click()
    expect(page.get_by_role("alert")).to_contain_text("village.osm")
    assert list(root.iterdir()) == []
    page.get_by_label("OpenStreetMap file").set_input_files(write_village(tmp_path / "village.osm"))
    page.get_by_role("button", name="Create the study").click()
    expect(page.locator("#summary-text")).to_contain_text("12 intersections")
    expect(page.locator("#summary-text li").first).to_be_visible()
    expect(page.locator(".map-attribution")).to_contain_text("OpenStreetMap")
    assert_accessible(page)
    assert cosmopolis.load_study(root / "village").city.node_count == 12


def write_village(path):
    """Write a 4 × 4 lattice, whose corners are only bends, and one street that is not connected to it."""
    points = [(column, row) for column in range(4) for row in range(4)] + [(6, 0), (6, 1)]
    nodes = [f'<node id="{n}" lon="{x * 0.0005}" lat="{y * 0.0005}"/>' for n, (x, y) in enumerate(points, 1)]
    chains = [range(1 + 4 * n, 5 + 4 * n) for n in range(4)] + [range(1 + n, 17, 4) for n in range(4)] + [(17, 18)]
    references = ["".join(f'<nd ref="{node}"/>' for node in chain) for chain in chains]
    ways = [f'<way id="{n}">{text}<tag k="highway" v="residential"/></way>' for n, text in enumerate(references, 1)]
    path.write_text(f'<osm version="0.6">{"".join(nodes + ways)}</osm>', encoding="utf-8")
    return path


def test_the_launcher_starts_one_server_however_often_it_is_opened(root, tmp_path, browser):
    (root / "typer.py").write_text("raise SystemExit('A file of the directory was imported.')", encoding="utf-8")
    environment = os.environ | {"HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "state")}
    environment.pop("SUDO_USER", None)
    subprocess.run([sys.executable, "-m", "cosmopolis", "launcher", root], env=environment, check=True)
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(tmp_path / "Desktop" / "Cosmopolis_my_lab_é.desktop", encoding="utf-8")
    command = [*shlex.split(entry["Desktop Entry"]["Exec"]), "--no-browser"]
    options = {"cwd": entry["Desktop Entry"]["Path"], "env": environment, "stdout": subprocess.PIPE, "text": True}
    with start_process(command, **options) as server, browser.new_page() as page:
        line = server.stdout.readline()
        url = line.split()[-1]
        assert urlsplit(url).hostname == "127.0.0.1"
        assert subprocess.run(command, check=True, timeout=60, **options).stdout == line
        page.goto(url)
        expect(page.get_by_text(str(root), exact=True)).to_be_visible()
        page.get_by_role("button", name="Quit").click()
        page.get_by_role("dialog").get_by_role("button", name="Quit").click()
        assert server.wait(60) == 0
