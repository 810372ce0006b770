"""Translation of tomllib's and pydantic's errors into messages that state a remedy."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cosmopolis.errors import Problem, UserError, suggest
from cosmopolis.study.config_model import ConfigModel, InvalidKeyError

type KeyPath = Sequence[int | str]

_HINTS_BY_ERROR_PATTERN = {
    "Cannot (overwrite|declare)": "This key or [table] is given twice. Entries of a list are headed [[so]].",
    r"Illegal character '\\n'": 'Close the quotes. Text of several lines goes between """ and """.',
    r"Unescaped|Invalid hex": "Write paths with / and not \\.",
}
_HINTS_BY_LINE_PATTERN = {
    "^[^\"']*[\xa0\u202f]": "Retype the spaces: one is a no-break space.",
    r"^[^\"']*[“”‘’«»]": 'Use straight quotes (").',
    r"^(?=\[|.*=)[^\"'=]*[^\x00-\x7f]": 'Put a name with accents in quotes, as in "café".',
    r"=\s*-?\d+,\d": "Write numbers with a decimal point.",
    r"=\s*(?i:true|false)": "Write true and false in lower case.",
    r"=\s*[^\W\d]": 'Put text in quotes (").',
    "^[^=\\[#]+$": "Start a title or comment with #.",
}


def format_key_path(key_path: KeyPath) -> str:
    """Return the dotted key, with list indices counted from 1: `questions[1].name`."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key_path).removeprefix(".")


def describe_syntax_error(error: tomllib.TOMLDecodeError) -> str:
    """Return tomllib's message, the offending line, and the first hint that matches."""
    line = error.doc.split("\n")[error.lineno - 1].strip()[:1000]
    hints = [hint for pattern, hint in _HINTS_BY_ERROR_PATTERN.items() if re.match(pattern, error.msg)]
    hints += [hint for pattern, hint in _HINTS_BY_LINE_PATTERN.items() if re.search(pattern, line)]
    return " ".join([f"{error}: '{line[:100]}'.", *hints[:1]])


def validate_table[Schema: ConfigModel](schema: type[Schema], values: dict[str, Any], file_name: str = "") -> Schema:
    """Return `values` as a `schema`, or raise UserError with every problem."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise UserError(
            *(describe_validation_error(details, schema, file_name) for details in error.errors())
        ) from None


def describe_validation_error(details: ErrorDetails, schema: type[ConfigModel], file_name: str) -> Problem:
    key_path = details["loc"]
    if isinstance(cause := details.get("ctx", {}).get("error"), InvalidKeyError):
        key_path = (*key_path, cause.key)
    return Problem(file_name, format_key_path(key_path), _format_message(details, schema))


def _format_message(details: ErrorDetails, schema: type[ConfigModel]) -> str:
    match details["type"]:
        case "extra_forbidden":
            *table_path, key = details["loc"]
            if table_path and key in schema.model_fields:
                return "unknown key. Move it above the first [table] of the file."
            return f"unknown key. {suggest(str(key), _get_table_schema(schema, table_path).model_fields)}"
        case "missing":
            return "this key is required."
        case "too_long":
            return f"it can have at most {details['ctx']['max_length']} entries, not {len(details['input'])}."
        case "value_error":
            return f"{details['ctx']['error']}."
    message = details["msg"].replace("Input ", "").replace("a valid tuple", "a list in [brackets]")
    message = re.sub(r"a valid (\w+).*", r"a \1", message).replace("a integer", "a whole number")
    message = message.replace("a string", 'one text in "quotes"').replace("a dictionary", "a [table]")
    return f"{message[0].lower()}{message[1:]}, not {str(details['input'])[:60]!r}."


def _get_table_schema(schema: type[ConfigModel], key_path: KeyPath) -> type[ConfigModel]:
    """Return the schema of the table at `key_path`. List indices and user-defined names are skipped."""
    for part in key_path:
        if isinstance(part, str) and part in schema.model_fields:
            schema = _find_model_class(schema.model_fields[part].annotation) or schema
    return schema


def _find_model_class(annotation: Any) -> type[ConfigModel] | None:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, ConfigModel):
        return annotation
    return next(filter(None, map(_find_model_class, get_args(annotation))), None)
