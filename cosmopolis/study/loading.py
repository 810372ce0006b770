"""Building a validated `Study` from a directory, or from documents in memory."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

from cosmopolis.errors import Problem, UserError, collect_errors, match_name
from cosmopolis.study.assets import read_assets, resolve_study_file
from cosmopolis.study.block_validation import find_block_problems
from cosmopolis.study.city_file import MAX_CITY_FILE_BYTES, load_city
from cosmopolis.study.landmarks import add_landmark_sites, index_placed_landmarks
from cosmopolis.study.settings import Condition, Settings
from cosmopolis.study.toml_file import TomlDocument
from cosmopolis.study.trial_tables import read_trial_tables
from cosmopolis.study.validation import find_settings_problems, parse_routes
from cosmopolis.world.city import City
from cosmopolis.world.distal import compute_eye_height
from cosmopolis.world.landmarks import Layout, assign_landmarks
from cosmopolis.world.route import Route

STUDY_FILE_NAME = "study.toml"
CITY_FILE_NAME = "city.toml"


@dataclass(frozen=True, eq=False)
class Study:
    """A validated study."""

    directory: Path
    settings: Settings
    city: City
    routes: dict[str, Route]
    files: dict[str, bytes] = field(repr=False)
    """The content of the TOML files, images, models and font, by path relative to the study directory."""

    @property
    def conditions(self) -> dict[str, Condition]:
        return self.settings.all_conditions

    def resolve_route_name(self, name: str) -> str:
        """Return the study's spelling of the route `name`, or raise UserError."""
        return match_name(name, self.routes, f"The study has no route '{name}'.")

    def resolve_condition_name(self, name: str) -> str:
        """Return the study's spelling of the condition `name`, or raise UserError."""
        known_names = self.conditions if self.routes else ()
        return match_name(name, known_names, f"The study's routes have no condition '{name}'.")

    def is_study_city(self, city: City) -> bool:
        """Return whether `city` is the study's, perhaps with closed corridors. The practice town never is."""
        return (city.names, city.seed) == (self.city.names, self.city.seed)

    def shows_distal_cues(self, city: City) -> bool:
        """Return whether `city` is drawn with distal cues: always for a maze, and never for the practice town."""
        return self.is_study_city(city) and (self.settings.landmarks.distal or self.settings.maze is not None)

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        """The landmark layout by route name. The empty name has the layout for trials without a route."""
        city, landmarks, seed = self.city, self.settings.landmarks, self.settings.seed
        fixed = index_placed_landmarks(city, landmarks)
        bare = (
            set(range(city.node_count))
            if city.style == "maze" or city.is_arena
            else set(map(city.get_node_index, landmarks.bare))
        )
        if landmarks.deal == "once" or not self.routes:
            return dict.fromkeys([*self.routes, ""], assign_landmarks(city, [None], seed, fixed, bare)[0])
        layouts = assign_landmarks(city, list(self.routes.values()), seed, fixed, bare)
        return dict(zip(self.routes, layouts, strict=True)) | {"": layouts[0]}


StudyLike = Study | str | PathLike[str]


def find_study_directory(study: StudyLike) -> Path:
    """Return the study directory without reading its files, which recordings do not depend on."""
    if isinstance(study, Study):
        return study.directory
    path = Path(study)
    if not path.exists():
        raise UserError(f"There is no study at {path}. Make one with: `new_study({str(path)!r})`")
    if path.is_dir() and not (path / "participants").is_dir() and not any(path.glob("*.toml*")):
        raise UserError(f"{path.resolve()} is not a study. Give the directory that holds study.toml and participants.")
    return path if path.is_dir() else path.parent


def get_settings_document(study: str | PathLike[str]) -> TomlDocument:
    """Return the settings file of `study`, which is a study directory or that file itself."""
    path = Path(study)
    return TomlDocument.from_path(path / STUDY_FILE_NAME if path.is_dir() else path)


def get_city_document(study_directory: Path, relative_path: str) -> TomlDocument:
    """Return the city file. Unlike an asset, it may be outside `study_directory`."""
    path = study_directory / relative_path
    with suppress(UserError):
        path = resolve_study_file(study_directory, relative_path)
    return TomlDocument.from_path(path, MAX_CITY_FILE_BYTES)


def load_study(study: StudyLike) -> Study:
    """Read and validate a study.

    Parameters
    ----------
    study : str, path or Study
        The study directory, or its study.toml. A `Study` is returned unchanged.

    Returns
    -------
    Study
        Has `settings`, `city`, `routes` and `layouts`.

    Raises
    ------
    UserError
        If the study or its city is missing or invalid. `details` has every problem, with file and key.
    """
    if isinstance(study, Study):
        return study
    return build_study(get_settings_document(study), None, find_study_directory(study))


def load_study_city(study: StudyLike) -> City:
    """Return the study's city, without validating the other settings, whose routes need not fit a new city."""
    if isinstance(study, Study):
        return study.city
    directory = find_study_directory(study)
    settings = get_settings_document(study).validate_as(Settings, keys=("city",))
    return load_city(get_city_document(directory, settings.city))


def build_study(
    settings_document: TomlDocument, city_document: TomlDocument | None, study_directory: Path | None
) -> Study:
    """Validate the documents and return their study, or raise UserError with every problem.

    Without `city_document`, the city file that the settings name is read from `study_directory`.
    """
    problems: list[Problem] = []
    settings = _load_settings(settings_document, problems)
    city_path = settings.city if settings else CITY_FILE_NAME
    if not city_document and study_directory and (settings or (study_directory / city_path).exists()):
        city_document = get_city_document(study_directory, city_path)
    city = None
    if city_document:
        with collect_errors(problems):
            city = load_city(city_document)
    elif settings:
        problems.append(Problem(settings_document.file_name, "city", "give the `city`, or a `directory` that has it."))
    if not (settings and city and city_document):
        raise UserError(*problems)

    settings = read_trial_tables(settings, study_directory, problems)
    city = add_landmark_sites(city, settings.landmarks, problems)
    routes = parse_routes(settings, city, problems)
    assets = read_assets(settings, city, study_directory, problems)
    problems += find_settings_problems(settings, city)
    if problems:
        raise UserError(*(replace(problem, file=problem.file or settings_document.file_name) for problem in problems))
    if city.style == "maze" and settings.comfort.eye_height is None:
        # At their measured eye height, a tall participant would see over the walls.
        comfort = settings.comfort.model_copy(update={"eye_height": compute_eye_height(city)})
        settings = settings.model_copy(update={"comfort": comfort})
    documents = {STUDY_FILE_NAME: settings_document.content, CITY_FILE_NAME: city_document.content}
    study = Study(study_directory or Path(), settings, city, routes, assets | documents)
    if problems := find_block_problems(study):
        raise UserError(*(replace(problem, file=settings_document.file_name) for problem in problems))
    return study


def _load_settings(document: TomlDocument, problems: list[Problem]) -> Settings | None:
    with collect_errors(problems):
        return document.validate_as(Settings)
    # Partial settings let the problems of the city and the routes be reported in the same pass.
    with suppress(UserError):
        return document.validate_as(Settings, keys=("city", "routes"))
    return None
