"""Check that everything in a study can be rendered. This runs before a session, and needs no display."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from io import BytesIO
from pathlib import PurePath

from fontTools.ttLib import TTFont
from PIL import features

from cosmopolis.errors import Problem, collect_errors
from cosmopolis.render.distal import MIN_HAZE
from cosmopolis.render.fonts import load_font, read_font
from cosmopolis.render.panel_layout import SIZES, typeset_panel
from cosmopolis.render.streets import find_size_problems
from cosmopolis.render.user_assets import is_model, load_model, load_picture
from cosmopolis.render.user_scene import validate_user_scene
from cosmopolis.session.protocols import Panel
from cosmopolis.study.loading import STUDY_FILE_NAME, Study
from cosmopolis.study.settings import Settings
from cosmopolis.world.pose import PlanarTransform


def find_stage_problems(study: Study, task_texts: Mapping[str, str], task_pictures: Mapping[str, str]) -> list[Problem]:
    """Return the problems. `task_texts` and `task_pictures` give the key of study.toml for each text and picture."""
    settings, city_file_name = study.settings, PurePath(study.settings.city).name
    problems = [Problem(city_file_name, key, message) for key, message in find_size_problems(study.city)]
    if study.city.scene:
        with collect_errors(problems, "scene", city_file_name):
            validate_user_scene(study.city, study.city.scene, study.files)
    if settings.landmarks.distal and study.city.style == "town" and study.city.haze < MIN_HAZE:
        message = f"the haze would hide them. The city's haze must be at least {MIN_HAZE:g} m, got {study.city.haze:g}."
        problems.append(Problem(STUDY_FILE_NAME, "landmarks.distal", message))
    for name in (name for name in study.files if name in study.layouts[""] or name in task_pictures):
        with collect_errors(problems, task_pictures.get(name, "landmarks.place"), STUDY_FILE_NAME):
            if is_model(name):
                load_model(name, study.files)
            else:
                load_picture(name, study.files[name])
    with collect_errors(problems, file=STUDY_FILE_NAME):
        findings = _find_text_problems(settings, task_texts, study.files.get(settings.text.font or ""))
        problems += [Problem(STUDY_FILE_NAME, key, message) for key, message in findings]
    return problems


def _list_panels(settings: Settings, task_texts: Mapping[str, str]) -> Iterator[tuple[str, Panel]]:
    """Yield the key and the panel of each text, with the longest footer."""
    footer = re.sub(r"{\w+}", settings.text.confirm_headset, settings.text.choose_headset)

    def make_panel(text: str, options: tuple[str, ...] = (), scale: tuple[str, str] | None = None) -> Panel:
        return Panel(re.sub(r"{\w+}", "0123456789", text), PlanarTransform(), footer, options, scale)

    for key, text in settings.text:
        if key != "font":
            yield f"text.{key}", make_panel(text)
    for text, key in task_texts.items():
        yield key, make_panel(text)
    for number, question in enumerate(settings.questions, 1):
        scale = None if question.options else (question.low_label, question.high_label)
        yield f"questions[{number}]", make_panel(question.text, question.options or (str(question.low),), scale)
    for number, questionnaire in enumerate(settings.questionnaires, 1):
        for item_number, item in enumerate(questionnaire.items, 1):
            labels = questionnaire.low_label, questionnaire.high_label
            yield f"questionnaires[{number}].items[{item_number}]", make_panel(item, ("1",), labels)


def _needs_shaping(character: str) -> bool:
    """Return whether `character` is right-to-left, or belongs to a script of South Asia, Tibet or Myanmar."""
    return unicodedata.bidirectional(character) in ("R", "AL") or "\u0900" <= character <= "\u109f"


@lru_cache(maxsize=2)
def _read_character_map(font: bytes | None) -> Mapping[int, str]:
    return TTFont(BytesIO(read_font(font)), fontNumber=0, lazy=True).getBestCmap() or {}


@lru_cache(maxsize=4096)
def _compute_font_size(panel: Panel, font: bytes | None, text_size: float) -> int:
    """The result is cached, because an editor checks every text again after each keystroke."""
    return typeset_panel(panel, font, text_size).size


def _find_text_problems(
    settings: Settings, task_texts: Mapping[str, str], font: bytes | None
) -> Iterator[tuple[str, str]]:
    """Yield the key and the message of each text that cannot be shown."""
    load_font(font, SIZES[0])
    try:
        character_map = _read_character_map(font)
    except Exception as error:  # FreeType accepts formats and damaged files that fontTools rejects.
        yield "text.font", f"this is not a valid TrueType or OpenType font ({error}). Use another."
        return
    checked: set[str] = set()
    for key, panel in _list_panels(settings, task_texts):
        text = unicodedata.normalize("NFC", "".join([panel.text, *panel.options, *(panel.scale or ())]))
        unchecked = [c for c in dict.fromkeys(text) if c not in checked and unicodedata.category(c) not in ("Cc", "Cf")]
        checked.update(unchecked)
        if missing := [character for character in unchecked if ord(character) not in character_map]:
            yield (
                key,
                f"the font lacks {', '.join(f'{c} (U+{ord(c):04X})' for c in missing[:5])}"
                f"{f' and {len(missing) - 5} more' * (len(missing) > 5)}. "
                "Put a font that has every character in the study directory, and name it as text.font.",
            )
        elif any(map(_needs_shaping, unchecked)) and not features.check("raqm"):
            yield key, "the letters of this script would be out of order. Install the FriBiDi library for Pillow."
        text_size = settings.comfort.text_size
        if _compute_font_size(panel, font, text_size) < round(text_size * SIZES[-1]):
            length = int(round(1500 * min(text_size, 1.3) / text_size**2, -2))
            yield key, f"this is too long to be read on one panel. Shorten it to about {length:,} characters."
