import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmopolis.render.fonts import load_font
from cosmopolis.render.panel_layout import MAX_HEIGHT, SIZES, WIDTH, typeset_panel
from cosmopolis.session.protocols import Panel
from cosmopolis.study.text import Text
from cosmopolis.world.pose import PlanarTransform

texts = st.text("abcdefW éñΩλЖя \n", max_size=400)


def compute_bounding_box(line):
    left, top, right, bottom = load_font(None, line.size).getbbox(line.text, anchor=line.anchor)
    return line.x + left, line.y + top, line.x + right, line.y + bottom


@given(texts, texts, st.lists(st.text("abW ", max_size=80), max_size=8))
def test_every_letter_is_on_the_panel_in_order(text, footer, options):
    page = typeset_panel(Panel(text, PlanarTransform(), footer, tuple(options)), None)
    assert "".join("".join(line.text for line in page.lines).split()) == "".join(
        "".join([text, *options, footer]).split()
    )
    assert page.height <= MAX_HEIGHT
    for left, top, right, bottom in map(compute_bounding_box, page.lines):
        assert 0 <= left <= right <= WIDTH and 0 <= top <= bottom <= page.height


def test_french_punctuation_stays_with_its_word():
    for padding in range(60):
        page = typeset_panel(
            Panel(f"{'i' * padding} Avez-vous vu le « café » ? Dites : oui !", PlanarTransform()), None
        )
        assert not any(line.text[0] in "?!:»" or line.text[-1] == "«" for line in page.lines)


def test_text_without_spaces_is_wrapped():
    page = typeset_panel(Panel("Ж" * 100, PlanarTransform()), None)
    assert len(page.lines) > 2 and page.size == SIZES[0]


@pytest.mark.parametrize("steps", [range(2), range(1, 8), range(21), range(-10, 11)])
def test_each_step_of_a_rating_is_legible_inside_its_box(steps):
    page = typeset_panel(
        Panel("How much?", PlanarTransform(), "", tuple(map(str, steps)), ("Not at all", "Very much")), None
    )
    numbers = page.lines[1:-2]
    for box, line in zip(page.options, numbers, strict=True):
        left, _, right, _ = compute_bounding_box(line)
        assert box[0] < left < right < box[2] and line.size >= 36
    assert compute_bounding_box(page.lines[-2])[2] < compute_bounding_box(page.lines[-1])[0]


def test_bundled_texts_use_the_largest_font_size():
    assert {typeset_panel(Panel(text, PlanarTransform(), Text().proceed), None).size for _, text in Text() if text} == {
        SIZES[0]
    }


def test_a_fixation_cross_is_centred_and_has_no_background():
    page = typeset_panel(Panel("+", PlanarTransform()), None)
    left, top, right, bottom = compute_bounding_box(*page.lines)
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((WIDTH / 2, page.height / 2), abs=20)
    assert not page.has_background and typeset_panel(Panel("+", PlanarTransform(), "Footer"), None).has_background
