import multiprocessing
import re
import tomllib

import pytest
from playwright.sync_api import expect

import cosmopolis
from tests.app.browser import assert_accessible
from tests.studies import write_study

SETTINGS = '# A pilot\nname = "Pilot"\nspeed = 2.0   # a brisk walk\n'
PASTE_TEXT = """(cell, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  cell.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
}"""
PLUGIN = """from pathlib import Path
from cosmopolis import Task

Path(__file__).with_suffix(".ran").touch()

class Blink(Task):
    '''Blinks.'''
    task_name = "blink"
    blink_count: int

    def run(self, context):
        yield
"""


@pytest.fixture
def study_directory(root):
    return write_study(root / "pilot", SETTINGS)


def wait_until_idle(page):
    expect(page.locator("main")).to_have_attribute("data-state", "idle")


def open_design(page, section=""):
    page.goto(f"/design?study=pilot#{section}")
    wait_until_idle(page)
    return page


def open_section(page, title):
    page.get_by_role("navigation", name="Parts of the study").get_by_role("link", name=title).click()
    expect(page.locator("#form-title")).to_have_text(title)


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    wait_until_idle(page)


def locate_point(page, x, y):
    """Return the screen position of a point of the city."""
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    script = "([x, y]) => new DOMPoint(x, -y).matrixTransform(document.querySelector('#map > svg').getScreenCTM())"
    position = page.evaluate(f"(point) => ({script})(point).toJSON()", [x, y])
    return position["x"], position["y"]


def click_points(page, *points):
    for point in points:
        page.mouse.click(*locate_point(page, *point))
    wait_until_idle(page)


def read_toml(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def test_a_designer_builds_a_study_on_the_map_and_in_the_forms(page, study_directory):
    open_design(page)
    page.mouse.move(*locate_point(page, 80, 0))
    page.mouse.down()
    page.mouse.move(*locate_point(page, 72, 0), steps=2)
    page.mouse.up()
    click_button(page, "Draw")
    click_points(page, (24, 24), (24, 0))
    click_button(page, "Erase")
    click_points(page, (12, 48))
    assert_accessible(page)

    open_section(page, "Routes")
    page.get_by_label("Route to edit").select_option("New route")
    click_points(page, (0, 0), (24, 0), (24, 48), (48, 48))
    expect(page.locator("[data-route=r1]")).to_have_text("96 m · 4 moves · 2 turns · detour 1.00")
    page.get_by_role("button", name="Generate matched routes").click()
    for label, value in {"Routes": "2", "Moves": "4", "Turns": "2"}.items():
        page.get_by_role("dialog").get_by_label(label, exact=True).fill(value)
    click_button(page, "Generate")
    expect(page.locator("[data-route=r3]")).to_contain_text("4 moves · 2 turns")

    open_section(page, "Landmarks")
    page.get_by_label("Landmark to place").fill("clock")
    click_points(page, (24, 24))

    open_section(page, "Blocks and tasks")
    click_button(page, "Add block")
    page.get_by_label("Name of a new column").fill("target")
    click_button(page, "Add column")
    click_button(page, "Add row")
    page.get_by_label("target, row 1").fill("clock")
    page.get_by_label("target, row 2").fill("D3")
    page.get_by_label("Task to add").select_option("go_to")
    click_button(page, "Add task")
    page.get_by_label("Start required").fill("A1")
    goal_field = page.get_by_label("Goal required")
    goal_field.fill("Z9")
    expect(goal_field).to_have_accessible_description(re.compile("'Z9' is neither an intersection nor a landmark"))
    assert_accessible(page)
    goal_field.fill("$target")
    page.get_by_label("target, row 2").fill("D9")
    expect(page.get_by_label("target, row 2")).to_have_accessible_description(re.compile("'D9' is neither"))
    page.get_by_label("target, row 2").evaluate(PASTE_TEXT, "D3\r\nC3\r\n")
    click_button(page, "Close")
    click_points(page, (12, 0))

    open_section(page, "Wording")
    page.get_by_label("Welcome", exact=True).fill(welcome := '<img src=x onerror="alert(1)">\n\nBienvenue, "é"')
    open_section(page, "Settings")
    page.get_by_label("Speed").clear()
    page.get_by_label("Speed").press_sequentially("2.5")
    page.get_by_label("Viewings").fill("5")
    click_button(page, "Undo")
    expect(page.locator("#summary")).to_contain_text(re.compile(r"No problems\s*About \d+ min"))
    click_button(page, "Save")

    assert (study_directory / "study.toml").read_text(encoding="utf-8").startswith(SETTINGS.replace("2.0", "2.5"))
    settings, city = read_toml(study_directory / "study.toml"), read_toml(study_directory / "city.toml")
    assert city["columns"] == [0, 24, 48, 72]
    assert city["map"] == "+ +-+-+\n| | | |\n+-+-+ +\n| | | |\n+-+-+-+\n"
    assert list(settings["routes"]) == ["east", "west", "r1", "r2", "r3"]
    assert settings["routes"]["r1"] == "A1 B1 B3 C3"
    assert settings["landmarks"] == {"place": {"B2": "clock"}}
    assert settings["blocks"] == [
        {
            "name": "block1",
            "tasks": [{"task": "go_to", "start": "A1", "goal": "$target", "closed": ["A1 B1"]}],
            "trials": [{"target": "clock"}, {"target": "D3"}, {"target": "C3"}],
        }
    ]
    assert (settings["text"], "viewings" in settings) == ({"welcome": welcome}, False)
    assert cosmopolis.check_study(study_directory).minutes


def test_the_map_works_by_keyboard(page, study_directory):
    def press_keys(keys):
        page.locator("#map").focus()
        for key in keys.split():
            page.keyboard.press(key)
        wait_until_idle(page)

    open_design(page, "routes")
    page.get_by_label("Route to edit").select_option("New route")
    press_keys("ArrowUp Enter ArrowUp Enter ArrowRight Enter")
    expect(page.locator("#cursor-status")).to_have_text("B2")
    page.get_by_role("button", name="Move", exact=True).press("Enter")
    press_keys("Enter Shift+ArrowRight Shift+ArrowRight Enter Control+z Control+y Control+s")
    assert read_toml(study_directory / "study.toml")["routes"]["r1"] == "A1 A2 B2"
    assert read_toml(study_directory / "city.toml")["columns"] == [0, 26, 48, 80]


def test_edits_survive_a_reload_and_never_overwrite_those_of_a_second_tab(page, context, study_directory):
    page.on("dialog", lambda dialog: dialog.accept())
    open_design(page, "settings").get_by_label("Viewings").fill("5")
    page.get_by_label("Speed").fill("3")
    page.reload()
    expect(page.get_by_label("Speed")).to_have_value("3")
    expect(page.get_by_label("Viewings")).to_have_value("5")
    wait_until_idle(page)

    second_tab = open_design(context.new_page(), "settings")
    second_tab.get_by_label("Speed").fill("4")
    second_tab.get_by_label("Seed").fill("9")
    click_button(second_tab, "Save")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#toasts")).to_contain_text("They replace your unsaved edits of: speed.")
    page.keyboard.press("Control+s")
    wait_until_idle(page)
    settings = read_toml(study_directory / "study.toml")
    assert (settings["speed"], settings["seed"], settings["viewings"]) == (4, 9, 5)


def test_an_unparsable_study_is_corrected_in_its_text_and_then_in_its_form(page, study_directory):
    path = study_directory / "study.toml"
    path.write_text(text := path.read_text().replace('"Pilot"', "<b>Pilot</b>\nsped = 1"))
    open_design(page)
    expect(page.get_by_label("study.toml")).to_have_accessible_description(re.compile("name = <b>Pilot</b>"))
    assert_accessible(page)
    page.get_by_label("study.toml").fill(text.replace("<b>Pilot</b>", '"<b>Pilot</b>"'))
    page.locator("#findings").get_by_role("link", name="sped").click()
    expect(page.locator("#form")).to_contain_text("Did you mean 'speed'?")
    click_button(page, "Remove sped")
    click_button(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Pilot</b>")
    assert cosmopolis.load_study(study_directory).settings.name == "<b>Pilot</b>"


def test_a_plugin_runs_and_gets_its_form_only_once_it_is_allowed(page, root):
    blocks = 'plugins = ["blink.py"]\n[[blocks]]\nname = "b"\ntasks = [{ task = "blink", blink_count = 2 }]'
    (write_study(root / "pilot", blocks) / "blink.py").write_text(PLUGIN)
    open_design(page, "blocks").get_by_role("button", name="Review the plugin").click()
    expect(page.get_by_role("dialog")).to_contain_text("class Blink")
    assert not (root / "pilot" / "blink.ran").exists()
    click_button(page, "Allow this plugin")
    expect(page.locator("#summary")).to_contain_text("No problems")
    page.locator("summary").click()
    page.locator("summary", has_text="blink_count 2").click()
    page.get_by_label("Blink count").fill("many")
    expect(page.get_by_label("Blink count")).to_have_accessible_description(re.compile("whole number"))


def test_a_city_file_outside_the_served_directory_is_not_read(page, root):
    write_study(root / "pilot", 'city = "../../outside/city.toml"')
    write_study(root.parent / "outside")
    page.goto("/design?study=pilot")
    expect(page.locator("#form")).to_contain_text("is outside")


def test_saving_a_study_with_participants_names_what_changes(page, study_directory):
    cosmopolis.run(study_directory, "S01", autopilot="paper", fast=True, frame_rate=10)
    open_design(page, "settings").get_by_label("Speed").fill("3")
    expect(page.locator("#notices")).to_contain_text("This study has 1 participant.")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("dialog")).to_contain_text("recordings of S01. Changed: speed.")
    click_button(page, "Cancel")
    assert read_toml(study_directory / "study.toml")["speed"] == 2


def test_the_server_outlives_the_process_that_renders_a_view(page, study_directory):
    open_design(page)
    click_button(page, "View")
    other_children = set(multiprocessing.active_children())
    click_points(page, (0, 12))
    picture = page.get_by_role("img", name=re.compile(r"At 0, 1[12][.\d]*, heading 0°"))
    expect(picture).to_have_js_property("naturalWidth", 800)
    north_source = picture.get_attribute("src")
    click_button(page, "Turn right")
    assert page.get_by_role("img", name="heading 45°").get_attribute("src") != north_source

    (renderer,) = set(multiprocessing.active_children()) - other_children
    renderer.kill()
    click_button(page, "Turn right")
    expect(page.locator("#view")).to_contain_text("The renderer failed")
    click_button(page, "Erase")
    click_points(page, (12, 48))
    expect(page.locator("#save-state")).to_have_text("Unsaved changes")
