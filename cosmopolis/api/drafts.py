"""Editing a study in memory, and saving it without loss of comments or of other people's edits."""

import codecs
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from cosmopolis.atomic_write import create_draft_directory, publish_drafts
from cosmopolis.errors import Problem, UserError, collect_errors, suggest
from cosmopolis.participants.registry import read_registry
from cosmopolis.participants.study_changes import describe_study_changes, select_relevant_participants
from cosmopolis.render.content_check import find_content_problems
from cosmopolis.report import draft_summary
from cosmopolis.study import route_edits, street_edits, value_edits
from cosmopolis.study.city_file import MAX_CITY_FILE_BYTES, load_city
from cosmopolis.study.loading import CITY_FILE_NAME, STUDY_FILE_NAME, Study, build_study, get_city_document
from cosmopolis.study.toml_editing import parse_toml, update_toml
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.world.city import City

_VALUE_EDITS: dict[str, Callable[..., Any]] = {
    "set": value_edits.set_value,
    "insert": value_edits.insert_item,
    "move": value_edits.move_item,
    "rename": value_edits.rename_key,
}
_STREET_EDITS: dict[str, Callable[..., Any]] = {
    "move_intersection": street_edits.move_intersection,
    "add_street": street_edits.add_street,
    "remove_street": street_edits.remove_street,
    "convert_grid": street_edits.convert_grid,
}
_ROUTE_EDITS: dict[str, Callable[..., Any]] = {
    "extend_route": route_edits.extend_route,
    "generate_routes": route_edits.add_matched_routes,
    "toggle_closure": route_edits.toggle_closure,
}


@lru_cache(maxsize=4)
def _get_city_document(file_name: str, text: str) -> TomlDocument:
    """Return one document for equal texts, so that `load_city` builds an unchanged city only once."""
    return TomlDocument(file_name, parse_toml(text) or text, MAX_CITY_FILE_BYTES)


@dataclass(frozen=True)
class StudyDraft:
    """The text of study.toml and of the city file, with edits that have not been saved. It need not be valid.

    Parameters
    ----------
    directory : Path
        The study directory.
    edited_texts : mapping of str to str, optional
        The current text by file name, as in `texts`. A file that is not listed has its saved text.
    base_texts : mapping of str to str, optional
        The text of each file before it was edited, as in `saved_texts`. A file that is not listed is read.
    validate_path : callable, optional
        Called with the path of each file before it is read or written. It refuses by raising an exception.
    """

    directory: Path
    edited_texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    base_texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    validate_path: Callable[[Path], object] = field(default=str, repr=False)

    @cached_property
    def saved_texts(self) -> dict[str, str]:
        """The text on which the edits are based, by file name. An unreadable city file is omitted."""
        texts = dict(self.base_texts)
        if STUDY_FILE_NAME not in texts:
            texts[STUDY_FILE_NAME] = self._read_text(STUDY_FILE_NAME)
        name = _get_city_file_name(self.edited_texts.get(STUDY_FILE_NAME, texts[STUDY_FILE_NAME]))
        if name not in texts:
            self._get_path(name)
            with suppress(UserError):
                texts[name] = self._read_text(name)
        return texts

    @cached_property
    def texts(self) -> dict[str, str]:
        """The current text by file name."""
        return {name: self.edited_texts.get(name, text) for name, text in self.saved_texts.items()}

    def apply_edit(self, action: str, **arguments: Any) -> Self:
        """Return a draft with one more edit. Comments and order are kept.

        Parameters
        ----------
        action : str
            The name of the edit. The manual's page on the API lists each with its arguments.
        **arguments
            The edit's arguments. Points are [x, y] in metres, and a `path` is a list of keys and indices from 0.

        Returns
        -------
        StudyDraft
            The edited draft.

        Raises
        ------
        UserError
            If the file is not valid TOML, or an edit of the streets would make the city invalid.
        """
        if action in _VALUE_EDITS:
            name = self._city_file_name if arguments.pop("file", "study") == "city" else STUDY_FILE_NAME
            return self._update_file(name, _VALUE_EDITS[action], **arguments)
        if action in _ROUTE_EDITS:
            return self._update_file(STUDY_FILE_NAME, _ROUTE_EDITS[action], self._load_city(), **arguments)
        if action not in _STREET_EDITS:
            hint = suggest(action, _VALUE_EDITS | _STREET_EDITS | _ROUTE_EDITS)
            raise UserError(f"There is no edit '{action}'. {hint}")
        city = self._load_city()
        draft = self._update_file(self._city_file_name, _STREET_EDITS[action], city, **arguments)
        draft._load_city()
        if action == "convert_grid":
            return draft._update_file(STUDY_FILE_NAME, route_edits.expand_routes, city)
        return draft

    def check_design(self, run_plugins: bool = True) -> dict[str, Any]:
        """Validate the draft, and describe as much of it as is valid.

        Parameters
        ----------
        run_plugins : bool
            Whether to execute the study's plugins. If not, tasks, texts and the duration are not checked.

        Returns
        -------
        dict
            `problems`, a list of `Problem`; `city_file`, a key of `texts`; the parsed `values` of "study" and "city",
            without footprints; `plugin_tasks`, as in `describe_schemas`; `map`, with `geometry`, `routes` and
            `closures`; and `design`, with `minutes`, `cycle`, `warnings` and `block_rows`. An invalid part is None.

        Raises
        ------
        OSError
            If a file that the study names cannot be read. An invalid study raises nothing.
        """
        values, city_values = (
            parse_toml(self.texts.get(name, "=")) for name in (STUDY_FILE_NAME, self._city_file_name)
        )
        problems: list[Problem] = []
        features = design = None
        plugin_tasks = draft_summary.describe_plugin_tasks(values or {}, self.directory) if run_plugins else {}
        with collect_errors(problems):
            study = self.build_study()
            problems += find_content_problems(study) if run_plugins else []
            design = draft_summary.describe_design(study) if run_plugins and not problems else None
        with suppress(UserError):
            features = draft_summary.describe_map_features(values or {}, self._load_city())
        shown_values = {"study": values, "city": city_values and value_edits.set_value(city_values, ("footprints",))}
        return {
            "problems": problems,
            "city_file": self._city_file_name,
            "values": draft_summary.convert_to_json(shown_values),
            "plugin_tasks": plugin_tasks,
            "map": features,
            "design": design,
        }

    @staticmethod
    def describe_schemas() -> dict[str, Any]:
        """Return the JSON Schemas of "study" and "city", those of the built-in "tasks" by name, and the "landmarks"."""
        return draft_summary.describe_schemas()

    def build_study(self) -> Study:
        """Return the draft as a study that the other functions accept, or raise UserError. No plugin is executed."""
        document = TomlDocument(STUDY_FILE_NAME, self.texts[STUDY_FILE_NAME])
        study = build_study(document, self._city_document, self.directory)
        return replace(study, files=study.files | {CITY_FILE_NAME: self.texts[self._city_file_name].encode()})

    def count_participants(self) -> int:
        """Return the number of recorded participants who have not withdrawn. Simulated ones count only if all are."""
        return len(select_relevant_participants(read_registry(self.directory).participants))

    def describe_changes(self) -> list[str]:
        """Return a sentence on what differs from each version that participants began. Raise UserError if invalid."""
        return describe_study_changes(self.build_study(), read_registry(self.directory).participants)

    def merge_saved_files(self) -> tuple[Self, list[str]]:
        """Return a draft that is based on the files as they are now, and the keys whose edits it has lost.

        A key that was changed both in the draft and in its file gets the file's value. UserError is raised if a file
        has changed on both sides, and either version is not valid TOML.
        """
        current = replace(self, edited_texts={}, base_texts={name: self._read_text(name) for name in self.saved_texts})
        texts, conflicts = dict(current.texts), list[str]()
        for name, saved in current.texts.items():
            base, edited = self.saved_texts.get(name, saved), self.texts.get(name, saved)
            if base in (edited, saved):
                texts[name] = saved if base == edited else edited
                continue
            base_values, edited_values, saved_values = map(parse_toml, (base, edited, saved))
            if edited_values is None or saved_values is None:
                raise UserError(
                    f"{name} has been changed outside this draft, and one of the two versions is not valid TOML. "
                    "Correct it, or discard the draft."
                )
            texts[name] = update_toml(
                saved, value_edits.merge_values(base_values, edited_values, saved_values, conflicts)
            )
        return replace(self, edited_texts=texts, base_texts=current.texts), conflicts

    def save_files(self) -> Self:
        """Write the edited files, with their line endings and byte order marks, and return the saved draft.

        UserError is raised, and nothing is written, if an edited file has changed since it was read.
        """
        names = [name for name, text in self.texts.items() if text != self.saved_texts[name]]
        with create_draft_directory(self.directory) as draft_directory:
            moves = {}
            for index, name in enumerate(names):
                if self._read_text(name) != self.saved_texts[name]:
                    raise UserError(f"{name} has been changed outside this draft, so nothing was saved.")
                path, draft_path = self._get_path(name).resolve(), draft_directory / str(index)
                content = path.read_bytes()
                encoding = "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
                draft_path.write_text(self.texts[name], encoding, newline="\r\n" if b"\r\n" in content else "\n")
                moves[draft_path] = path
            publish_drafts(moves, draft_directory)
        return replace(self, edited_texts={}, base_texts=self.texts)

    @property
    def _city_file_name(self) -> str:
        return _get_city_file_name(self.texts[STUDY_FILE_NAME])

    @property
    def _city_document(self) -> TomlDocument:
        if (name := self._city_file_name) in self.texts:
            return _get_city_document(Path(name).name, self.texts[name])
        return get_city_document(self.directory, name)

    def _load_city(self) -> City:
        return load_city(self._city_document)

    def _get_path(self, name: str) -> Path:
        self.validate_path(self.directory / name)
        path = Path(str(get_city_document(self.directory, name).source))
        self.validate_path(path)
        return path

    def _read_text(self, name: str) -> str:
        return TomlDocument.from_path(self._get_path(name), MAX_CITY_FILE_BYTES).text

    def _update_file(self, name: str, edit: Callable[..., Any], /, *arguments: Any, **options: Any) -> Self:
        if name not in self.texts or (values := parse_toml(self.texts[name])) is None:
            raise UserError(f"{name} is not valid TOML. Correct its text first.")
        text = update_toml(self.texts[name], edit(values, *arguments, **options))
        return replace(self, edited_texts=self.texts | {name: text}, base_texts=self.saved_texts)


def _get_city_file_name(study_text: str) -> str:
    name: str = value_edits.get_value(parse_toml(study_text), ("city",), str)
    return name or CITY_FILE_NAME
